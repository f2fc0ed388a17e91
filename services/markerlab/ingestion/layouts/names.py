"""What columns are usually called, as `plain_name` spells them."""

import re

from markerlab.contracts.datasets import Unit
from markerlab.contracts.problems import listed
from markerlab.ingestion.matrix import StatedUnit, places_matching
from markerlab.ingestion.readers.sheet import plain_name, plain_names

SAMPLE = re.compile(
    "(sample|specimen|patient|subject|aliquot|tube)(id|name|barcode|no|number|code)?"
    "|(participant|donor|individual|mouse|animal|record|case)(id|no|number|code)"
    "|barcode|accession(no|number)?"
)
FEATURE = re.compile(
    "(feature|gene|mirna|mir|probe(set)?|target|analyte|assay|marker|biomarker|protein|transcript"
    "|test|detector|variable)(id|name|symbol|code)?|symbol|hugosymbol|idref"
)
# Applied Biosystems spells Ct with a Cyrillic letter.
CT = "c(t|q|p|rt|\u0442)(value|drn)?"
CT_MEAN = f"(mean|avg|average){CT}|{CT}(mean|avg)"
VALUE = re.compile(
    "(result|measured|numeric|expression|c[tq])?(value|result)|(raw|read)?counts?|expression|expr"
    f"|{CT}|{CT_MEAN}|tpm|fpkm|rpkm|rpm|cpm|intensity|signal|abundance|concentration|npx"
    "|measurement|quantity|level"
)
SUMMARY = re.compile(
    "(total|sum|mean|average|avg|median)(read|reads|counts?|norm|intensity|expression)*"
    "|basemean|aveexpr|log2?(fc|foldchange)|foldchange|lfcse|p(val|value|adj)|adjpval|fdr|qvalue"
)
# These may hold numbers, yet are no measurements. An outcome among the features would be a leak.
ANNOTATION = re.compile(
    "entrez(gene)?(id)?|(ncbi|hgnc)?geneid|chr(om|omosome)?|start|end|stop|strand"
    "|(gene|effective)?length|description|(gene|hugo)?symbol|genename|unnamed0"
    f"|{SUMMARY.pattern}"
    "|n(proteotypic)?sequences|(razor|unique)*peptides|mz|masstocharge|retentiontime|rtmin"
)
LABEL = re.compile(
    "(class|label|group|outcome|response|condition|diagnosis|disease|status|stage|grade|age|sex"
    "|gender|batch|event|time|censored|target|patient|subject)(id|label|status|group)?"
    "|(os|pfs|dfs|rfs|survival|vital)(time|days|months|event|status)?"
)

# The name of a clinical column is made of these words alone, with one of the first kind. So
# 'Age at diagnosis' is clinical, and 'Programmed cell death 1' is not.
_CLINICAL_WORD = (
    "class(es|ification)?|labels?|groups?|outcome|respon(se|der)|condition|diagnos[ie]s|disease"
    "|status|[cp]?[tnm]?stag(e|ing)|grad(e|ing)|age|sex|gender|batch|event|time(point)?|cens(or(ed)?)?"
    "|surviv(al|ed)|relapsed?|recurrence|progression|remission|metastasis|death|dead|died|deceased"
    "|alive|mortality|followup|days?|weeks?|months?|years?|date|visit|cohort|treatment|therapy"
    "|treated|dose|smok(er|ing)|race|ethnicity|menopaus(e|al)|histology|subtype|genotype|phenotype"
    "|severity|gleason|ecog|karnofsky|mmse|plate|site|cent(er|re)|hospital|replicate|idx|index"
    "|(run|injection)order|patient|subject|participant|donor|record|case|tumou?rsize|risk"
)
_OTHER_WORD = (
    "at|to|of|in|since|from|last|first|new|initial|primary|overall|free|specific|clinical"
    "|pathologic(al)?|tumou?r|cancer|vital|surgery|onset|contact|birth|collection|sample|control"
    "|score|type|code|number|no|id|binary|flag|total|pack|yrs?|best|distant|local|is|has"
)
_ENDPOINT = (
    "os|pfs|dfs|rfs|dss|dfi|pfi|dmfs|(efs|ttp)(time|days|months|event|status)"  # EFS is a gene
)
_CLINICAL = (
    f"(({_OTHER_WORD})*({_CLINICAL_WORD})|{_ENDPOINT})({_OTHER_WORD}|{_CLINICAL_WORD})*"
    "|daysto.+|ageat.+|target"
)
# What follows each sample's column in an array's table, perhaps numbered by R or pandas.
COMPANION = re.compile(r"((abs)?call|detection(call|pval|pvalue)?)\d*")
# Of a whole id.
DECOY = r"(.*[;|])?(REV__|CON__|rev_(sp|tr)\||contam_|Cont_|cRAP-|DECOY_).*"
_MEASURE_AROUND = re.compile(
    r"^\[\d+\] ?|^((lfq|reporter)[ ._])?intensity([ ._]corrected)?[ ._]|^ibaq[ ._]"
    r"|\.pg\.\w*quantity$|[ ._](maxlfq[ ._])?intensity$|[ ._](fpkm|tpm|counts?)$",
    re.IGNORECASE,
)
_RUN_ENDING = re.compile(
    r"([._]?(aligned|sorted(bycoord)?|out|markdup|dedup))*"
    r"(\.(bam|sam|cram|cel|rcc|raw|d|wiff2?|mzx?ml|htrms|dia))+(\.gz)?$",
    re.IGNORECASE,
)

# Where a file has several measures, the first of these that it has is read.
_MEASURES: dict[str, Unit] = {
    "readspermillionmirnamapped": "linear",
    "unstranded": "counts",
    "tpm": "linear",
    **dict.fromkeys(["readcount", "rawcount", "rawcounts", "count", "counts"], "counts"),
    **dict.fromkeys(["strandedfirst", "strandedsecond", "numreads", "estcounts"], "counts"),
    **dict.fromkeys(["tpmunstranded", "fpkmunstranded", "fpkmuqunstranded"], "linear"),
    **dict.fromkeys(["normalizedcount", "scaledestimate", "fpkm", "rpkm", "rpm"], "linear"),
}


def matching(pattern: re.Pattern[str], names: list[str]) -> list[int]:
    return [place for place, name in enumerate(plain_names(names)) if pattern.fullmatch(name)]


def clinical_places(header: list[str]) -> list[int]:
    # OmicLearn, Xena and others mark such columns with an underscore.
    marked = places_matching(header, r"_.*|(?-i:.*[a-z]ID)|.*[ _.-](id|no|nr)\.?")
    return sorted({*marked, *places_matching(plain_names(header), _CLINICAL)})


def unit_of(measure: str) -> StatedUnit | None:
    name, reason = plain_name(measure), f"the values are the file's {listed([measure])}"
    if name == "npx":
        return StatedUnit("log", reason, log_base=2)
    if re.fullmatch(f"{CT}|{CT_MEAN}", name):
        return StatedUnit("ct", reason)
    return StatedUnit(_MEASURES[name], reason) if name in _MEASURES else None


def shorter_names(sample: str) -> list[str]:
    """Without its measure, its folder and its file's ending: the barest, such as 'K01', is last."""
    name = _MEASURE_AROUND.sub("", sample)
    found = [name]
    if _RUN_ENDING.search(name):
        base = re.split(r"[/\\]", name)[-1]
        found += [base, _RUN_ENDING.sub("", base)]
    return [each for each in found if each and each != sample]


def usual_measure(measures: list[str]) -> str:
    by_plain_name = {plain_name(measure): measure for measure in measures}
    return next((by_plain_name[name] for name in _MEASURES if name in by_plain_name), measures[0])
