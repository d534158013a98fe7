"""Finding rows that are copies or near-copies of one another, such as the frames of one video."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array, csgraph

CELL = 300  # points that are compared with one another, at most
TREES = 6  # each parts the points into other cells, so that few copies stay apart in all
ROUNDING = 1e-9  # of a squared distance
LARGE = 0.25  # as a share


def near_copies(points: np.ndarray, classes: np.ndarray, clusters: np.ndarray | None) -> np.ndarray:
    """Return each point's cluster, where points that lie far nearer to each other than chance allows share one.

    Chance is what the points give once their columns, or their principal components, are shuffled one by one.
    Any `clusters` that are given stay whole, and are joined only by points that are ten times nearer still.
    """
    rng = np.random.default_rng(0)
    points = points / (points.std() or 1)
    rows = np.arange(len(points))
    components = points @ np.linalg.eigh(points.T @ points).eigenvectors
    limit = min(_beyond_chance(points, rng), _beyond_chance(components, rng))
    if clusters is None:
        clusters = rows
    else:
        limit /= 100
    for factor in (1, 0.25, 0.01, 0):
        links = []
        for _ in range(TREES):
            for cell, squares in _cells(points, rows, rng):
                near = (squares < factor * limit) | np.eye(len(cell), dtype=bool)
                links.append(clusters[[cell, cell[near.argmax(axis=1)]]])
            if np.array_equal(*np.hstack(links)):  # nothing was joined
                return clusters
        graph = coo_array((np.ones(TREES * len(rows)), np.hstack(links)), [clusters.max() + 1] * 2)
        sets = csgraph.connected_components(graph)[1][clusters]
        # A set that holds much of a class is a kind of example, such as a shortcut makes, and not one example.
        if np.mean(np.bincount(sets)[sets] > LARGE * np.bincount(classes)[classes]) < LARGE:
            break
    return sets


def _beyond_chance(points: np.ndarray, rng: np.random.Generator) -> float:
    """Return a squared distance within which hardly two points would lie if their columns were independent."""
    cells = _cells(rng.permuted(points, axis=0), np.arange(len(points)), rng)
    nearest = np.concatenate([np.partition(squares, 1)[:, 1] for _, squares in cells])
    rare, usual = np.quantile(nearest, [0.01, 0.5])
    # Each factor of rare / usual makes so near a neighbour about 70 times rarer.
    return float(rare * (rare / usual) ** 2)


def _cells(points: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Halve some rows along random directions until the parts are small. Yield each, with its squared distances."""
    own = points[rows]
    if len(rows) > CELL:
        order = np.argsort(own @ rng.normal(size=own.shape[1]))
        for half in np.array_split(rows[order], 2):
            yield from _cells(points, half, rng)
    else:
        lengths = np.sum(own**2, axis=1)
        yield rows, np.maximum(lengths[:, None] + lengths - 2 * own @ own.T, ROUNDING)
