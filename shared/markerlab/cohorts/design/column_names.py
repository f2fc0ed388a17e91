"""What a sample column's name says of its role."""

import re
from typing import Literal

# A "setting" is usually a batch, but may hold the outcome under another name, as 'cohort' may.
Meaning = Literal["group", "batch", "setting", "age", "sex", "ancestry", "clinical", "unknown"]

_GROUP = re.compile(
    "(bcr|study|matched|matching|unique|u)?"
    "(patient|pat|pt|subject|subj|donor|participant|individual|person|volunteer|record|mrn|animal"
    "|mouse|rat|pig|monkey|cage|litter|family|household|twin|pair|twinpair|match|matchedset"
    "|matchset|matchgroup|matchedgroup|riskset|stratum|cellline)"
    "(id|identifier|barcode|no|nr|num|number|code|name)?"
)
# The first that matches one of a name's words decides.
_WORDS: list[tuple[Meaning, str]] = [
    (
        "batch",
        r"\w*batch(es|id|no)?|plate(id|no)?|run(id|no)?|lane|flowcell|chip|slide|sentrix|cartridge"
        "|plex|kit|lot|operator|technician|scanner|sequencer|instrument|platform|laboratory"
        "|cent(re|er)|institut(e|ion)|biobank|tss|rin|pmi|ha?emolysis",
    ),
    (  # what happens after the outcome, or as part of it
        "clinical",
        r"death|dead|died|vital|relapse\w*|recurr\w*|progress\w*|follow\w*|fu|last|end|surviv\w*"
        r"|os|pfs|dfs|rfs|pfi|dss|event|censor\w*|metasta\w*|respon\w*|treat\w*|therap\w*|onset"
        r"|discharge\w*|stay|admission|gestation\w*",
    ),
    ("age", r"age|birth\w*|dob|yob"),
    ("sex", "sex|gender|male|female"),
    ("ancestry", r"race|ethnic\w*|ancestry"),
    ("clinical", r"tumou?r|primary|anatom\w*|biopsy|body|lesion|resection|disease"),
    (
        "setting",
        r"site(id)?|hospital|clinic|lab|cohort|study|dataset|series|country|date|year|order"
        "|storage",
    ),
    (
        "clinical",
        r"stage|grade|diagnos\w*|outcome|subtype|histolog\w*|patho?a?log\w*|phenotype|genotype"
        r"|condition|severity|score|mutation|invasion|tissue|status|risk|gleason|tnm|dose",
    ),
]
_VAGUE = {"group", "class", "type", "label", "category", "arm", "title"}


def words_of(name: str) -> list[str]:
    """'ExtractionBatch_2' has 'extraction' and 'batch'."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+", spaced.casefold())


def meaning_of(name: str) -> Meaning:
    # Without what tells two sources' versions apart, or GEO's channel.
    words = words_of(re.sub(r" \(.*\)$|:ch\d$", "", name))
    if _GROUP.fullmatch("".join(words)):
        return "group"
    for meaning, pattern in _WORDS:
        if any(re.fullmatch(pattern, word) for word in words):
            return meaning
    return "clinical" if _VAGUE.issuperset(words) else "unknown"
