"""A repair's before and after, and its files."""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from shortcut.audits.audit import layout
from shortcut.audits.audit.layout import Line, Table
from shortcut.audits.audit.report import paragraph
from shortcut.audits.discovery.report import CAUTION, sentence
from shortcut.audits.repair.last_layer import decide
from shortcut.audits.repair.repair import Repair
from shortcut.audits.report.pages import render
from shortcut.audits.statistics import paired
from shortcut.audits.statistics.intervals import Means
from shortcut.measures import CONFIDENCE

OWN_GROUPS = (
    "The groups are those that were discovered, and a disagreeing row is by construction hard for a model that "
    "follows the candidate. To judge the repair by a known attribute, audit the new table."
)
TERMS = {
    "Worst group": "The lowest accuracy of any group. Each model has its own.",
    "Mean of groups": "The mean of the groups' accuracies, as if all were equally common.",
    "Plain mean": "The accuracy over all judged rows. It falls if the shortcut was right on most of them.",
    "Inverse penalty": "The smaller it is, the smaller the new weights are kept. Cross-validation chose it.",
    "Paired interval": "Both models are judged on the same rows, so only rows on which they differ add noise.",
}


@dataclass(frozen=True, eq=False)
class Outcome:
    """A repair beside the model before it. `before` says where that was right, and is NaN where it gave no class."""

    repair: Repair
    before: np.ndarray
    test: np.ndarray
    preface: list[str]

    @cached_property
    def judged(self) -> np.ndarray:
        """The test rows that have a group and a prediction."""
        rows: np.ndarray = self.test & (self.repair.groups >= 0) & ~np.isnan(self.before)
        if not rows.any():
            raise ValueError("No test row has a label, a group and a prediction, so the repair cannot be judged")
        return rows

    @cached_property
    def right(self) -> dict[str, np.ndarray]:
        """Whether each model is right on each judged row."""
        after = decide(self.repair.logits) == self.repair.examples.label.codes
        return {"before": self.before[self.judged] > 0, "after": after[self.judged]}

    @cached_property
    def changes(self) -> dict[str, paired.Change]:
        """Each figure before, after, and their paired difference."""
        return paired.compare(self.right["before"], self.right["after"], self.repair.groups[self.judged])

    def _by_group(self, model: str) -> list[Line]:
        names = self.repair.group_names
        means = Means(1.0 * self.right[model], self.repair.groups[self.judged], len(names))
        found = {group: means.group(group)[:3] for group in map(int, np.flatnonzero(means.rows))}
        worst = min(found, key=lambda group: found[group][0])
        return [
            Line(names[group], (int(means.rows[group]),), value, (low, high), group == worst)
            for group, (value, low, high) in found.items()
        ]

    def _tables(self) -> Iterator[Table]:
        yield layout.changes(self.changes, ("before", "after"))
        for model in self.right:
            yield Table(f"Groups {model} (the worst is marked)", "Accuracy", self._by_group(model), ("Rows",))

    def _summary(self) -> str:
        layer = self.repair.layer
        return (
            f"A new last layer was fitted on {layer.rows:,} rows, with the groups of each class weighted equally "
            f"and an inverse penalty of {layer.inverse_penalty:g}. It is judged on {self.judged.sum():,} test rows "
            f"that it never saw. Brackets hold {CONFIDENCE:.0%} intervals."
        )

    def _verdict(self) -> str:
        before, after, (change, low, high) = (part[:3] for part in self.changes["worst_group_accuracy"])
        finding = "The repair helped" if low > 0 else "The repair did harm" if high < 0 else "No clear change"
        return (
            f"{finding}: the worst group's accuracy went from {before[0]:.3f} to {after[0]:.3f}, "
            f"a change of {change:+.3f} [{low:+.3f}, {high:+.3f}]."
        )

    def _notes(self) -> list[str]:
        notes, found = list(dict.fromkeys([*self.preface, *self.repair.notes])), self.repair.discovery
        if found:
            notes += [
                f"Candidate {entry['candidate']} of the training rows. {sentence(entry, found.examples.name)}"
                for _, entry in found.table.iterrows()
            ]
            notes += [CAUTION, OWN_GROUPS]
        return notes

    def __str__(self) -> str:
        words = [self._summary(), *self._notes(), "", self._verdict()]
        return "\n".join([*map(paragraph, words), *layout.as_text(self._tables())])

    def to_json(self) -> str:
        """The figures, each with its interval."""
        fields: dict[str, Any] = {"verdict": self._verdict(), "notes": self._notes(), "confidence": CONFIDENCE}
        fields |= {"refitted_rows": self.repair.layer.rows, "judged_rows": int(self.judged.sum())}
        for name, change in self.changes.items():
            fields[name] = {part: figure[0] for part, figure in change._asdict().items()}
            fields[name] |= {f"{part}_interval": figure[1:3] for part, figure in change._asdict().items()}
        fields["groups"] = [
            {"group": old.name, "rows": old.counts[0], "before": old.value, "after": new.value}
            for old, new in zip(self._by_group("before"), self._by_group("after"), strict=True)
        ]
        return json.dumps(fields, indent=1, allow_nan=False)

    def to_html(self, source: str, next_step: tuple[str, str]) -> str:
        """A page with plots."""
        words = {"summary": f"{source} {self._summary()}", "verdict": self._verdict(), "notes": self._notes()}
        label, tables = self.repair.examples.name, list(self._tables())
        return render("repair.html.jinja", label=label, tables=tables, terms=TERMS, next_step=next_step, **words)


def new_columns(repair: Repair) -> pd.DataFrame:
    """Each row's new class and logits, and its group if that was discovered."""
    names = np.array(repair.examples.label.names, object)
    columns: dict[str, Any] = {
        "repaired_prediction": np.where(repair.examples.finite, names[decide(repair.logits)], None)
    }
    if repair.logits.shape[1] == 1:
        columns["repaired_score"] = repair.logits[:, 0]
    else:
        columns |= {f"repaired_score_{name}": logit for name, logit in zip(names, repair.logits.T, strict=False)}
    if repair.discovery:
        columns["candidate_disagrees"] = np.where(repair.groups >= 0, repair.groups % 2 == 1, np.array(None))
    return pd.DataFrame(columns)


def weights_file(repair: Repair) -> bytes:
    """An .npz file of `weight`, `bias` and `classes`, which loads with no pickle. A copy of the label gets a 0."""
    content, label, matrix = io.BytesIO(), repair.examples.label, repair.examples.matrix
    weight = np.zeros((len(repair.layer.weight), matrix.width + len(matrix.copies)))
    weight[:, slice(None) if matrix.kept is None else matrix.kept] = repair.layer.weight
    np.savez(content, weight=weight, bias=repair.layer.bias, classes=label.names[: label.codes.max() + 1])
    return content.getvalue()
