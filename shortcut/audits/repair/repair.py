"""A repair, judged on test rows that nothing was fitted on, and its files."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from shortcut.audits.discovery.examples import Examples
from shortcut.audits.repair.groups import Groups, rows_to_fit
from shortcut.audits.repair.last_layer import refit
from shortcut.audits.repair.verdict import judge
from shortcut.audits.report.blocks import Block, Heading, Line, NextStep, Notes, Paragraph, Table, Terms
from shortcut.audits.report.changes import change_table
from shortcut.audits.report.report import Report
from shortcut.audits.statistics.intervals import Means
from shortcut.audits.statistics.paired import compare
from shortcut.data.splits import Splits
from shortcut.measures import CONFIDENCE

TERMS = {
    "Plain layer": "A last layer that is fitted on the same rows as the repaired one, with only the classes balanced.",
    "Worst group": "The lowest accuracy of any group. Each model has its own.",
    "Mean of groups": "The mean of the groups' accuracies, as if all were equally common.",
    "Plain mean": "The accuracy over all judged rows. It falls if the shortcut was right on most of them.",
    "Inverse penalty": "The smaller it is, the smaller the new weights are kept. Cross-validation chose it.",
    "Paired interval": "Both models are judged on the same rows, so only rows on which they differ add noise.",
}


class Repair(Report):
    """A last layer with the groups balanced, beside a plain one and any model of the user's.

    Args:
        examples: The embeddings and their labels.
        splits: The rows to fit on, and those to judge on.
        groups: What to balance.
        prediction: The classes that the user's model gives. Without them, the plain layer is the model before.
        seed: Chooses the folds of the cross-validation.
    """

    command = "repair"
    audit_command = ""

    def __init__(
        self,
        examples: Examples,
        splits: Splits,
        groups: Groups,
        prediction: pd.Series | None = None,
        seed: int = 0,
    ) -> None:
        self.examples = examples
        self.splits = splits
        self.groups = groups
        self.judged = examples.unseen(splits)
        right = {}  # whether each rival is right on each row; the first is the model before
        if prediction is not None:
            right["your model"] = examples.correct(prediction, self.judged)
            self.judged &= ~np.isnan(right["your model"])
        if not self.judged.any():
            raise ValueError("No test row has a prediction, so the repair cannot be judged")

        rows = rows_to_fit(examples, splits, groups)
        self.layer = refit(examples, rows, groups.codes, seed)
        self.predicted, self.logits = self.layer.predict(examples.matrix)
        self.plain, _ = refit(examples, rows, examples.classes, seed).predict(examples.matrix)
        right["the plain layer"] = self.plain == examples.classes

        after = (self.predicted == examples.classes)[self.judged]
        codes = groups.codes[self.judged]
        clusters: Any = examples.clusters[self.judged]
        if len(set(clusters)) == len(clusters):  # so that a group of one row still has an interval
            clusters = None
        self.changes = {name: compare(own[self.judged] > 0, after, codes, clusters) for name, own in right.items()}
        self.rival, before = next(iter(right.items()))
        self.before = Means(1.0 * before[self.judged], codes, len(groups.names))
        self.after = Means(1.0 * after, codes, len(groups.names), clusters)
        self.verdict, self.advice = judge(list(self.changes.values()), self.after, groups, len(examples.class_names))

    def _groups(self) -> pd.DataFrame:
        rows = self.after.rows.astype(int)
        figures = {"group": self.groups.names, "rows": rows, "before": self.before.mean, "after": self.after.mean}
        return pd.DataFrame(figures)[rows > 0]

    def blocks(self) -> Iterator[Block]:
        """Yield the verdict, each comparison, and the groups before and after."""
        yield Heading(f"A repaired model of {self.examples.name}", 1)
        yield self.verdict
        yield Paragraph(
            f"A new last layer was fitted on {self.layer.rows:,} rows, with the groups of each class weighted equally "
            f"and an inverse penalty of {self.layer.inverse_penalty:g}. It is compared with {self.rival} on "
            f"{self.judged.sum():,} test rows. The plain layer is fitted on the same rows, with only the classes "
            f"balanced. Brackets hold {CONFIDENCE:.0%} intervals."
        )
        yield Notes(self.examples.notes)
        for name, changes in self.changes.items():
            yield change_table(changes, name, "the repaired one")
        lines = [
            Line(f"{name}: from {before:.3f}", (rows,), after, self.after.group(place)[1:3])
            for place, name, rows, before, after in self._groups().itertuples()
        ]
        yield Table("Groups", "Accuracy after", lines, ("Rows",))
        yield Terms(TERMS)
        yield NextStep(f"{self.advice} This command audits both models on the same rows.".strip(), self.audit_command)

    def fields(self) -> dict[str, Any]:
        """Return the figures, each with its interval."""
        fields = {
            "verdict": self.verdict.text,
            "notes": self.examples.notes,
            "confidence": CONFIDENCE,
            "refitted_rows": self.layer.rows,
            "judged_rows": int(self.judged.sum()),
            "groups": self._groups().to_dict("records"),
        }
        for name, change in self.changes[self.rival].items():
            fields[name] = figures = {}
            for part, figure in change._asdict().items():
                figures[part] = figure.mean
                figures[f"{part}_interval"] = figure[1:3]
        return fields

    def to_frame(self) -> pd.DataFrame:
        """Return each row's new class and logits, the part that it played, and its group if that was discovered."""
        names = np.array([*self.examples.class_names, None])
        frame = pd.DataFrame({"plain_prediction": names[self.plain], "repaired_prediction": names[self.predicted]})
        scores = ["repaired_score"] if len(self.layer.bias) == 1 else [f"repaired_score_{name}" for name in names[:-1]]
        frame[scores] = self.logits
        parts = [self.splits.train, self.splits.val, self.judged]
        frame["repaired_split"] = np.select(parts, Splits._fields, "left out")
        if self.groups.discovered:
            frame["candidate_disagrees"] = pd.Series(self.groups.codes % 2 == 1).where(self.groups.codes >= 0)
        return frame

    def weights_file(self) -> bytes:
        """Return an .npz file of `weight`, `bias` and `classes`. A column that copies the label has a weight of 0."""
        matrix = self.examples.matrix
        weight = np.zeros((len(self.layer.bias), matrix.width + len(matrix.copies)))
        weight[:, slice(None) if matrix.kept is None else matrix.kept] = self.layer.weight
        content = io.BytesIO()
        np.savez(content, weight=weight, bias=self.layer.bias, classes=self.examples.class_names)
        return content.getvalue()
