"""An example of each request body for the OpenAPI documents, by the name of its schema."""

from pydantic import JsonValue

_ID = "0663a1f0c2d4e85b7a19c3e6f0b2d841"
_STAGE: JsonValue = {"type": "class", "column": "stage_group", "positive": "late"}
_MIRNAS: JsonValue = ["hsa-miR-29a-3p", "hsa-miR-29b-3p"]

EXAMPLES: dict[str, JsonValue] = {
    "DatasetRequest": {"expression": [_ID], "samples": [_ID], "unit": "linear"},
    "SelectionRequest": {
        "dataset_id": _ID,
        "where": {"tissue": ["tumour"]},
        "outcome": _STAGE,
        "method": {"name": "pso", "preset": "quick"},
        "seed": 1,
    },
    "RuleSetRequest": {"selection_id": _ID, "preset": "standard"},
    "EvaluationRequest": {"selection_id": _ID, "models": [{"name": "svm"}], "covariates": ["age"]},
    "ModelRequest": {"evaluation_id": _ID},
    "PredictionRequest": {"model_id": _ID, "dataset_id": _ID, "outcome": _STAGE},
    "PredictRequest": {
        "unit": "linear",
        "samples": [{"id": "tube-1", "values": {"hsa-mir-21": 5120.5}}],
    },
    "ModelVersionRequest": {"name": "liver-stage", "model_id": _ID},
    "MarkerStatisticsRequest": {"selection_id": _ID},
    "ReferenceRequest": {"type": "gene_sets", "name": "Reactome", "files": [_ID]},
    "ResolutionRequest": {"identifiers": ["hsa-mir-21", "MIMAT0000086"]},
    "TargetLookup": {"mirnas": _MIRNAS, "evidence": "strong"},
    "DiseaseLookup": {"mirnas": _MIRNAS},
    "EnrichmentRequest": {"mirnas": _MIRNAS, "seed": 1},
    "RankedEnrichmentRequest": {"dataset_id": _ID, "outcome": _STAGE, "seed": 1},
    "NetworkRequest": {"mirnas": _MIRNAS, "min_shared": 2},
    "StudyRequest": {
        "dataset_id": _ID,
        "outcome": {"type": "survival", "time_column": "os_days", "event_column": "os_event"},
        "compare": [{"name": "ibcga", "preset": "quick"}],
        "external_id": "order-1042",
    },
    "WorkspaceRequest": {"name": "Pathology"},
    "KeyRequest": {"name": "LIMS", "role": "write"},
    "RotationRequest": {"grace_seconds": 3600},
    "WebhookRequest": {"url": "https://lims.example.org/markerlab", "kinds": ["study"]},
}
