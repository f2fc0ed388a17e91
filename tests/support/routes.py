"""The route table, and request bodies made from its schemas."""

import re
from dataclasses import dataclass
from itertools import combinations

from markerlab.product import SERVICES
from markerlab.runtime.http.app import openapi_document
from tests.support.cohorts import CLASS

DOCUMENT = openapi_document(SERVICES)
# Values that must suit the simulated cohort, or a check would stop before it reached an id.
_SUITABLE = {"outcome": CLASS}
_OWN_IDS = {"external_id"}  # a client's, not ours
_MISSING = re.compile(r"There is no (\w+) with the id 'probe-(\w+)")


def _resolved(schema):
    """With references followed, and the first choice of a union."""
    if "$ref" in schema:
        return _resolved(DOCUMENT["components"]["schemas"][schema["$ref"].rpartition("/")[2]])
    choices = schema.get("anyOf") or schema.get("oneOf")
    return _resolved(choices[0]) if choices else schema


def _is_well_formed(response):
    return '"invalid_request"' not in response.text


def _least(schema, text, length=1):
    """The least that fits a schema, with `text` wherever it takes any text."""
    schema = _resolved(schema)
    if "const" in schema or "enum" in schema:
        return schema.get("const") or schema["enum"][0]
    if schema.get("type") == "array":
        first = _least(schema["items"], text)
        more = range(1, max(schema.get("minItems", 1), length))
        return [first, *(_least(schema["items"], f"{text}-{number}") for number in more)]
    if schema.get("type") == "object":
        return {key: _least(schema["properties"][key], text) for key in schema.get("required", [])}
    return {"string": text, "boolean": False}.get(schema.get("type"), schema.get("minimum", 1))


@dataclass
class Route:
    method: str
    path: str
    body: dict | None  # the schema of its JSON

    def __str__(self):
        return f"{self.method} {self.path}"

    @property
    def collection(self):
        return self.path.split("/")[2]

    @property
    def fields(self):
        return self.body["properties"] if self.body else {}

    def url(self, resource_id):
        return re.sub("{.*?}", "any", re.sub("{.*?}", resource_id, self.path, count=1))

    def request(self, client, resource_id, names=(), texts=None):
        """With the required fields and `names`. Text is probe-FIELD, unless `texts` has some."""
        for length in 1, 2:  # some lists, such as 'join', take two
            body = self.body and {
                name: _SUITABLE.get(name)
                or _least(self.fields[name], (texts or {}).get(name, f"probe-{name}"), length)
                for name in (*self.body.get("required", []), *names)
            }
            response = client.request(self.method, self.url(resource_id), json=body)
            if _is_well_formed(response) or "[" not in str(body):
                break
        return response

    def well_formed(self, client, resource_id):
        """The least sets of optional fields that make a valid body."""
        found = []
        unset = [name for name, field in self.fields.items() if field.get("default") in (None, [])]
        for size in range(4):
            for names in combinations(unset, size):
                # Larger sets are many, and matter only where an id needs a companion.
                wanted = size < 2 or any(name.endswith("_id") for name in names)
                if (
                    wanted
                    and not set(names) & _OWN_IDS
                    and not any(set(each) <= set(names) for each in found)
                ):
                    response = self.request(client, resource_id, names)
                    found += [names] * _is_well_formed(response)
        assert found, f"no valid body for {self}: add to _SUITABLE"
        return found

    def id_fields(self, client, resource_id, own_ids):
        """{field: (kind, companions, their texts)}, learnt from the answers to unknown ids.

        Each id found is then given a real value, so that the ones looked up after it show too.
        """
        found, contexts = {}, self.well_formed(client, resource_id)
        taking_text = [name for name in self.fields if "?" in str(_least(self.fields[name], "?"))]
        while True:
            known = len(found)
            for names in ((*context, name) for context in contexts for name in taking_text):
                texts = {field: own_ids[kind] for field, (kind, _, _) in found.items()}
                if missing := _MISSING.search(self.request(client, resource_id, names, texts).text):
                    found.setdefault(missing[2], (missing[1], names, texts))
            if len(found) == known:
                break
        unseen = {name for name in self.fields if name.endswith("_id")} - set(found) - _OWN_IDS
        assert not unseen, f"{self} never says that {unseen} does not exist"
        return found


def _json_body(operation):
    content = operation.get("requestBody", {}).get("content", {})
    return (
        _resolved(content["application/json"]["schema"]) if "application/json" in content else None
    )


ROUTES = [
    Route(method.upper(), path, _json_body(operation))
    for path, operations in DOCUMENT["paths"].items()
    for method, operation in operations.items()
    if path.startswith("/v1")
]
