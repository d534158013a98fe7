"""Every figure about one attribute and one model."""

from itertools import product
from typing import Any

import numpy as np

from shortcut.audits.audit.model import Model
from shortcut.audits.statistics import weight
from shortcut.audits.statistics.groups import Groups, Predictivity, among, gap_weights, worst_group
from shortcut.audits.statistics.intervals import Means
from shortcut.audits.statistics.ranks import auroc
from shortcut.measures import Interval

FIGURES = (
    "predictivity",
    "judged_predictivity",
    "accuracy",
    "train_weighted_accuracy",
    "group_mean_accuracy",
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
DETAILS = ("finding", "verdict", "worst_group", "congruent_by", "auroc_by_value", "rates_by_value")
BY_ERRORS = "the model's own errors"
NO_TRAINING = "the training distribution is unknown; give --split or --train-counts"


class Attribute(dict[str, Any]):
    """One attribute's entry in the JSON, for one model or for none, with each estimate as an `Interval`.

    Args:
        model: The model.
        name: The attribute.
        available: The availability of each column, or the reason for none, if there are embeddings.

    Attributes:
        judged: The groups of the judged rows, and `names` a name for each.
        training: The groups in training, if they are known.
        link: How well it predicts the label: in training, or else in the judged rows.
        means: Each of the model's measures, by group.
        congruent: The table of which groups are congruent, and `congruent_by` what says so.
        strict_ratio: The weight ratio, with the interval that a finding needs.
        areas: The AUROC at each value.
        worst: The name of the least accurate group, if there are predictions.
    """

    strict_ratio = Interval()
    worst = ""

    def __init__(self, model: Model, name: str, available: dict[str, Any]) -> None:
        self.rows = rows = model.rows
        self.model = model
        self.name = name
        self.codes, keys, self.value_names = rows.attributes[name]
        self.judged = judged = rows.groups(self.codes, len(keys), rows.judged)
        self.training = rows.training.get(name)
        self.means = {what: judged.compared(values[judged.chosen]) for what, values in model.measures.items()}
        self.areas: list[Interval] = []
        pairs = list(product(rows.label.names, self.value_names))
        self.names = [f"{rows.name} = {label}, {name} = {value}" for label, value in pairs]
        blank = {"train_rows": None, "congruent": None, "accuracy": Interval()}
        super().__init__(dict.fromkeys(DETAILS) | dict.fromkeys(FIGURES + RATES, Interval()), withheld={}, notes=[])
        self["groups"] = [{"label": label, "value": value} | blank for label, value in pairs]

        self.link = self.judged_link = self._count(judged, "rows", "judged")
        if self.training:
            self.link = self._count(self.training, "train_rows", "training")
            self["judged_predictivity"] = self.judged_link.estimate
        self["predictivity"] = self.link.estimate
        if available:
            self._set("availability", available[name])
            self._set("label_availability", available[rows.name])
        if model.logits is not None:
            self._add_areas()
            try:
                self._add_weight_ratio()
            except weight.Withheld as reason:
                self._set("weight_ratio", str(reason))
        if self.means:
            self.congruent, self.congruent_by = self._pairing(rows.label.keys == keys)
        if model.right is not None:
            self._add_accuracies(judged, model.right[judged.chosen])

    def _set(self, key: str, figure: Interval | str) -> None:
        """Enter a figure, or the reason for which it is withheld."""
        if isinstance(figure, str):
            self["withheld"][key] = figure
        else:
            self[key] = figure

    def _count(self, groups: Groups, field: str, part: str) -> Predictivity:
        if groups.counts.any(axis=1).sum() < 2:
            raise ValueError(f"The {part} rows that have {self.name!r} hold one class only, or none")
        for group, count in zip(self["groups"], groups.counts.flat, strict=True):
            group[field] = int(count)
        if empty := np.sum(groups.counts == 0):
            first = self.names[groups.counts.argmin()]
            self["notes"].append(f"Empty group: no {part} row has {first} ({empty:,} such in all).")
        return Predictivity(groups)

    def _pairing(self, has_the_classes_names: bool) -> tuple[np.ndarray, str]:
        """Find which groups are congruent, and say what shows it. A balanced test set alone does not."""
        if self.training and self.link.is_clear and np.any(self.judged.counts @ self.training.counts.T):
            return self.training.congruent, "training"
        if self.judged_link.is_clear:
            return self.judged.congruent, "the judged rows"
        classes = np.eye(len(self.judged.counts), dtype=bool)
        if has_the_classes_names:
            return classes, "equal names"
        table = np.ma.masked_invalid(next(iter(self.means.values())).observed).reshape(self.judged.shape)
        return classes[:, table.T.anom(axis=0).filled(0).argmax(axis=1)], BY_ERRORS

    def _add_accuracies(self, judged: Groups, right: np.ndarray) -> None:
        correct = self.means["accuracy"]
        for place, group in enumerate(self["groups"]):
            group.update(congruent=self.congruent.flat[place], accuracy=correct.group(place))
        worst, worst_accuracy = worst_group(correct)
        self.worst = self.names[worst]
        # Pooled, since the mix of groups in these rows is left to chance too.
        sides = Means(right, 1 * judged.of_rows(self.congruent), 2, judged.clusters)
        self.update(
            accuracy=judged.pooled(right).group(0),
            group_mean_accuracy=correct.share(correct.rows > 0),
            worst_group_accuracy=worst_accuracy,
            worst_group={part: self["groups"][worst][part] for part in ("label", "value", "rows")},
            incongruent_accuracy=sides.group(0),
            congruent_accuracy=sides.group(1),
            accuracy_gap=correct.difference(gap_weights(correct, self.congruent)),
            congruent_by=self.congruent_by,
        )
        self._set("train_weighted_accuracy", _train_weighted(correct, self.training))
        if self.congruent_by != "training":
            self["notes"].append(f"Which groups are congruent was taken from {self.congruent_by}.")
        if len(judged.counts) == 2:
            by_class = judged.by_class(~right)
            by_group = judged.means(~right)
            by_value = self["rates_by_value"] = [{"value": value} for value in self.value_names]
            for rate, label in zip(RATES, (1 - self.model.positive, self.model.positive), strict=True):
                self[rate] = by_class.group(label)
                for code, entry in enumerate(by_value):
                    entry[rate] = by_group.group(label * len(by_value) + code)

    def _add_areas(self) -> None:
        judged = self.judged
        logits = self.model.logits[judged.chosen]
        positive = judged.label == self.model.positive
        self["auroc"] = auroc(logits, positive, judged.clusters)
        self["auroc_by_value"] = []
        for code, value in enumerate(self.value_names):
            own = judged.value == code
            self.areas.append(auroc(logits[own], positive[own], among(judged.clusters, own)))
            self["auroc_by_value"].append({"value": value, "rows": own.sum(), "auroc": self.areas[-1]})

    def _add_weight_ratio(self) -> None:
        if not self.training:
            raise weight.Withheld(NO_TRAINING)
        if any(area.high < 0.45 for area in self.areas) and any(area.low > 0.55 for area in self.areas):
            raise weight.Withheld(
                "the score runs with the label for one value and against it for another, as the probability of the "
                "true class would; if it is that, give --prediction"
            )
        usable = weight.usable_values(self.judged, self.training, self.link)
        kept = self.judged.chosen & usable[self.codes]
        groups = self.rows.groups(usable.cumsum()[self.codes] - 1, usable.sum(), kept)
        ratios = weight.weight_ratio(self.model.logits[kept], groups, self.training, usable, self["notes"])
        self["weight_ratio"], self.strict_ratio = ratios
        if left_out := np.compress(~usable, self.value_names).tolist():
            self["notes"].append(f"The weight ratio leaves out {left_out}, for too few rows of one class.")


def _train_weighted(correct: Means, training: Groups | None) -> Interval | str:
    if not training:
        return NO_TRAINING
    if training.sizes.rows[correct.rows == 0].any():
        return "a group of the training set is empty in the judged rows"
    mix_variance = training.pooled(training.of_rows(correct.mean)).variance(np.ones(1))
    return correct.share(training.sizes.rows, extra=mix_variance)
