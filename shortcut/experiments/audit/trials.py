"""Many audits of planted models, as tables with a row for each. Not public."""

from collections.abc import Iterable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from shortcut.audits.audit.audit import audit
from shortcut.experiments.audit.planted import ROLES, planted, truths


def _entry(table: pd.DataFrame, **options: Any) -> dict[str, Any]:
    return dict(audit(table, "y", "a", **(ROLES | options))["attributes"]["a"])


def weight_trials(
    ratios: Iterable[float], predictivities: Iterable[float], correlations: Iterable[float], rows: int, seeds: int
) -> pd.DataFrame:
    """The `measured` weight ratio of each `planted` one, at each `test_predictivity`, `correlation` and `seed`."""
    cells = list(product(ratios, predictivities, correlations, range(seeds)))
    measured = [_entry(planted(w, rows, seed, rho, c), prediction=None)["weight_ratio"] for w, rho, c, seed in cells]
    table = pd.DataFrame(cells, columns=["planted", "test_predictivity", "correlation", "seed"])
    return table.assign(measured=np.array(measured, float))


def coverage_trials(studies: int, rows: int, repeats: int = 1, cluster: str | None = None) -> pd.DataFrame:
    """For each `seed` and `figure` of a Bayes-optimal model, a `coverage` of 1 if the interval holds the truth."""
    truth, found = truths(1) | {"availability": 1.0}, []
    for seed in range(studies):
        table = planted(1, rows, seed, repeats=repeats)
        noise = np.random.default_rng(seed).normal(size=(len(table), 4))[table["patient"]]
        entry = _entry(table, cluster=cluster, embeddings=noise + table[["a"]].to_numpy() / 2)
        for name, value in truth.items():
            low, high = entry[f"{name}_interval"] or (np.nan, np.nan)
            found.append((seed, name.replace("_", " "), float(low <= value <= high)))
    return pd.DataFrame(found, columns=["seed", "figure", "coverage"])
