"""Many audits of planted models, as tables with a row for each."""

from collections.abc import Iterable
from itertools import product

import numpy as np
import pandas as pd

from shortcut.audits.audit.audit import audit
from shortcut.experiments.audit.planted import ROLES, planted, truths


def weight_trials(
    ratios: Iterable[float],
    predictivities: Iterable[float],
    correlations: Iterable[float],
    rows: int,
    seeds: int,
) -> pd.DataFrame:
    """Tabulate the `measured` ratio of each `planted` one, by `test_predictivity`, `correlation` and `seed`."""
    found = []
    for ratio, predictivity, correlation, seed in product(ratios, predictivities, correlations, range(seeds)):
        report = audit(planted(ratio, rows, seed, predictivity, correlation), "y", "a", score="score", split="split")
        found.append((ratio, predictivity, correlation, seed, report["attributes"]["a"]["weight_ratio"]))
    table = pd.DataFrame(found, columns=["planted", "test_predictivity", "correlation", "seed", "measured"])
    return table.astype({"measured": float})


def coverage_trials(studies: int, rows: int, repeats: int = 1, cluster: str | None = None) -> pd.DataFrame:
    """Give each `seed` and `figure` of a Bayes-optimal model a `coverage` of 1 if the interval holds the truth."""
    truth = truths(1) | {"availability": 1.0}
    found = []
    for seed in range(studies):
        table = planted(1, rows, seed, repeats=repeats)
        noise = np.random.default_rng(seed).normal(size=(len(table), 4))[table["patient"]]
        embeddings = noise + table[["a"]].to_numpy() / 2
        entry = audit(table, "y", "a", cluster=cluster, embeddings=embeddings, **ROLES)["attributes"]["a"]
        for name, value in truth.items():
            low, high = entry[f"{name}_interval"] or (np.nan, np.nan)
            found.append((seed, name.replace("_", " "), float(low <= value <= high)))
    return pd.DataFrame(found, columns=["seed", "figure", "coverage"])
