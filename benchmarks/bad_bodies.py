"""What one client waits for a prediction while another sends bad plates at the size limit."""

import time
from concurrent.futures import ProcessPoolExecutor
from io import BytesIO

import numpy as np
import psutil

from benchmarks.harness import timed, warm_server
from markerlab.runtime.settings import Settings
from tests.support.api import Api, expect
from tests.support.bad_bodies import JSON, comma_plate
from tests.support.named_models import plate, two_models, workspace_of
from tests.support.processes import peak_bytes

SECONDS, STREAMS, ROUNDS = 8, 4, 3


def send_bad_plates(url, key, path, seconds):
    content, count = comma_plate(Settings().max_json_bytes), 0
    end = time.monotonic() + seconds
    with Api(url, key) as api:
        while time.monotonic() < end:
            expect(api.post(path, content=BytesIO(content), headers=JSON), 422)
            count += 1
    return count


def waits(api, path):
    """In milliseconds, for calls 20 ms apart."""
    found, body, end = [], plate("tube"), time.monotonic() + SECONDS
    while time.monotonic() < end:
        seconds, answer = timed(api.post, path, json=body)
        expect(answer, 200)
        found.append(1000 * seconds)
        time.sleep(0.02)
    return found


def main():
    with warm_server(cores=2) as server, ProcessPoolExecutor(STREAMS) as pool:
        api = server.admin
        path = f"{two_models(api)[1]['url']}/predict"
        reader = {"role": "read", "workspace_id": workspace_of(api)}
        key = expect(api.post("/v1/keys", json=reader), 201)["key"]
        serving = psutil.Process(server.services[0].popen.pid)
        before, quiet, loaded, refused = peak_bytes(serving), [], [], 0
        send_bad_plates(server.url, key, path, 1)  # which starts the reading process
        for _ in range(ROUNDS):
            quiet += waits(api, path)
            streams = [
                pool.submit(send_bad_plates, server.url, key, path, SECONDS + 2)
                for _ in range(STREAMS)
            ]
            time.sleep(2)
            loaded += waits(api, path)
            refused += sum(each.result() for each in streams)
        for name, found in ("alone", quiet), (f"beside {STREAMS} streams of bad plates", loaded):
            median, high, most = np.quantile(found, [0.5, 0.95, 1])
            print(
                f"A prediction {name}: median {median:.1f} ms, mean {np.mean(found):.1f}, "
                f"95th percentile {high:.1f}, longest {most:.0f}"
            )
        readers = [each for each in serving.children() if "anyio" in " ".join(each.cmdline())]
        print(
            f"{refused} plates refused. The server's peak memory rose by "
            f"{(peak_bytes(serving) - before) / 1e6:.0f} MB, and its reading processes took "
            f"{sum(map(peak_bytes, readers)) / 1e6:.0f} MB"
        )


if __name__ == "__main__":
    main()
