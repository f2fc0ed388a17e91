"""JCD's screen against vectorised NumPy, the whole `paper` protocol, and 200 million pairs."""

import numpy as np

from benchmarks.harness import spread, timed, warm_server
from markerlab.methods.jcd.resampling import Resampler
from markerlab.methods.outcomes import Classes
from markerlab.methods.training import Training
from tests.support.cohorts import (
    PAIRED,
    paired_frames,
    selection_of,
    simulated_frames,
    upload_frames,
)
from tests.support.processes import peak_bytes

PATIENTS, FEATURES = 131, 480
SPLITS, PEER_SPLITS = 10_000, 100


def centred(array, low, high):
    """Deviations whose products are equation 2, the gap between the means, and their midpoint."""
    means = [array[..., members, :].mean(axis=-2, keepdims=True) for members in (low, high)]
    parts = [
        (array[..., members, :] - mean) * len(members) ** 0.5
        for members, mean in zip((low, high), means, strict=True)
    ]
    return np.concatenate(parts, axis=-2), (means[1] - means[0])[..., 0, :], sum(means) / 2


def balanced_error(scores, test_low, test_high):
    called_high = [(scores(tested) >= 0).mean(axis=0) for tested in (test_low, test_high)]
    return (called_high[0] + 1 - called_high[1]) / 2


def stepwise_errors(values, low, high, test_low, test_high, first, second):
    """One split: both projections and the balanced error of every pair, as whole arrays."""
    (x, y), (gap_x, gap_y), middle = centred(values, low, high)
    xx, yy, xy = (x * x).sum(axis=0), (y * y).sum(axis=0), (x * y).sum(axis=0)
    tumour, normal = values - middle
    projected = (yy * gap_x - xy * gap_y) * tumour + (xx * gap_y - xy * gap_x) * normal
    projected /= projected.std(axis=0)

    deviations, gap, _ = centred(projected, low, high)
    scatter = deviations.T @ deviations
    own, shared = np.diag(scatter), scatter[first, second]
    u = own[second] * gap[first] - shared * gap[second]
    v = own[first] * gap[second] - shared * gap[first]

    def scores(tested):
        return u * projected[tested][:, first] + v * projected[tested][:, second]

    return balanced_error(scores, test_low, test_high)


def joint_errors(values, low, high, test_low, test_high, first, second):
    """The same for four values at once. Each feature's two are whitened first, which leaves a
    2 x 2 system for each pair: several times as fast as np.linalg.solve on all four."""
    (x, y), _, middle = centred(values, low, high)
    xx, yy, xy = (x * x).sum(axis=0), (y * y).sum(axis=0), (x * y).sum(axis=0)
    tumour, normal = values - middle
    white = np.stack([tumour / np.sqrt(xx), (normal - xy / xx * tumour) / np.sqrt(yy - xy**2 / xx)])

    (x, y), gap, _ = centred(white, low, high)
    c00, c01, c10, c11 = ((left.T @ right)[first, second] for left in (x, y) for right in (x, y))
    (a0, a1), (b0, b1) = gap[:, first], gap[:, second]
    s00, s01, s11 = 1 - c00**2 - c10**2, -c00 * c01 - c10 * c11, 1 - c01**2 - c11**2
    r0, r1 = b0 - c00 * a0 - c10 * a1, b1 - c01 * a0 - c11 * a1
    determinant = s00 * s11 - s01**2
    w2, w3 = (s11 * r0 - s01 * r1) / determinant, (s00 * r1 - s01 * r0) / determinant
    w0, w1 = a0 - c00 * w2 - c01 * w3, a1 - c10 * w2 - c11 * w3

    def scores(tested):
        x, y = white[:, tested]
        return w0 * x[:, first] + w1 * y[:, first] + w2 * x[:, second] + w3 * y[:, second]

    return balanced_error(scores, test_low, test_high)


PEERS = {"stepwise": stepwise_errors, "joint": joint_errors}


def peer(projection, expression, samples, seed):
    """Seconds in float32, as ours are, and the mean errors over the splits that we draw."""
    values = np.stack(np.split(expression.to_numpy(np.float32).T, 2))
    codes = (samples["stage"][:PATIENTS] == "late").to_numpy(np.int64)
    resampler = Resampler.of(Training.of(values[0], Classes(codes), np.arange(PATIENTS), seed))
    splits = [
        np.split(order, np.cumsum(batch.sizes)[:-1])
        for batch in resampler.splits(PEER_SPLITS, 0.3)
        for order in batch.orders
    ]
    errors, pairs = PEERS[projection], np.triu_indices(FEATURES, 1)
    return timed(lambda: sum(errors(values, *each, *pairs) for each in splits) / PEER_SPLITS)


def request(dataset, seed=1, **method):
    return selection_of(dataset, method={"name": "jcd"} | method, seed=seed, tissues=PAIRED)


def side_by_side(api, projection):
    only_errors = {"preset": "quick", "permutations": 19, "max_permutations": 19, "rounds": 1}
    method = only_errors | {"projection": projection}
    n_pairs, rates = FEATURES * (FEATURES - 1) // 2, []
    for seed in range(1, 4):
        frames = paired_frames(PATIENTS, FEATURES, seed)
        dataset = upload_frames(api, *frames)
        short = api.run("selections", request(dataset, seed, **method, splits=PEER_SPLITS))
        seconds, _ = timed(api.run, "selections", request(dataset, seed, **method, splits=SPLITS))
        peer_seconds, errors = peer(projection, *frames, seed)
        rates.append([seconds / SPLITS, peer_seconds / PEER_SPLITS])
    ours = api.table(short, "pairs").sort_values(["feature_a", "feature_b"])["error"]
    print(f"{projection}: largest difference in a pair's error {np.abs(ours - errors).max():.1e}")
    ours, theirs = np.transpose(rates) / n_pairs * 1e9
    print(f"markerlab: {spread(ours, 1)} ns a pair and split")
    print(f"NumPy, float32: {spread(theirs)} ns; ratio {spread(theirs / ours)}")


def at_full_size():
    with warm_server(cores=2) as server:
        api = server.admin
        for preset, n_features in ("paper", FEATURES), ("quick", 20_000):
            dataset = upload_frames(api, *paired_frames(PATIENTS, n_features))
            seconds, selection = timed(api.run, "selections", request(dataset, preset=preset))
            peak = max(map(peak_bytes, server.workers[0].task_processes()))
            print(
                f"{preset}, {selection['result']['screen']['n_pairs']:,} pairs: {seconds:.0f} s on "
                f"two cores, at most {peak / 1e6:.0f} MB a task process"
            )


def many_patients():
    """With the shortcuts for a large cohort, and without."""
    with warm_server(cores=1) as server:
        dataset = upload_frames(server.admin, *simulated_frames(4000, 1500, effect=0.2))
        for large_cohort in 500, 500, 10_000:  # the first call loads the kernels
            method = {"name": "jcd", "preset": "quick", "large_cohort": large_cohort}
            seconds, _ = timed(server.admin.run, "selections", selection_of(dataset, method=method))
            print(f"quick, 4,000 x 1,500, large_cohort {large_cohort:,}: {seconds:.1f} s")


if __name__ == "__main__":
    with warm_server(cores=1) as one_core:
        for name in PEERS:
            side_by_side(one_core.admin, name)
    many_patients()
    at_full_size()
