"""Reliance in the authors' later form, from stored decisions."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd

from shortcut.measures import absolute_reliance
from shortcut.runs.run import Run
from shortcut.tasks.latents import Latents
from shortcut.tasks.randomness import stream
from shortcut.tasks.reference import lda_scores
from shortcut.tasks.sample import Probe, Sample, Split
from shortcut.tasks.shapes import Shapes
from shortcut.tasks.vectors import Vectors


def measured(runs: Sequence[Run], table: pd.DataFrame) -> pd.DataFrame:
    """Return the runs' table with the reliances and bias of those on vectors and shapes in the absolute form."""
    own, optimal = table[["reliance", "optimal_reliance"]].to_numpy(float, copy=True).T
    for row, (run, decisions) in enumerate(zip(runs, table.decisions, strict=True)):
        if isinstance(run.task, Vectors | Shapes):
            latents = run.task.latents
            own[row] = np.nan if decisions is None else absolute_reliance(decisions, latents.probe_grid())
            optimal[row] = _optimal(latents, run.task.train_size, run.seed)
    return table.assign(reliance=own, optimal_reliance=optimal, bias=own - optimal)


@cache
def _optimal(latents: Latents, size: int, seed: int) -> float:
    """LDA's decisions are not stored, but it sees only the latents, which are quick to draw again."""
    z, y = latents.draw(size, stream(seed, "train"))
    train = Split(z, y, z)
    probes = latents.probe_grid()
    return absolute_reliance(lda_scores(Sample(train, train, Probe(probes, probes))), probes)
