"""What ids look like: samples' or features', and of which kind of assay."""

import re
from collections.abc import Sequence
from itertools import takewhile

SAMPLE = re.compile(
    r"(tcga|target)[-.]|c3[ln][-.]\d|(gsm|[sed]rr)\d|(sample|patient|subject)", re.IGNORECASE
)
MIRNA = re.compile(r"(hsa|mmu|rno)[-._]|(mir|let)[-._]|mimat\d", re.IGNORECASE)
GENE = re.compile(r"ens[a-z]*[gt]\d|[nx][mr]_\d", re.IGNORECASE)
PROBE = re.compile(r"ilmn_|a_\d\d_p|.*_[as]t$", re.IGNORECASE)
CPG = re.compile(r"cg\d{8}")
# UniProt's own pattern, for an accession or the first of a group.
PROTEIN = re.compile(
    r"((sp|tr)\|)?([OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d([A-Z][A-Z\d]{2}\d){1,2})($|[-;|_])"
)
CHEMICAL = re.compile(r"HMDB\d|CHEBI:|.*[a-z]{2}(ic acid|ine|ose|ol|ate|one)\b")
_FEATURE = re.compile(
    "|".join([MIRNA.pattern, GENE.pattern, PROBE.pattern, CPG.pattern, "gene|feature"]),
    re.IGNORECASE,
)
# Any panel of genes has members of a few of these families, and no list of samples has.
_GENE_FAMILY = re.compile(
    r"(IL|CD|CCL|CXCL|CCR|TLR|MAPK|CASP|MMP|COL|KRT|SLC|ZNF|RPL|RPS|ABC[A-G]|CYP|FGF|CDK|TP|BCL"
    r"|STAT|AKT|WNT|HSP[AB]|TNFRSF|IRF|IGFBP|ADAM|TMEM)\d",
    re.IGNORECASE,
)
_ENOUGH_IDS = 200


def some(ids: Sequence[str]) -> list[str]:
    return list(ids[:: 1 + len(ids) // _ENOUGH_IDS])


def share(family: re.Pattern[str], ids: Sequence[str]) -> float:
    ids = some(ids)
    return sum(bool(family.match(each)) for each in ids) / max(len(ids), 1)


def has_gene_symbols(ids: Sequence[str]) -> bool:
    found = filter(None, map(_GENE_FAMILY.match, some(ids)))
    return len({match[1].upper() for match in found}) >= 3


def sample_likeness(ids: Sequence[str]) -> int:
    """1 for ids like samples', -1 for ids like features', and else 0."""
    if likeness := round(share(SAMPLE, ids) - share(_FEATURE, ids)):
        return likeness
    return -1 if has_gene_symbols(ids) else 0


def strangers_at_the_ends(ids: list[str]) -> list[int]:
    """Plain words before or after a long list of miRNAs, probes or the like."""
    family = next((each for each in (_FEATURE, PROTEIN) if share(each, ids) >= 0.8), None)
    if family is None:
        return []
    places = range(len(ids))
    ends = [
        place
        for order in (places, reversed(places))
        for place in takewhile(lambda at: not family.match(ids[at]), order)
    ]
    return [at for at in ends if re.search("[a-z]{3}", ids[at]) and not re.search(r"\d", ids[at])]
