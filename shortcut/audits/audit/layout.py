"""A report's figures as titled tables, which the terminal and the page both show."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from shortcut.audits.report.pages import visible
from shortcut.audits.statistics.paired import Change
from shortcut.measures import Interval

ACCURACIES = {
    "accuracy": "Plain mean",
    "train_weighted_accuracy": "Train-weighted mean",
    "group_mean_accuracy": "Mean of groups",
    "worst_group_accuracy": "Worst group",
    "congruent_accuracy": "Congruent",
    "incongruent_accuracy": "Incongruent",
}
RATES = {"false_positive_rate": "False-positive rate", "false_negative_rate": "False-negative rate"}
WITHHELD = {"weight_ratio": "weight ratio", "train_weighted_accuracy": "train-weighted mean"}
WITHHELD |= {"availability": "availability", "label_availability": "label's availability"}


@dataclass(frozen=True)
class Line:
    """A row of a table: its name, its counts, and its figure if it has one. A `marked` row is highlighted.

    A figure `in_units` may be of any size, so a small one is given with an exponent.
    """

    name: str
    counts: tuple[int, ...] = ()
    value: float | None = None
    interval: tuple[float, float] | None = None
    marked: bool = False
    in_units: bool = False

    @property
    def figure(self) -> str:
        """The value and its interval."""
        if self.value is None or self.interval is None:
            return "none"
        largest = max(map(abs, self.interval))
        style = ".2e" if largest >= 1000 or (self.in_units and 0 < largest < 0.01) else "z.3f"
        return f"{self.value:{style}} [{self.interval[0]:{style}}, {self.interval[1]:{style}}]"


@dataclass(frozen=True)
class Table:
    """`measure` heads the figures, if there are any. A plot's axis covers `span`, and draws a rule at each mark."""

    title: str
    measure: str
    lines: list[Line]
    counts: tuple[str, ...] = ()
    span: tuple[float, float] = (0, 1)
    marks: tuple[float, ...] = ()

    @property
    def ticks(self) -> list[float]:
        """Round numbers within the span."""
        low, high = self.span
        unit = 10.0 ** math.floor(math.log10((high - low) / 4))
        step = next(unit * factor for factor in (1, 2, 2.5, 5, 10) if unit * factor * 5 > high - low)
        return [step * count for count in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]


class Section(NamedTuple):
    """Some tables under a heading, about one attribute and one model, and what is to be said below them."""

    heading: str
    attribute: str
    model: str
    tables: list[Table]
    remarks: list[str]


def as_text(tables: Iterable[Table]) -> list[str]:
    """Some tables as lines for a terminal, with their columns in line and a blank line before each."""
    blocks = []
    for table in tables:
        blocks.append([(visible(table.title), "".join(f"{head:>11}" for head in table.counts), table.measure)])
        for line in table.lines:
            counts = "".join(f"{count:>11,}" for count in line.counts)
            name = f"{'>' if line.marked else ' '} {visible(line.name)}"
            blocks[-1].append((name, counts, line.figure if table.measure else ""))
    left, middle = (min(60, max(len(row[part]) for block in blocks for row in block)) for part in (0, 1))
    lines = []
    for block in blocks:
        lines += ["", *(f"  {a:<{left}}{b:>{middle}}   {c}".rstrip() for a, b, c in block)]
    return lines


def changes(found: Mapping[str, Change], models: tuple[str, str]) -> Table:
    """What `paired.compare` found, as a row for the change in each figure."""
    lines = []
    for key, (before, after, gain) in found.items():
        title = f"{(ACCURACIES | {'auroc': 'AUROC'})[key]}: from {before.mean:.3f} to {after.mean:.3f}"
        lines.append(Line(title, (), gain.mean, (gain.low, gain.high)))
    return Table(f"From {models[0]} to {models[1]}", "Change", lines, span=(-1, 1), marks=(0,))


def summary(report: Mapping[str, Any]) -> str:
    """The rows and columns behind a report."""
    parts = []
    if report["train_rows"] or report["columns"]["split"]:
        parts += [f"{report['train_rows']:,} for training", f"{report['judged_rows']:,} judged"]
    if report["missing_rows"]:
        parts.append(f"{report['missing_rows']:,} with missing values")
    counted = f"{report['rows']:,} rows read" + (f": {', '.join(parts)}" if parts else "")
    roles = {"label": [report["label"]], "attribute": list(report["attributes"])} | report["columns"]
    named = "; ".join(f"{role} {', '.join(map(repr, names))}" for role, names in roles.items() if names)
    clusters = f", over {report['clusters']:,} clusters" if report["clusters"] else ""
    return f"{counted}. Columns: {named}. Brackets hold {report['confidence']:.0%} intervals{clusters}."


def verdicts(report: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each finding and its sentence, for each model, and then how the models differ."""
    compared = report["comparison"]
    models = zip(compared["models"], (compared["first"], report), strict=True) if compared else [(None, report)]
    for model, fields in models:
        for entry in fields["attributes"].values():
            yield entry["finding"], entry["verdict"] if model is None else f"{model!r}: {entry['verdict']}"
    if compared:
        yield from (("comparison", entry["verdict"]) for entry in compared["attributes"].values())


def _line(name: str, entry: Mapping[str, Any], key: str, *counts: int, marked: bool = False) -> Line:
    return Line(name, counts, entry[key], entry[f"{key}_interval"], marked, key.endswith("availability"))


def _group(report: Mapping[str, Any], label: str, values: Mapping[str, str]) -> str:
    return ", ".join(f"{column} = {value}" for column, value in [(report["label"], label), *values.items()])


def _groups(report: Mapping[str, Any], name: str) -> Table:
    entry, lines = report["attributes"][name], []
    trained, worst = entry["groups"][0]["train_rows"] is not None, entry["worst_group"]
    for group in entry["groups"]:
        title = _group(report, group["label"], {name: group["value"]}) + (" *" if group["congruent"] is False else "")
        marked = bool(worst) and (group["label"], group["value"]) == (worst["label"], worst["value"])
        counts = (group["train_rows"], group["rows"]) if trained else (group["rows"],)
        lines.append(_line(title, group, "accuracy", *counts, marked=marked))
    heads = ("Train", "Judged") if trained else ("Rows",)
    if not worst:
        return Table("Groups", "", lines, heads)
    return Table("Groups (* incongruent; worst marked)", "Accuracy", lines, heads)


def _attribute(report: Mapping[str, Any], name: str) -> Iterator[Table]:
    entry, label = report["attributes"][name], report["label"]
    yield _groups(report, name)
    lines = [
        _line("In these rows" if entry["groups"][0]["train_rows"] is None else "In training", entry, "predictivity")
    ]
    if entry["judged_predictivity"] is not None:
        lines.append(_line("In the judged rows", entry, "judged_predictivity"))
    yield Table("Predictivity", "Balanced accuracy", lines, marks=(1 / len(report["classes"]),))
    if entry["accuracy"] is not None:
        lines = [_line(title, entry, key) for key, title in ACCURACIES.items() if key not in entry["withheld"]]
        yield Table("Means", "Accuracy", lines)
        gap = _line("Congruent minus incongruent", entry, "accuracy_gap")
        yield Table("Within a class", "Accuracy gap", [gap], span=(-1, 1), marks=(0,))
    if entry["rates_by_value"]:
        for key, rate in RATES.items():
            lines = [_line(f"{name} = {part['value']}", part, key) for part in entry["rates_by_value"]]
            yield Table(
                f"Errors ({report['positive']} is positive)", rate, [*lines, _line("All judged rows", entry, key)]
            )
    if entry["auroc_by_value"]:
        lines = [_line(f"{name} = {part['value']}", part, "auroc") for part in entry["auroc_by_value"]]
        yield Table("Scores", "AUROC", [*lines, _line("All judged rows", entry, "auroc")], marks=(0.5,))
    if entry["weight_ratio"] is not None:
        low, high = entry["weight_ratio_interval"]
        line = _line("0 ignores it, 1 is Bayes-optimal", entry, "weight_ratio")
        yield Table("Weight", "Weight ratio", [line], span=(min(0, low // 1), max(2, -(-high // 1))), marks=(0, 1))
    lines = [_line(name, entry, "availability"), _line(f"{label} (the label)", entry, "label_availability")]
    if reach := [line.interval[1] for line in lines if line.interval]:
        yield Table("Embeddings", "Availability", lines, span=(0, float(f"{1.1 * max(reach):.2g}") or 1))


def _comparison(report: Mapping[str, Any], name: str) -> Iterator[Table]:
    compared = report["comparison"]
    entry, found = compared["attributes"][name], {}
    for key, figures in entry["changes"].items():
        found[key] = Change(*(Interval(figures[part], *figures[f"{part}_interval"]) for part in Change._fields))
    yield changes(found, compared["models"])
    if lines := [_line(_group(report, one["label"], {name: one["value"]}), one, "change") for one in entry["groups"]]:
        yield Table("By group", "Change in accuracy", lines, span=(-1, 1), marks=(0,))


def sections(report: Mapping[str, Any]) -> Iterator[Section]:
    """All of a report's tables: the comparison first, if there is one, and then each model's."""
    compared, models = report["comparison"], [("", report)]
    if compared:
        for name in report["attributes"]:
            yield Section(f"The two models, by {name!r}", name, "change", list(_comparison(report, name)), [])
        models = list(zip(compared["models"], ({**report, **compared["first"]}, report), strict=True))
    for model, fields in models:
        whose = f", for {model!r}" if model else ""
        if worst := fields["intersection"]:
            line = _line(_group(report, worst["label"], worst["values"]), worst, "accuracy", worst["rows"], marked=True)
            table = Table(f"The worst of {worst['groups_searched']:,} groups", "Accuracy", [line], ("Rows",))
            yield Section(f"Intersections{whose}", " × ".join(worst["values"]), model, [table], [])
        for name, entry in fields["attributes"].items():
            yield Section(f"Attribute {name!r}{whose}", name, model, list(_attribute(fields, name)), _remarks(entry))


def _remarks(entry: Mapping[str, Any]) -> list[str]:
    """What was withheld for an attribute, and its notes."""
    lines = [f"The {WITHHELD[name]} is withheld: {reason}." for name, reason in entry["withheld"].items()]
    if entry["congruent_by"] not in (None, "training"):
        lines.append(f"Which groups are congruent was taken from {entry['congruent_by']}.")
    return lines + list(entry["notes"])
