"""Large bodies in which nearly everything is wrong."""

import json

JSON = {"Content-Type": "application/json"}


def encoded(body):
    return json.dumps(body, separators=(",", ":")).encode()


def comma_plate(n_bytes):
    """The largest plate, as a German spreadsheet writes numbers, in just under `n_bytes`."""
    n_features = (n_bytes // 1536 - 40) // len('"G00000":"8,1",')
    values = {f"G{number:05}": "8,1" for number in range(n_features)}
    samples = [{"id": f"tube-{number}", "values": values} for number in range(1536)]
    return encoded({"unit": "log", "samples": samples})
