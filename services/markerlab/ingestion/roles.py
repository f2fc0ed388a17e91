"""Features that are never candidates: reference assays, spike-ins and control probes."""

from collections.abc import Sequence
from dataclasses import replace

from markerlab.contracts.datasets import Role, Unit
from markerlab.contracts.problems import Refusal, choices, listed
from markerlab.ingestion.layouts.names import DECOY
from markerlab.ingestion.matrix import Axis, places_matching
from markerlab.ingestion.readers.source import Reading

# TaqMan adds an assay's number to its gene: 'GAPDH-Hs99999905_m1', 'U6 snRNA-001973'.
_ASSAY = r"(\d{6}_)?(hsa?[-_ ])?(%s)([-_ ](sn|sno|r)rna)?([-_ ]\(?([a-z]{2})?\d{6,8}\w*\)?)?"
_SMALL_RNAS = (
    r"(rn)?u6b?(-[12])?|rnu[ -]?(24|43|44|48)|snord(38b|44|48|49a|61|68|72|95|96a)"
    r"|snorna(135|202|234)|u87"
)
_HOUSEKEEPING = (
    r"gapdh|actb|(b|beta|\x{3b2})[-_. ]?actin|b2m|hprt1?|(rna?)?18s[15]?|rplp0|36b4|rpl13a|tbp|gusb"
    r"|ppia|ubc|ywhaz|sdha|hmbs|pgk1|ipo8|pum1|polr2a|rnase ?p"
)
_QPCR_CONTROLS = r"(cel|ath|osa)[-_.]mir.*|unisp\d.*|ipc|mirtc|ppc|rtc|[hmr]gdc|.*spike.?in.*"
_CONTROL_PROBES = r"affx[-_.].*|ercc[-_.]\d{5}.*|(pos|neg)_[a-h](\(.*\))?|sirv\d+"


def has_reference_rna(ids: list[str]) -> bool:
    """Only qPCR measures these in tens of cycles."""
    return bool(places_matching(ids, _ASSAY % _SMALL_RNAS))


def with_roles(reading: Reading, features: Axis, unit: Unit) -> Axis:
    ids, roles = features.ids, dict(features.roles)
    controls = places_matching(ids, f"{_CONTROL_PROBES}|(?-i:{DECOY})")
    if unit == "ct":
        controls += places_matching(ids, rf"(\d{{6}}_)?({_QPCR_CONTROLS})")
        if "reference" not in roles.values():
            known = places_matching(ids, _ASSAY % f"{_SMALL_RNAS}|{_HOUSEKEEPING}")
            roles.update((place, "reference") for place in known if place not in features.roles)
    roles |= dict.fromkeys(controls, "control")
    _apply_option(reading, ids, roles)
    for role, words in ("reference", "reference assays"), ("control", "controls"):
        if named := [ids[place] for place in sorted(roles) if roles[place] == role]:
            message = f"{listed(named, 20)} are {words}, and never candidates"
            reading.decisions.add("feature_roles", f"{message} (option 'feature_roles').")
    return replace(features, roles=roles)


def _apply_option(reading: Reading, ids: Sequence[str], roles: dict[int, Role]) -> None:
    given = reading.options.feature_roles
    place_of = {name: place for place, name in enumerate(ids)} if given else {}
    for name, role in given.items():
        if name not in place_of:
            detail = f"'feature_roles' names {listed([name])}, but there is no such feature."
            raise Refusal("unknown_feature", f"{detail} {choices(name, ids)}")
        if role == "marker":
            roles.pop(place_of[name], None)
        else:
            roles[place_of[name]] = role
