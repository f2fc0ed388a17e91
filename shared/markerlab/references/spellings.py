"""What can be told from a marker's name alone."""

import re
from collections.abc import Sequence

# Not the genes MIR21 and LETM1.
_MIRNA = re.compile(
    r"(?i:MI(MAT)?\d{7}|([a-z]{3,4}[-._ ])?(mir|let)[-._ ][a-z-]*\d|hsa[-._ ]?(mir|let))|miR\d"
)
_ARM = re.compile(r"[-._][35]p|\*|star", re.IGNORECASE)
_SEPARATORS = re.compile(r"[-._\s\u2010-\u2015]+")
_HEAD = re.compile(r"^(?:hsa-?)?(mir|let)-?")
_VERSIONED = re.compile(r"(ENS[A-Z]*G\d+)\.\d+|(\d+)\.0")


def is_mirna(name: str) -> bool:
    return bool(_MIRNA.match(name.strip()))


def are_mirnas(names: Sequence[str]) -> bool:
    return 2 * sum(map(is_mirna, names)) > len(names)


def mirna_key(name: str) -> str:
    """The same for hsa-miR-21*, miR-21* and Affymetrix's hsa-miR-21-star_st, and after R's dots."""
    key = _SEPARATORS.sub("-", name.strip().lower())
    return _HEAD.sub(r"\1-", key).removesuffix("-st").replace("-star", "*")


def gene_key(name: str) -> str:
    """Without case, an Ensembl id's version, or the '.0' of an Entrez id saved as a float."""
    key = name.strip().upper()
    versioned = _VERSIONED.fullmatch(key)
    return versioned[1] or versioned[2] if versioned else key


def spelt_as_mature(names: Sequence[str]) -> list[bool]:
    """Whether each means a mature miRNA, should its name also be a precursor's.

    miRBase writes a precursor 'mir' and its product 'miR'. Where that says nothing, as for let-7b
    or in a list put into one case, a name is of the same kind as most of its list.
    """
    mature = ["miR" in name or bool(_ARM.search(name)) for name in names]
    precursor = ["mir" in name and not known for name, known in zip(names, mature, strict=True)]
    mostly_mature = sum(mature) > sum(precursor)
    cased = any("miR" in name for name in names)
    return [
        known or (mostly_mature and not (cased and lower))
        for known, lower in zip(mature, precursor, strict=True)
    ]
