"""Simulated values of each unit, with nothing but their shape and names to tell it by."""

import numpy as np
import pandas as pd
import pytest

from tests.ingestion.reading import read, refused


def table(values, feature="f{}", name="values.csv", digits=3):
    frame = pd.DataFrame(values).rename(index=feature.format, columns="k{}".format)
    return name, frame.round(digits).to_csv()


def logs(rng, low, high, n_features=200, spread=0.8):
    return rng.uniform(low, high, (n_features, 1)) + rng.normal(0, spread, (n_features, 40))


def counts(rng):
    return rng.poisson(2 ** logs(rng, 0, 12))


def estimated_counts(rng):
    whole = counts(rng)
    return whole + rng.random(whole.shape) * (rng.random((len(whole), 1)) < 0.5)


def cycles(rng):
    return logs(rng, 20, 33, 12)


def with_empty_wells(rng, placeholder):
    values = cycles(rng).round(2).astype(object)
    values[0, ::2] = placeholder
    return values


SHAPES = {
    "counts": ("counts", lambda rng: table(counts(rng))),
    "estimated counts": ("counts", lambda rng: table(estimated_counts(rng))),
    "scaled counts": (
        "counts",
        lambda rng: table(1.013 * counts(rng), name="gene_counts_scaled.tsv"),
    ),
    "normalised counts": ("linear", lambda rng: table(1.013 * counts(rng), name="norm_counts.tsv")),
    "TPM": ("linear", lambda rng: table(2 ** logs(rng, -3, 12))),
    "TPM to one digit": ("linear", lambda rng: table(2 ** logs(rng, -3, 12), digits=1)),
    "medians of beads": ("linear", lambda rng: table(counts(rng) / 2)),
    "whole intensities": ("linear", lambda rng: table(2 ** logs(rng, 18, 30), digits=0)),
    "small concentrations": ("linear", lambda rng: table(2 ** logs(rng, -3, 2, 12))),
    "small ratios": ("linear", lambda rng: table(2 ** logs(rng, 0, 0, 20, spread=1))),
    "betas": ("proportion", lambda rng: table(rng.beta(0.5, 0.5, (50, 40)))),
    "an array's log2": ("log", lambda rng: table(logs(rng, 4, 14))),
    "a panel's log2": ("log", lambda rng: table(logs(rng, 3, 10, 6))),
    "log2 of counts plus one": (
        "log",
        lambda rng: table(np.log2(1 + counts(rng)), name="counts.tsv"),
    ),
    "log ratios": ("log", lambda rng: table(logs(rng, 0, 0))),
    "z-scores with outliers": ("log", lambda rng: table(rng.standard_cauchy((50, 40)))),
    "log2 of proteins": ("log", lambda rng: table(cycles(rng), feature="P0{:04}")),
    "log2 by name": ("log", lambda rng: table(cycles(rng), name="log2_areas.csv")),
    "Ct by name": ("ct", lambda rng: table(cycles(rng) - 12, name="rawCt.csv")),
    "Ct of miRNAs": ("ct", lambda rng: table(cycles(rng), feature="hsa-miR-{}")),
    "Ct with words": ("ct", lambda rng: table(with_empty_wells(rng, "Undetermined"))),
    "Ct by the assays' names": ("ct", lambda rng: table(cycles(rng), feature="assay {} Ct")),
    "Ct with 40": ("ct", lambda rng: table(with_empty_wells(rng, 40))),
    "Ct with 999": ("ct", lambda rng: table(with_empty_wells(rng, 999))),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_unit_is_told_from_shape_and_names(shape):
    unit, write = SHAPES[shape]
    for seed in range(3):
        result = read(write(np.random.default_rng(seed)))
        assert result.unit == unit
        assert result.dataset.blocks[0].unit_reason in result.said["unit"]


@pytest.mark.parametrize("name", ["values.csv", "delta_Ct.csv", "dCt.csv"])
def test_what_may_be_ct_or_not_is_refused_until_the_unit_is_given(name):
    file = table(cycles(np.random.default_rng(0)), name=name)
    assert "Set 'unit' to 'ct'" in refused("ambiguous_unit", file)
    assert [read(file, unit=unit).unit for unit in ("ct", "log")] == ["ct", "log"]


def test_a_log_of_zero_or_a_control_in_the_name_does_not_make_ct():
    rng = np.random.default_rng(0)
    refused("ambiguous_unit", table(with_empty_wells(rng, "-Inf")))
    refused("ambiguous_unit", table(logs(rng, 5, 12), name="ct_vs_treated.csv"))


def test_a_base_is_stored_only_where_it_is_known():
    values = logs(np.random.default_rng(0), 4, 14)
    read_as = (
        read(table(values)),
        read(table(values, name="log10.csv")),
        read(table(values), log_base=2),
    )
    assert [each.dataset.blocks[0].log_base for each in read_as] == [None, 10, 2]


def test_a_proportion_outside_its_range_is_named():
    assert "'y' is 55 in 'b'" in refused(
        "wrong_unit", "id,a,b\nx,0,1\ny,0.5,55\n", unit="proportion"
    )


def test_zeros_are_not_detected_in_proteins_but_are_numbers_in_genes():
    values = 2 ** logs(np.random.default_rng(0), 18, 30)
    values[0, 0] = 0
    assert read(table(values, feature="Q9{:04}")).matrix.iloc[0, 0] == -np.inf
    assert read(table(values / 2**16, feature="ENSG{}")).matrix.iloc[0, 0] == 0
