"""Timing a warm server from POST to result, on a chosen number of cores."""

import os
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from tests.support.cohorts import selection_of, simulated_frames, upload_frames
from tests.support.preparation import Preparation
from tests.support.requirements import real_cohort
from tests.support.servers import embedded_server


@contextmanager
def warm_server(cores):
    """The server, this client and any peer run in it all share the same `cores`."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        with (
            TemporaryDirectory() as folder,
            threadpool_limits(1),
            embedded_server(Path(folder), cores) as server,
        ):
            warm(server.admin)
            yield server
    finally:
        os.sched_setaffinity(0, allowed)


def warm(api):
    dataset = upload_frames(api, *simulated_frames())
    for method in "pso", "jcd":
        api.select_and_evaluate(selection_of(dataset, method=method))


def timed(function, *arguments, **options):
    started = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - started, result


def spread(values, digits=0):
    """The median and the range."""
    low, middle, high = np.quantile(values, [0, 0.5, 1])
    return f"{middle:,.{digits}f} ({low:,.{digits}f} to {high:,.{digits}f})"


def real_expression(name):
    return pd.read_csv(real_cohort(name) / "expression.tsv.gz", sep="\t", index_col=0)


def prepared(expression, unit):
    """Samples x features, as the service hands them to a method."""
    ordered, preparation = expression.sort_index().sort_index(axis=1).T, Preparation(unit)
    values = preparation.fit_transform(ordered.to_numpy(copy=True))
    return pd.DataFrame(values, ordered.index, ordered.columns[preparation.kept_])
