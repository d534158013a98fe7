"""What a report's terms mean, and what to run next."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from shortcut.audits.audit.verdict import ALARMS
from shortcut.audits.inputs.declarations import Declared, several
from shortcut.audits.report.pages import command

# Each is shown if the field before it has a value.
TERMS = {
    "Attribute": ("groups", "A column that you suspect a model of using in place of the real evidence."),
    "Group": ("groups", "The rows of one class with one value of an attribute."),
    "Judged rows": ("judged_predictivity", "The rows that are not for training. A model is measured on these alone."),
    "Predictivity": (
        "predictivity",
        "The best balanced accuracy (the mean over classes) of guessing the label from the attribute alone.",
    ),
    "Congruent, incongruent": (
        "accuracy",
        "A group is congruent if its value is most common in its class, so that the attribute points to the right "
        "answer. Otherwise it is incongruent. The gap is the difference in accuracy between the two, within a class.",
    ),
    "Worst group": ("accuracy", "The group of least accuracy. Its interval allows for its having been picked as such."),
    "Train-weighted mean": ("train_weighted_accuracy", "The accuracy if the groups were mixed as in training."),
    "False-positive and false-negative rate": (
        "false_positive_rate",
        "The share of negative rows that are called positive, and of positive rows that are called negative.",
    ),
    "AUROC": ("auroc", "The chance that a positive row scores above a negative one. Guessing gives 0.5."),
    "Weight ratio": (
        "weight_ratio",
        "How far the attribute moves the model's score, over how far it would move the Bayes-optimal model's: the one "
        "that is most accurate on rows like the training set. 0 ignores the attribute, and above 1 is over-reliance.",
    ),
    "Availability": (
        "availability",
        "How far the embeddings move with a column, the others held fixed. The further, the easier it is to extract.",
    ),
    "Interval": (
        "groups",
        "The two numbers in brackets. Intervals made in this way hold the true value 95 times in 100.",
    ),
}
INTERSECTION = (
    "The rows of one class with one value of each of several attributes. One of under 10 rows is passed over."
)
PAIRED = "The second model's figure minus the first's. Both saw the same rows, so only their disagreements add noise."


def terms(report: Mapping[str, Any]) -> dict[str, str]:
    """The definitions of the terms that a report uses."""
    entries = report["attributes"].values()
    found = {term: text for term, (key, text) in TERMS.items() if any(entry[key] is not None for entry in entries)}
    if report["intersection"]:
        found["Intersection"] = INTERSECTION
    if report["comparison"]:
        found["Change"] = PAIRED
    return found


def _file(given: Any, stand_in: str) -> str:
    if not isinstance(given, str | Path):
        return stand_in
    path = str(Path(given).expanduser())  # a shell leaves a quoted ~ as it is
    return f"./{path}" if path.startswith("-") else path


def next_step(report: Mapping[str, Any], given: Mapping[str, Any], declared: Declared) -> tuple[str, str]:
    """A sentence and a command, from a report and the audit's arguments."""
    file, embeddings = _file(given["table"], "TABLE"), _file(given["embeddings"], "EMBEDDINGS")
    flags = {"label": given["label"], "embeddings": embeddings, "sheet": given["sheet"], "encoding": given["encoding"]}
    flags["prediction"] = [None, *several(given["prediction"])][-1]
    blanks = {file: "the table, saved as a file"} if file == "TABLE" else {}
    if embeddings == "EMBEDDINGS":
        blanks[embeddings] = "a .npy file of the model's last-layer inputs, with the table's rows in order"
    findings = {name: entry["finding"] for name, entry in report["attributes"].items()}
    if alarming := [name for alarm in ALARMS for name, finding in findings.items() if finding == alarm]:
        name, advice = "repair", f"Refit the model's last layer with the groups of {alarming[0]!r} in balance."
        flags |= {"split": given["split"] or "SPLIT", "train-value": given["train_value"], "attribute": alarming[0]}
        flags["test-value"] = [None, *several(given["test_value"])][-1]
        flags["out"] = "repaired-again.csv" if Path(file).name == "repaired.csv" else "repaired.csv"
        if given["split"] is None:
            blanks["SPLIT"] = "a column that marks the train and test rows"
    else:
        name, advice = (
            "discover",
            "An audit sees only the attributes that it is given. Look for shortcuts among the rest.",
        )
        flags["out"] = "discovery.html"
    advice += "".join(f" For {blank}, put {what}." for blank, what in blanks.items())
    if flags["prediction"] is None and given["score"] is not None:
        advice += " It cannot judge your own model without a column of its predicted classes, as --prediction."
    words = [word for flag, value in flags.items() if value is not None for word in (f"--{flag}", value)]
    read = [flags[role] for role in ("label", "prediction", "split", "attribute") if flags.get(role) is not None]
    return advice, command("shortcut", name, file, *words, *declared.words(read))
