"""How today's answers are compared with those of the release."""

import json
from hashlib import sha256

import pytest


def column_digests(api, table):
    """A table in little space: each column's type, and a hash of its cells."""
    page = api.get(table["url"], params={"page_size": 100_000}).raise_for_status().json()
    assert page["next_page_token"] is None
    digests = {}
    for column in page["columns"]:
        cells = [row[column["name"]] for row in page["items"]]
        digest = sha256(json.dumps(cells).encode()).hexdigest()
        digests[column["name"]] = f"{column['type']} {digest[:8]}"
    return digests


def assert_kept(old, new, place="", tolerance=0, ignored=()):
    """All that `old` says, `new` says too. It may have more fields, at any depth."""
    if isinstance(old, dict):
        assert isinstance(new, dict), place
        for name in old.keys() - set(ignored):
            assert name in new, f"{place}.{name} is gone"
            assert_kept(old[name], new[name], f"{place}.{name}", tolerance, ignored)
    elif isinstance(old, list):
        assert isinstance(new, list), place
        assert len(new) == len(old), place
        for number, (was, now) in enumerate(zip(old, new, strict=True)):
            assert_kept(was, now, f"{place}[{number}]", tolerance, ignored)
    elif isinstance(old, float):
        assert new == pytest.approx(old, rel=tolerance, abs=tolerance), place
    else:
        assert new == old, f"{place} was {old!r}, and is {new!r}"
