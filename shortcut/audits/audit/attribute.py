"""Every figure about one attribute and one model."""

from itertools import compress, product
from typing import Any

import numpy as np

from shortcut.audits.audit.model import Model
from shortcut.audits.audit.rows import Rows
from shortcut.audits.inputs.quoting import listed
from shortcut.audits.statistics import weight
from shortcut.audits.statistics.groups import Groups, Predictivity, gap_weights, worst_group
from shortcut.audits.statistics.intervals import Means
from shortcut.audits.statistics.ranks import auroc
from shortcut.measures import Interval

FIGURES = (
    "predictivity",
    "judged_predictivity",
    "accuracy",
    "group_mean_accuracy",
    "train_weighted_accuracy",
    "worst_group_accuracy",
    "congruent_accuracy",
    "incongruent_accuracy",
    "accuracy_gap",
    "auroc",
    "weight_ratio",
    "availability",
    "label_availability",
)
RATES = ("false_positive_rate", "false_negative_rate")
DETAILS = ("worst_group", "congruent_by", "auroc_by_value", "rates_by_value")
BY_ERRORS = "the model's own errors"
NO_TRAINING = "the training distribution is unknown; give --split or --train-counts"


class Attribute:
    """One attribute's figures, for one model or for none.

    Attributes:
        fields: Its entry in the JSON, with each estimate as an `Interval`.
        judged: The groups of the judged rows that have it, which `chosen` marks.
        training: Its groups in training, if they are known.
        link: How well it predicts the label: in training, or else in the judged rows.
        means: Each of the model's measures, by group.
        congruent: The table of which groups are congruent, and `congruent_by` what says so.
    """

    def __init__(self, rows: Rows, model: Model, name: str, available: dict[str, Any]) -> None:
        self.rows = rows
        self.model = model
        self.name = name
        self.codes, self.keys, self.values = rows.attributes[name]
        self.chosen = rows.judged & (self.codes >= 0)
        self.judged = rows.groups(name, self.chosen)
        self.training = rows.training.get(name)
        self.means = {what: self.judged.means(values[self.chosen]) for what, values in model.measures.items()}
        self.strict_ratio = Interval()
        self.areas: list[Interval] = []
        self.notes: list[str] = []
        self.withheld: dict[str, str] = {}
        self.groups: list[dict[str, Any]] = [
            {"label": label, "value": value, "train_rows": None, "congruent": None, "accuracy": Interval()}
            for label, value in product(rows.label.names, self.values)
        ]
        self.fields: dict[str, Any] = dict.fromkeys(FIGURES + RATES, Interval()) | dict.fromkeys(DETAILS)
        self.fields.update(groups=self.groups, withheld=self.withheld, notes=self.notes)
        self._add_counts()
        for key, column in (("availability", name), ("label_availability", rows.name)):
            estimate = available.get(column, Interval())
            target: Any = self.withheld if isinstance(estimate, str) else self.fields
            target[key] = estimate
        if model.logits is not None:
            self._add_areas()
            try:
                self._add_weight_ratio()
            except weight.Withheld as reason:
                self.withheld["weight_ratio"] = str(reason)
        if self.means:
            self.congruent, self.congruent_by = self._pairing()
        if model.right is not None:
            self._add_accuracies(self.means["accuracy"], model.right[self.chosen])

    def describe(self, group: dict[str, Any]) -> str:
        """Name one of the groups."""
        return f"{self.rows.name} = {group['label']}, {self.name} = {group['value']}"

    def _add_counts(self) -> None:
        self.link = self.judged_link = self._count(self.judged, "rows", "judged")
        if self.training:
            self.link = self._count(self.training, "train_rows", "training")
            self.fields["judged_predictivity"] = self.judged_link.estimate
        self.fields["predictivity"] = self.link.estimate

    def _count(self, groups: Groups, field: str, part: str) -> Predictivity:
        if groups.counts.any(axis=1).sum() < 2:
            raise ValueError(f"The {part} rows that have {self.name!r} hold one class only, or none")
        for group, count in zip(self.groups, groups.sizes.rows, strict=True):
            group[field] = int(count)
        if empty := [self.describe(group) for group in self.groups if not group[field]]:
            self.notes.append(f"Empty group: no {part} row has {empty[0]} ({len(empty):,} such in all).")
        return Predictivity(groups)

    def listed(self, marked: Any) -> str:
        """Name the values that a mask marks."""
        return listed(list(compress(self.values, marked)))

    def _pairing(self) -> tuple[np.ndarray, str]:
        """Find which groups are congruent, and say what shows it. A balanced test set alone does not."""
        if self.training and self.link.is_clear and np.any(self.judged.counts @ self.training.counts.T):
            return self.training.congruent, "training"
        if self.judged_link.is_clear:
            return self.judged.congruent, "the judged rows"
        classes = np.eye(len(self.rows.label.keys), dtype=bool)
        if self.rows.label.keys == self.keys:
            return classes, "equal names"
        table = np.ma.masked_invalid(next(iter(self.means.values())).observed).reshape(self.judged.shape)
        lift = (table - table.mean(axis=1, keepdims=True)).filled(0)
        return classes[:, lift.argmax(axis=0)], BY_ERRORS

    def _add_accuracies(self, correct: Means, right: np.ndarray) -> None:
        for place, group in enumerate(self.groups):
            group.update(congruent=self.congruent.flat[place], accuracy=correct.group(place))
        worst, worst_accuracy = worst_group(correct)
        # Pooled, since the mix of groups in these rows is left to chance too.
        sides = Means(right, 1 * self.judged.of_rows(self.congruent), 2, self.judged.clusters)
        self.fields.update(
            accuracy=self.judged.pooled(right).group(0),
            group_mean_accuracy=correct.share(correct.rows > 0),
            worst_group_accuracy=worst_accuracy,
            worst_group={part: self.groups[worst][part] for part in ("label", "value", "rows")},
            incongruent_accuracy=sides.group(0),
            congruent_accuracy=sides.group(1),
            accuracy_gap=correct.difference(gap_weights(correct, self.congruent)),
            congruent_by=self.congruent_by,
        )
        if self.congruent_by != "training":
            self.notes.append(f"Which groups are congruent was taken from {self.congruent_by}.")
        if not self.training:
            self.withheld["train_weighted_accuracy"] = NO_TRAINING
        elif self.training.counts[self.judged.counts == 0].any():
            self.withheld["train_weighted_accuracy"] = "a group of the training set is empty in the judged rows"
        else:
            mix_variance = self.training.pooled(self.training.of_rows(correct.mean)).variance(np.ones(1))
            self.fields["train_weighted_accuracy"] = correct.share(self.training.sizes.rows, extra=mix_variance)
        if len(self.rows.label.keys) == 2:
            self._add_error_rates(~right)

    def _add_error_rates(self, wrong: np.ndarray) -> None:
        by_class = self.judged.by_class(wrong)
        by_group = self.judged.means(wrong)
        by_value = self.fields["rates_by_value"] = [{"value": value} for value in self.values]
        for rate, label in zip(RATES, (1 - self.model.positive, self.model.positive), strict=True):
            self.fields[rate] = by_class.group(label)
            for code, entry in enumerate(by_value):
                entry[rate] = by_group.group(label * len(by_value) + code)

    def _area(self, chosen: np.ndarray) -> Interval:
        positive = self.rows.label.codes[chosen] == self.model.positive
        return auroc(self.model.logits[chosen], positive, self.rows.clusters_of(chosen))

    def _add_areas(self) -> None:
        by_value = self.fields["auroc_by_value"] = []
        self.fields["auroc"] = self._area(self.chosen)
        for code, value in enumerate(self.values):
            chosen = self.chosen & (self.codes == code)
            self.areas.append(self._area(chosen))
            by_value.append({"value": value, "rows": chosen.sum(), "auroc": self.areas[-1]})

    def _add_weight_ratio(self) -> None:
        if not self.training:
            raise weight.Withheld(NO_TRAINING)
        if any(area.high < 0.45 for area in self.areas) and any(area.low > 0.55 for area in self.areas):
            raise weight.Withheld(
                "the score runs with the label for one value and against it for another, as the probability of the "
                "true class would; if it is that, give --prediction"
            )
        usable = weight.usable_values(self.judged, self.training, self.link)
        kept = self.chosen & usable[self.codes]
        groups = self.rows.grouped(np.cumsum(usable)[self.codes] - 1, usable.sum(), kept)
        ratios = weight.weight_ratio(self.model.logits[kept], groups, self.training, usable, self.notes)
        self.fields["weight_ratio"], self.strict_ratio = ratios
        if not usable.all():
            self.notes.append(f"The weight ratio leaves out {self.listed(~usable)}, for too few rows of one class.")
