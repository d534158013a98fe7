"""Whether the rows that an audit had to leave out could hold the shortcut that the others do not show."""

import numpy as np

from shortcut.audits.audit.rows import Model, Rows
from shortcut.audits.statistics import groups
from shortcut.audits.statistics.groups import Groups

MARGIN = 0.02


def _differ(rows: Rows, chosen: np.ndarray, kinds: np.ndarray, values: np.ndarray) -> bool:
    """Whether, within a class, some values depend on the kind of row."""
    clusters = None if rows.clusters is None else rows.clusters[chosen]
    found = Groups(rows.label.codes[chosen], kinds[chosen], (len(rows.label.keys), int(kinds.max()) + 1), clusters)
    return groups.is_uneven(found.means(values), found.shape, MARGIN)


def absence_matters(rows: Rows, model: Model, name: str) -> bool:
    """Whether a model does better or worse where an attribute is missing. A blank may be a value, as "elsewhere" is."""
    chosen, absent = np.flatnonzero(rows.answered), (rows.attributes[name].codes < 0).astype(int)
    if not absent[chosen].any():
        return False
    measures = []
    if model.scores is not None:
        chosen = chosen[np.argsort(model.scores[chosen])]
        measures.append(groups.standing(model.scores[chosen], rows.label.codes[chosen] == model.positive))
    if model.predicted is not None:
        measures.append(model.predicted[chosen] == rows.label.codes[chosen])
    return any(_differ(rows, chosen, absent, values) for values in measures)


def answers_are_uneven(rows: Rows, name: str) -> bool:
    """Whether some groups lack the model's output more often than others, as when it abstains on hard rows."""
    codes = rows.attributes[name].codes
    chosen = (rows.answered | rows.unanswered) & (codes >= 0)
    return bool(rows.unanswered.any()) and _differ(rows, chosen, codes, rows.unanswered[chosen])
