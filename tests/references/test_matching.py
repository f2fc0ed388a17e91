import pytest

from markerlab.contracts.problems import Refusal
from markerlab.references.matching import match_markers
from markerlab.runtime.database import Database
from markerlab.runtime.jobs.inputs import StoredInputs
from markerlab.runtime.settings import Settings
from markerlab.runtime.storage import Storage
from tests.support.api import Api, expect
from tests.support.references import load_names


@pytest.fixture(scope="module")
def inputs_of(embedded):
    """The inputs of a check in a workspace with name tables, or in one without."""
    settings, workspaces = Settings(data_dir=embedded.storage.parent), {}
    for named in True, False:
        workspace = expect(embedded.admin.post("/v1/workspaces", json={"name": "test"}), 201)
        workspaces[named] = workspace["id"]
    key = expect(embedded.admin.post("/v1/keys", json={"workspace_id": workspaces[True]}), 201)
    with Api(embedded.url, key["key"]) as api:
        load_names(api)
    database, storage = Database(settings.resolved_database_url()), Storage(str(embedded.storage))
    yield lambda named=True: StoredInputs(database, storage, settings, workspaces[named])
    database.close()


@pytest.mark.parametrize(
    ("marker", "feature"),
    [
        ("hsa-miR-9000*", "hsa-miR-9000-3p"),
        ("hsa-miR-9000-5p", "MIMAT9000000"),
        ("hsa-miR-9000-3p", "hsa-miR-9000-star_st"),
        ("hsa-mir-9000", "hsa.mir.9000"),
        ("hsa-mir-8000", "MIMAT9000020"),
        ("ENSG00000000001.7", "G001"),
        ("OLD1", "101"),
        ("G002", "OLDNAME|102"),
    ],
)
def test_another_name_for_the_same_molecule_matches(inputs_of, marker, feature):
    inputs = inputs_of()
    matches = match_markers(inputs, [marker], [feature, "hsa-miR-9001-5p", "G003"])
    assert matches.matched == {marker: feature}
    assert [each.id for each in matches.references] == [each.id for each in inputs.used] != []


@pytest.mark.parametrize(
    ("marker", "features"),
    [
        ("hsa-mir-9000", ["hsa-miR-9000*"]),
        ("hsa-mir-9000", ["hsa-miR-9000"]),
        ("hsa-miR-9001-5p", ["hsa-mir-9001-1", "hsa-mir-9001-2"]),
        ("hsa-miR-77", ["hsa-miR-9000-5p"]),
        ("G001", ["nick"]),
        ("G001", ["101", "ENSG00000000001"]),
    ],
)
def test_a_doubtful_match_waits_for_the_users_word(inputs_of, marker, features):
    matches = match_markers(inputs_of(), [marker, "absent"], features)
    assert (matches.matched, matches.missing) == ({}, ["absent"])
    assert matches.ambiguous == {marker: features}
    confirmed = {marker: features[0]}
    assert match_markers(inputs_of(), [marker], features, confirmed).matched == confirmed


def test_one_feature_never_stands_for_two_markers(inputs_of):
    matches = match_markers(inputs_of(), ["G001", "OLD1"], ["G001"])
    assert (matches.matched, matches.ambiguous) == ({"G001": "G001"}, {"OLD1": ["G001"]})
    for confirmed in {"OLD1": "G001"}, {"OLD1": "absent"}, {"other": "G001"}:
        with pytest.raises(Refusal, match="Correct them"):
            match_markers(inputs_of(), ["G001", "OLD1"], ["G001"], confirmed)


def test_row_numbers_are_no_entrez_ids(inputs_of):
    assert match_markers(inputs_of(), ["G003"], ["1", "2", "3"]).missing == ["G003"]
    assert match_markers(inputs_of(), ["G003"], ["2", "101", "102"]).matched == {"G003": "2"}


def test_equal_ids_need_no_table(inputs_of):
    inputs = inputs_of()
    assert match_markers(inputs, ["G001"], ["G001", "101"]).matched == {"G001": "G001"}
    assert inputs.used == []


def test_without_tables_only_the_spelling_may_differ(inputs_of):
    markers = ["ENSG00000000001.7", "hsa-mir-9000", "OLD1"]
    matches = match_markers(
        inputs_of(False), markers, ["ENSG00000000001.9", "hsa-miR-9000", "G001"]
    )
    assert matches.matched == {"ENSG00000000001.7": "ENSG00000000001.9"}
    assert (matches.ambiguous, matches.missing) == ({"hsa-mir-9000": ["hsa-miR-9000"]}, ["OLD1"])
