"""A model's score, worked out from its tables alone, as docs/clinical.md tells a reader to."""

import html
import re
from io import StringIO

import numpy as np
import pandas as pd

TRANSFORMS = {
    "x - size": lambda x, size, added: x - size,
    "(-x) - size": lambda x, size, added: -x - size,
    "log2(max(x, 0) / 2^size + pseudocount)": lambda x, size, added: np.log2(x / 2**size + added),
    "log2((x + pseudocount) / (1 - x + pseudocount)) - size": lambda x, size, added: (
        np.log2((x + added) / (1 - x + added)) - size
    ),
}


def printed_tables(report):
    """The same tables, as a report's page gives them."""
    tables = {}
    for name, section in re.findall(r'<section id="(\w+)">(.*?)</section>', report, re.S):
        rows = [re.findall(r"<t[hd] [^>]*>(.*?)</t[hd]>", row) for row in section.split("<tr>")[1:]]
        shared = dict(re.findall(r"<code>(\w+)</code> is <code>(.*?)</code>", section))
        text = pd.DataFrame(rows[1:], columns=rows[0]).assign(**shared).to_csv(index=False)
        tables[name] = table = pd.read_csv(StringIO(html.unescape(text)))
        if "term" in table:
            parts = table["term"].str.partition(": ").replace({"": None, "signature": None})
            table["covariate"], table["level"] = parts[0], parts[2]
    for column in {"pseudocount", "detection_limit"} - set(tables["coefficients"]):
        tables["coefficients"][column] = np.nan
    return tables


def constant(tables, name):
    [value] = tables["formula"].query("name == @name")["value"]
    return value


def size_of(tables, marker, expression):
    if marker["size"] == "none":
        return 0
    references = tables["references"].query("block == @marker.block").set_index("feature")
    values = expression.loc[references.index]
    if marker["transform"].startswith("log2"):
        values = np.log2(values.where(values > 0))
    elif marker["transform"].startswith("(-"):
        values = -values
    return values.sub(references["level"], axis=0).agg(marker["size"])


def term_values(term, samples):
    column = samples[term["covariate"]]
    return column if pd.isna(term["level"]) else column == term["level"]


def signature_of(tables, expression, samples=None):
    """`expression` is features x samples, with -inf for not detected."""
    total = constant(tables, "intercept")
    for _, marker in tables["coefficients"].iterrows():
        measured = expression.loc[marker["feature"]]
        size = size_of(tables, marker, expression)
        finite = measured.where(np.isfinite(measured))
        x = TRANSFORMS[marker["transform"]](finite, size, marker["pseudocount"])
        x = x.mask((measured == -np.inf) | (x < marker["detection_limit"]), marker["floor"])
        x = x.fillna(marker["if_missing"])
        if "adjustments" in tables:
            for _, term in tables["adjustments"].query("feature == @marker.feature").iterrows():
                x -= term["slope"] * (term_values(term, samples) - term["mean"])
        total += marker["per_log_unit"] * x.clip(marker["low"], marker["high"])
    return total


def score_of(tables, expression, samples=None):
    signature = signature_of(tables, expression, samples)
    if "covariate_coefficients" not in tables:
        return signature
    return constant(tables, "covariate_intercept") + sum(
        term["coefficient"]
        * (signature if pd.isna(term["covariate"]) else term_values(term, samples))
        for _, term in tables["covariate_coefficients"].iterrows()
    )


def probability_of(tables, score):
    log_odds = constant(tables, "log_odds_slope") * score + constant(tables, "log_odds_intercept")
    return 1 / (1 + np.exp(-log_odds))


def survival_of(tables, score, time):
    baseline = tables["baseline_survival"].query("time <= @time")["survival"].iloc[-1]
    distance = score - constant(tables, "log_hazard_centre")
    return baseline ** np.exp(constant(tables, "log_hazard_slope") * distance)
