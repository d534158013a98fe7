"""An audit's result."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shortcut.audits.audit import layout
from shortcut.audits.audit.attribute import Attribute
from shortcut.audits.audit.comparison import compare
from shortcut.audits.audit.next_step import next_step
from shortcut.audits.audit.rows import Rows
from shortcut.audits.audit.verdict import ALARMS, CLEARED, judge
from shortcut.audits.inputs.declarations import several
from shortcut.audits.inputs.quoting import visible
from shortcut.audits.report.blocks import Block, Folded, Heading, Notes, Paragraph, Table, Terms, Verdict
from shortcut.audits.report.report import Report, as_fields
from shortcut.measures import CONFIDENCE

ASSUMPTIONS = [
    "The weight ratio is 0 for a model that ignores the attribute, and 1 for one that weights it as Bayes' rule would "
    "in training. It assumes that the attribute and the model's other evidence are independent given the label, and "
    "add in the score. Where they are related, as a proxy is to what it stands for, the attribute gets the credit.",
    "Even a ratio of 1 fails where the attribute shifts: that weight is optimal only while the attribute predicts "
    "the label as it did in training.",
]
TERMS = {
    "Attribute": "A column that you suspect a model of using in place of the real evidence.",
    "Group": "The rows of one class with one value of an attribute.",
    "Judged rows": "The test rows. A model is measured on these alone.",
    "Predictivity": "The best balanced accuracy (the mean over classes) of guessing the label from the attribute.",
    "Incongruent": "A group is congruent if its value is most common in its class, so that the attribute points to "
    "the right answer, and otherwise incongruent. The gap is the difference in their accuracy, within a class.",
    "Worst group": "The group of least accuracy. Its interval allows for its having been picked as such.",
    "Group mean accuracy": "The mean of the groups' accuracies, as if all were equally common.",
    "Train weighted accuracy": "The accuracy if the groups were mixed as in training.",
    "False positive rate": "The share of negative rows that are called positive.",
    "False negative rate": "The share of positive rows that are called negative.",
    "AUROC": "The chance that a positive row scores above a negative one. Guessing gives 0.5.",
    "Weight ratio": "How far the attribute moves the model's score, over how far it would move the Bayes-optimal "
    "model's: the one that is most accurate on rows like the training set. 0 ignores the attribute, and above 1 is "
    "over-reliance.",
    "Availability": "How far the embeddings move with a column, the others held fixed. The further, the easier it "
    "is to extract.",
    "Interval": "The two numbers in brackets. Intervals made in this way hold the true value 95 times in 100.",
    "Intersection": "The rows of one class with one value of each of several attributes. One of under 10 rows is "
    "passed over.",
    "Change": "The second model's figure minus the first's. Both saw the same rows, so only their disagreements add "
    "noise.",
}
TONES = dict.fromkeys(ALARMS[:2], "bad") | dict.fromkeys(CLEARED, "good")
MOST_UNFOLDED = 2  # attributes
CSV_COLUMNS = ["attribute", "measure", "of", "train_rows", "rows", "value", "low", "high", "model"]


class Audit(Report, dict[str, Any]):
    """A dict with the fields of `shortcut audit --json`, which prints as tables and can be saved.

    Args:
        rows: What was read.
        by_model: The figures of each attribute, for one model or for two.
    """

    def __init__(self, rows: Rows, by_model: list[list[Attribute]]) -> None:
        options = rows.options
        self._is_folded = len(rows.attributes) > MOST_UNFOLDED
        self._verdicts: list[Block] = []
        self._sections: list[Block] = []
        self._figures: list[list[Any]] = []
        last = by_model[-1]
        model = last[0].model
        comparison = None
        if len(by_model) > 1:
            first = by_model[0]
            comparison = self._compare(first, last)
            comparison["first"] = self._judge(first, f"{first[0].model.name!r}: ")
        columns = {role: getattr(options, role) for role in ("prediction", "score", "split", "cluster")}
        fields = {
            "rows": len(rows.usable),
            "train_rows": np.sum(rows.usable & rows.train),
            "judged_rows": rows.judged.sum(),
            "missing_rows": rows.missing_rows,
            "missing": rows.missing,
            "label": rows.name,
            "columns": {role: list(map(str, several(names))) for role, names in columns.items()},
            "classes": rows.label.names,
            "positive": rows.label.names[model.positive] if model.measures and len(rows.label.keys) == 2 else None,
            "clusters": None if rows.clusters is None else len(set(rows.clusters[rows.usable])),
            "confidence": CONFIDENCE,
            **self._judge(last, f"{model.name!r}: " if comparison else ""),
            "comparison": comparison,
            "notes": list(dict.fromkeys(rows.cautions + rows.declared.unmatched() + rows.notes)),
            "assumptions": ASSUMPTIONS if options.score else [],
        }
        super().__init__(as_fields(fields))
        self._source = Path(options.file).name if isinstance(options.file, str | Path) else "a DataFrame"

    def fields(self) -> dict[str, Any]:
        """Return what the JSON holds."""
        return self

    def blocks(self) -> list[Block]:
        """Return what the terminal and the page show."""
        roles = {"label": [self["label"]], "attribute": self["attributes"]} | self["columns"]
        columns = "; ".join(f"{role} {', '.join(map(repr, names))}" for role, names in roles.items() if names)
        summary = "{rows:,} rows read: {train_rows:,} for training, {judged_rows:,} judged.".format_map(self)
        summary += f" Columns: {columns}. Brackets hold {CONFIDENCE:.0%} intervals"
        summary += f", over {self['clusters']:,} clusters." if self["clusters"] else "."
        if self._is_folded:
            summary += " Each attribute's verdict and figures are on the saved page, and in an audit of it alone."
        return [
            Heading(f"Shortcut audit of {self._source}", 1),
            *self._ranking,
            Paragraph(summary),
            *self._verdicts,
            self.next_step,
            Notes(self["notes"]),
            *self._sections,
            *map(Paragraph, self["assumptions"]),
            Terms(TERMS),
        ]

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each figure."""
        frame = pd.DataFrame(self._figures, columns=CSV_COLUMNS, dtype=object)
        return frame if self["comparison"] else frame.drop(columns="model")

    def _compare(self, first: list[Attribute], second: list[Attribute]) -> dict[str, Any]:
        """Add how two models differ to what is shown, and return it as fields."""
        entries = {}
        for old, new in zip(first, second, strict=True):
            entries[new.name], tables = compare(old, new)
            self._verdicts.append(Verdict(entries[new.name]["verdict"]))
            self._show(f"The two models, by {new.name!r}", new.name, "change", tables)
        return {"models": [old.model.name, new.model.name], "attributes": entries}

    def _judge(self, attributes: list[Attribute], whose: str) -> dict[str, Any]:
        """Add one model's verdicts and figures to what is shown, and return them as fields."""
        model = attributes[0].model
        if worst := model.intersection:
            table = layout.intersection_table(worst, model.rows.name)
            self._show(f"{whose}Intersections", " × ".join(worst["values"]), model.name, [table])
        ranked = judge(attributes)
        for place, (found, (finding, sentence, _)) in enumerate(ranked):
            found.update(finding=finding, verdict=sentence)
            blocks = layout.attribute_blocks(found)
            verdict = Verdict(whose + sentence, TONES.get(finding, "warning"))
            if place and self._is_folded:
                blocks.insert(0, verdict)
            else:
                self._verdicts.append(verdict)
            self._show(f"{whose}Attribute {found.name!r}", found.name, model.name, blocks)
        # Of two models, the second's are kept.
        self._ranking = [layout.ranking([found for found, _ in ranked])] if len(ranked) > 1 else []
        self.next_step = next_step(ranked)
        return {"attributes": {found.name: found for found in attributes}, "intersection": worst}

    def _show(self, heading: str, attribute: str, model: str, blocks: list[Block]) -> None:
        """Add a section to the page, and its figures to the CSV file."""
        self._sections += [Folded(heading, blocks)] if self._is_folded else [Heading(heading), *blocks]
        for block in blocks:
            if not isinstance(block, Table):
                continue
            for line in block.lines:
                names = map(visible, (attribute, block.measure or "Count", line.name))
                counts = (None, None, *line.counts)[-2:]
                self._figures.append([*names, *counts, *line.estimate[:3], visible(model)])
