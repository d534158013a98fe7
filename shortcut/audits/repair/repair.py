"""A repair, judged on test rows that nothing was fitted on, and its files."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from shortcut import checks
from shortcut.audits.discovery.discover import LATEST, discover_in
from shortcut.audits.discovery.examples import Examples
from shortcut.audits.discovery.half import class_means
from shortcut.audits.discovery.report import Discovery
from shortcut.audits.inputs.declarations import several
from shortcut.audits.inputs.matrix import Matrix, untorched
from shortcut.audits.repair.groups import HAS, by_attributes, by_candidates, first_candidates, folds, rows_to_fit
from shortcut.audits.repair.last_layer import refit
from shortcut.audits.repair.verdict import judge
from shortcut.audits.report.blocks import (
    Block,
    Heading,
    Line,
    NextStep,
    Notes,
    Paragraph,
    Table,
    Terms,
    change_table,
)
from shortcut.audits.report.report import Report, as_fields
from shortcut.audits.statistics.intervals import Means
from shortcut.audits.statistics.paired import Change, compare, compare_areas
from shortcut.audits.statistics.ranks import for_each_class
from shortcut.data.splits import Splits, part_named, read_splits
from shortcut.measures import CONFIDENCE, Interval
from shortcut.progress import tell

if TYPE_CHECKING:
    from torch import nn

PLAIN = "the plain layer"
IN_PYTHON = "In Python, `apply(model)` gives a copy of your model with the new layer."
TERMS = {
    "Worst group accuracy": "The lowest accuracy of any group. Each model has its own.",
    "Group mean accuracy": "The mean of the groups' accuracies, as if all were equally common.",
    "Accuracy": "The accuracy over all judged rows. It falls if the shortcut was right on most of them.",
    "AUROC": "The chance that a row of a class outscores another row, averaged over the classes. Guessing gives 0.5.",
    "Paired interval": "Both models are judged on the same rows, so only rows on which they differ add noise.",
}


def repair(
    vectors: Any,
    labels: Any,
    split: Any = None,
    attributes: Mapping[str, Any] | pd.DataFrame | None = None,
    *,
    candidates: Sequence[int] = (),
    found: Discovery | None = None,
    prediction: Any = None,
    cluster: Any = None,
    seed: int = 0,
) -> "Repair":
    """Fit a new last layer that does not lean on some attributes or candidates, and say what that gains and costs.

    Args:
        vectors: The inputs of the last layer, with a row for each example, such as `sc.embed` gives.
        labels: Each row's class, of two or more.
        split: Each row's "train", "val" or "test". No test row is fitted. By default a third are drawn for the test.
        attributes: What should not matter, as a dict of columns or a DataFrame.
        candidates: What should not matter, as places in `found.table`, from 0. With no attributes either, the
            first that is safe to remove unseen is used, and if there is none, only the classes are balanced.
        found: What `sc.discover` returned. By default `candidates` are those of its most recent call, if that had the
            same labels, and the same vectors or none. Failing that, the vectors alone are searched.
        prediction: The classes that your model gives, to compare with. By default only a plain layer is compared.
        cluster: Each row's patient, scene or other unit that several rows share.
        seed: Chooses the split, if none is given, and the folds of the cross-validation.

    Returns:
        A report with the figures in its `table`. It can `predict` classes, and `apply` the layer to a copy of a model.

    Example:
        >>> import numpy as np
        >>> import shortcut as sc
        >>> rng = np.random.default_rng(0)
        >>> labels = rng.integers(2, size=1000)
        >>> site = np.where(rng.random(1000) < 0.9, labels, 1 - labels)
        >>> vectors = np.column_stack([2 * labels, 8 * site]) + rng.normal(size=(1000, 2))
        >>> fixed = sc.repair(vectors, labels, attributes={"site": site})
        >>> fixed.table.index.tolist(), fixed.predict([[2, 0], [0, 8]]).tolist()
        (['the plain layer', 'the repaired layer'], [1, 0])
    """
    checks.whole("seed", seed, 0, 2**32)
    places = [checks.whole("candidates", place, 0, 2**32) for place in several(candidates)]
    if not isinstance(attributes, Mapping | pd.DataFrame | None):
        raise ValueError("Give each attribute a name, as in attributes={'site': site}")
    if vectors is None:
        raise ValueError("A repair needs vectors. sc.embed makes them of images or texts.")
    examples = Examples(vectors, labels, cluster)
    named = {} if attributes is None else attributes
    columns = [examples.column(values, name).rename(str(name)) for name, values in named.items()]
    splits = given_splits(examples.column(split, "split"), examples.notes)
    if found and not np.array_equal(found.examples.label.codes, examples.label.codes):
        raise ValueError("`found` is a search of other rows: its labels differ from these")
    if places and not found and LATEST and examples.repeats(LATEST[0].examples):
        found = LATEST[0]
    if places and not found:
        tell("The candidates come from a search of the vectors alone. For those of any other search, give `found=`.")

    def search(among: np.ndarray | bool) -> Discovery:
        return found or discover_in(examples, among, seed)

    return Repair(examples, splits, columns, places, search, examples.column(prediction, "prediction"), seed)


class Repair(Report):
    """A last layer that does not lean on a shortcut, beside a plain one and any model of the user's.

    Args:
        examples: The embeddings and their classes.
        splits: The rows to fit on, and those to judge on. With None, they are drawn.
        attributes: Columns to balance.
        places: Candidates to balance.
        search: A function that searches some rows for candidates, or with True all, as `discover` does.
        prediction: The classes that the user's model gives. Without them, the plain layer is the model before.
        seed: Chooses any split, and the folds of the cross-validation.

    Attributes:
        table: A row for each model, with its figures on the test rows, and `_low` and `_high` beside each.
        classes: The label that each of the layer's logits stands for.
    """

    command = "repair"
    audit_command = ""

    def __init__(
        self,
        examples: Examples,
        splits: Splits | None,
        attributes: Sequence[pd.Series],
        places: Sequence[int],
        search: Callable[[np.ndarray | bool], Discovery],
        prediction: pd.Series | None,
        seed: int,
    ) -> None:
        self.examples = examples
        self.splits = splits or _drawn(examples, seed)
        self.disagrees = None
        if attributes and not places:
            self.groups = by_attributes(examples, attributes)
        else:
            # Numbers refer to what `discover` showed. Where nobody chose, the test rows can be kept out of the search.
            found = search(splits.train if splits and not places else True)
            if found.table.empty:
                raise ValueError(
                    f"No candidate shortcut was found. Name a column with --attribute. {' '.join(found.notes)}"
                )
            places = list(dict.fromkeys(places)) or first_candidates(found, unseen=True)
            self.groups = by_candidates(examples, found, places, self.splits, attributes)
            self.disagrees = found.disagrees[:, places].any(axis=1)
        self.judged = examples.unseen(self.splits)
        right = {}  # whether each rival is right on each row; the first is the model before
        if prediction is not None:
            right["your model"] = examples.correct(prediction, self.judged)
            self.judged &= ~np.isnan(right["your model"])
        if not self.judged.any():
            raise ValueError("No test row has a prediction, so the repair cannot be judged")

        rows = rows_to_fit(examples, self.splits, self.groups)
        self.layer = refit(examples, rows, seed, self.groups)
        self.predicted, self.logits = self.layer.predict(examples.matrix)
        self.plain, self.plain_logits = refit(examples, rows, seed, by_attributes(examples)).predict(examples.matrix)
        self.classes = examples.labels[[np.argmax(examples.classes == k) for k in range(len(examples.class_names))]]
        self._judge(right | {PLAIN: self.plain == examples.classes})

    def _judge(self, right: dict[str, np.ndarray]) -> None:
        judged = self.judged
        classes = self.examples.classes[judged]
        after = self.predicted[judged] == classes
        codes = self.groups.codes[judged]
        clusters: Any = self.examples.clusters[judged]
        self._are_clustered = len(set(clusters)) < len(clusters)
        if not self._are_clustered:  # so that a group of one row still has an interval
            clusters = None
        self.changes = {name: compare(own[judged] > 0, after, codes, clusters) for name, own in right.items()}
        if np.ptp(classes):
            old, new = (log_softmax(for_each_class(one[judged]), axis=1) for one in (self.plain_logits, self.logits))
            areas = [compare_areas(old[:, k], new[:, k], classes == k, clusters) for k in set(classes)]
            # The mean of the classes' limits is wide enough, however their errors go together.
            self.changes[PLAIN]["auroc"] = Change(*map(Interval._make, np.mean(areas, axis=0)))
        self.rival, *_ = right
        self.after = Means(1.0 * after, codes, len(self.groups.names), clusters)
        self.verdict, self.advice = judge([*self.changes.values()], self.after, self.groups, len(self.classes))
        before = class_means(right[self.rival][judged], codes, len(self.groups.names))
        by_group = {"group": self.groups.names, "rows": np.int64(self.after.rows), "before": before}
        self.by_group = pd.DataFrame(by_group).assign(after=self.after.mean).query("rows > 0")

        self.table = pd.DataFrame()
        for rival, changes in self.changes.items():
            for name, change in changes.items():
                self.table.loc[rival, [name, f"{name}_low", f"{name}_high"]] = change.before[:3]
        self.table.loc["the repaired layer"] = np.ravel([change.after[:3] for change in changes.values()])

    @property
    def weight(self) -> np.ndarray:
        """The layer's weights, with 0 for any column of the embeddings that copies the label."""
        matrix = self.examples.matrix
        weight = np.zeros((len(self.layer.bias), matrix.full_width))
        weight[:, matrix.kept] = self.layer.weight
        return weight

    def predict(self, vectors: Any) -> np.ndarray:
        """Return the class of each row of some vectors, as your labels spell it. An unusable row gets None."""
        matrix = Matrix(np.asarray(untorched(vectors)))
        weight = self.weight
        if matrix.width != weight.shape[1]:
            raise ValueError(f"The layer takes rows of {weight.shape[1]:,} numbers, not the shape {matrix.shape}")
        codes, _ = self.layer._replace(weight=weight).predict(matrix)
        return self.classes[codes] if codes.min() >= 0 else np.where(codes >= 0, self.classes[codes], np.array(None))

    def apply(self, model: "nn.Module") -> "nn.Module":
        """Return a copy of the PyTorch model that gave the vectors, in evaluation mode, with the new last layer."""
        from shortcut.audits.inputs.own_model import with_last_layer

        parameters = for_each_class(np.vstack([self.weight.T, self.layer.bias])).T
        examples = self.examples
        codes = pd.Series(examples.label.codes)
        some = codes[codes >= 0].groupby(codes).head(200).index
        vectors = replace(examples.matrix).take(some)  # a new matrix has set no column aside
        return with_last_layer(model, parameters, self.classes, vectors, examples.labels[some])

    def blocks(self) -> Iterator[Block]:
        """Yield the verdict, the next step, each comparison, and the groups before and after."""
        yield Heading(f"A repaired model of {self.examples.name}", 1)
        yield self.verdict
        command = self.audit_command if self.groups.attributes.size else ""
        step = "This audits both models on the same rows." if command else IN_PYTHON
        yield NextStep(f"{self.advice} {step}".strip(), command)
        for name, changes in self.changes.items():
            yield change_table(changes, name, "the repaired one")
        recipe = self.layer.recipe
        erased = ", and blind to the way in which the shortcut moves an embedding" * recipe.erases
        yield Paragraph(
            f"A new last layer was fitted on {self.layer.rows:,} rows, with the groups of each class weighted equally"
            f"{erased}. Cross-validation chose how far to shrink its weights (C = {recipe.inverse_penalty:g}). "
            "The plain layer was fitted on the same rows, with only the classes weighted equally. All are judged on "
            f"{self.judged.sum():,} test rows. Brackets hold {CONFIDENCE:.0%} intervals."
        )
        yield Notes(self.examples.notes)
        lines = [
            Line(f"{name}: from {before:.3f}", self.after.group(place), (rows,))
            for place, name, rows, before, _ in self.by_group.itertuples()
        ]
        yield Table("Groups", "Accuracy after", lines, ("Rows",))
        yield Terms(TERMS)

    def fields(self) -> dict[str, Any]:
        """Return the figures, each with its interval. The AUROC before is the plain layer's."""
        fields = {
            "verdict": self.verdict.text,
            "notes": self.examples.notes,
            "confidence": CONFIDENCE,
            "refitted_rows": self.layer.rows,
            "judged_rows": self.judged.sum(),
            "groups": self.by_group.to_dict("records"),
        }
        return as_fields(fields | self.changes[PLAIN] | self.changes[self.rival])

    def to_frame(self) -> pd.DataFrame:
        """Return each row's class and logits by both layers, the part that it played, and its candidates."""
        names = np.array([*self.examples.class_names, None])
        endings = [""] if len(self.layer.bias) == 1 else [f"_{name}" for name in names[:-1]]
        frame = pd.DataFrame({"plain_prediction": names[self.plain], "repaired_prediction": names[self.predicted]})
        frame[[f"plain_score{ending}" for ending in endings]] = self.plain_logits
        frame[[f"repaired_score{ending}" for ending in endings]] = self.logits
        parts = [self.splits.train, self.splits.val, self.judged]
        frame["repaired_split"] = np.select(parts, Splits._fields, "left out")
        if self._are_clustered:  # so that an audit of this table allows for copies too
            frame["repaired_cluster"] = self.examples.clusters
        if self.disagrees is not None:
            marks = self.groups.attributes.filter(like=HAS).assign(candidate_disagrees=self.disagrees)
            frame = frame.join(marks[self.groups.codes >= 0])
        return frame

    def weights_file(self) -> bytes:
        """Return an .npz file of `weight`, `bias` and `classes`."""
        content = io.BytesIO()
        np.savez(content, weight=self.weight, bias=self.layer.bias, classes=self.examples.class_names)
        return content.getvalue()


def given_splits(column: pd.Series | None, notes: list[str], marks: Mapping[str, Any] | None = None) -> Splits | None:
    """Read any split. Of held-out rows alone, the validation rows are fitted. With none of those, one must be drawn."""
    if column is None:
        return None
    is_held_out = set(map(part_named, column.unique())) <= {"val", "test"}
    train, val, test = splits = read_splits(column, notes, marks, needs_training=not is_held_out)
    if train.any():
        return splits
    return Splits(val, train, test) if val.any() else None


def _drawn(examples: Examples, seed: int) -> Splits:
    test = folds(examples.classes, examples.clusters, np.random.default_rng(seed)) == 0
    examples.notes.append(
        "No split was given, so a third of each class was drawn for the test. A model that was trained on those rows "
        "looks better on them than it is."
    )
    return Splits(~test, np.zeros_like(test), test)
