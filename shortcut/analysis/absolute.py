"""Reliance in the authors' later form, from stored decisions."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd

from shortcut.measures import absolute_reliance
from shortcut.runs.run import Run
from shortcut.tasks.latents import Latents
from shortcut.tasks.randomness import stream
from shortcut.tasks.sample import Probe, Sample, Split
from shortcut.tasks.shapes import Shapes
from shortcut.tasks.vectors import Vectors


def measured(runs: Sequence[Run], table: pd.DataFrame) -> pd.DataFrame:
    """The runs' table, with the reliances and bias of those on vectors and shapes in the absolute form."""
    found = table[["reliance", "optimal_reliance"]].to_numpy(float, copy=True)
    for row, (run, decisions) in enumerate(zip(runs, table["decisions"], strict=True)):
        if isinstance(run.task, Vectors | Shapes):
            latents = run.task.latents
            found[row, 0] = np.nan if decisions is None else absolute_reliance(decisions, latents.probe_grid())
            found[row, 1] = _optimal(latents, run.task.train_size, run.seed)
    return table.assign(reliance=found[:, 0], optimal_reliance=found[:, 1], bias=found[:, 0] - found[:, 1])


@cache
def _optimal(latents: Latents, size: int, seed: int) -> float:
    """LDA's decisions are not stored, but it sees only the latents, which are quick to draw again."""
    from shortcut.tasks.reference import lda_scores

    (z, y), probes = latents.draw(size, stream(seed, "train")), latents.probe_grid()
    train = Split(z, y, z)
    return absolute_reliance(lda_scores(Sample(train, train, Probe(probes, probes))), probes)
