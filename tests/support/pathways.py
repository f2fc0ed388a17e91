"""Cohorts whose features rise and fall in modules, with one pathway planted."""

import numpy as np
import pandas as pd

from tests.support.references import GENES, MIRNAS

PLANTED_GENES, PLANTED_REGULATORS = GENES[:30], MIRNAS[:8]


def gene_sets():
    """Twenty modules of thirty genes, the first of which is 'planted', and thirty random terms."""
    rng = np.random.default_rng(0)
    sets = {f"module {number}": GENES[30 * number : 30 * number + 30] for number in range(1, 20)}
    sets |= {f"term {number}": list(rng.choice(GENES, 30, replace=False)) for number in range(30)}
    return sets | {"planted": PLANTED_GENES}


def targets():
    """Forty at random for each miRNA. Eight miRNAs have ten more in 'planted', and every one has
    six more in 'module 1'."""
    rng, chosen = np.random.default_rng(0), {}
    for mirna in MIRNAS:
        genes = [*rng.choice(GENES, 40), *rng.choice(GENES[30:60], 6, replace=False)]
        if mirna in PLANTED_REGULATORS:
            genes += list(rng.choice(PLANTED_GENES, 10, replace=False))
        chosen[mirna] = sorted(set(genes))
    return chosen


def pathway_frames(n_samples=60, gene_shift=0.0, mirna_shift=0.0, seed=0):
    """Genes and miRNAs of variance 1. Those of a module correlate at 0.15; the planted ones are
    shifted in the late stage, which also has a higher grade and a shorter life."""
    rng, late = np.random.default_rng(seed), np.arange(n_samples) % 2 == 1
    names = pd.Index([*GENES, *MIRNAS], name="feature")
    module = np.append(np.arange(len(GENES)) // 30, 20 + np.arange(len(MIRNAS)) % 10)
    values = 0.15**0.5 * rng.standard_normal((30, n_samples))[module]
    values += 0.85**0.5 * rng.standard_normal((len(names), n_samples))
    values[names.isin(PLANTED_GENES)] += gene_shift * late
    values[names.isin(PLANTED_REGULATORS)] += mirna_shift * late
    ids = pd.Index([f"s{number:03}" for number in range(n_samples)], name="sample")
    samples = {
        "stage": np.where(late, "late", "early"),
        "kind": np.where(late, "c", np.where(np.arange(n_samples) % 4 == 0, "a", "b")),
        "score": 2 * late + rng.standard_normal(n_samples),
        "time": rng.exponential(np.where(late, 1, 10)),
        "event": (rng.random(n_samples) < 0.8).astype(int),
    }
    return pd.DataFrame(values, names, ids), pd.DataFrame(samples, ids)
