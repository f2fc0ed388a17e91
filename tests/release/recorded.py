"""What release 0.1.0 answered."""

import json
import lzma
import tarfile
from io import BytesIO
from pathlib import Path

FOLDER = Path(__file__).parent
ANSWERS = json.loads(lzma.decompress((FOLDER / "answers.json.xz").read_bytes()))
JOBS = {job["envelope"]["id"]: job for job in ANSWERS["jobs"]}


def packed(name):
    pieces = [path.read_bytes() for path in sorted(FOLDER.glob(f"{name}.tar.xz.*"))]
    return tarfile.open(fileobj=BytesIO(b"".join(pieces)))


def exported(model_id):
    with packed("exports") as archive:
        return archive.extractfile(f"exports/{model_id}.json").read()
