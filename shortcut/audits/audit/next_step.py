"""What to do after an audit."""

from pathlib import Path
from typing import Any

from shortcut.audits.audit.rows import Rows
from shortcut.audits.audit.verdict import Verdict
from shortcut.audits.inputs.declarations import several
from shortcut.audits.report.blocks import NextStep
from shortcut.audits.report.text import command

ALARMS = ("over-reliant", "more available", "uses", "uneven")  # worst first
STAND_INS = {
    "TABLE": "the table, saved as a file",
    "EMBEDDINGS": "a .npy file of the model's last-layer inputs, with the table's rows in order",
    "SPLIT": "a column that marks the train and test rows",
}


def next_step(verdicts: dict[str, Verdict], rows: Rows) -> NextStep:
    """Suggest a repair after an alarm, and a search for other shortcuts only once every attribute is cleared."""
    options = rows.options
    unsettled: dict[str, list[str]] = {}
    for name, verdict in verdicts.items():
        if verdict.advice:
            unsettled.setdefault(verdict.advice, []).append(name)
    advice = [f"Not cleared: {', '.join(map(repr, names))}. {remedy}" for remedy, names in unsettled.items()]
    alarming = [name for name, verdict in verdicts.items() if verdict.finding in ALARMS and not verdict.advice]
    file = _file(options.table, "TABLE")
    flags = {name: getattr(options, name) for name in ("label", "cluster", "sheet", "encoding")}
    flags.update(embeddings=_file(options.embeddings, "EMBEDDINGS"), prediction=options.prediction[-1:])
    columns = [options.label, options.cluster, *flags["prediction"]]
    if alarming:
        tool = "repair"
        worst = min(alarming, key=lambda name: ALARMS.index(verdicts[name].finding))
        advice.insert(0, f"Refit the model's last layer with the groups of {worst!r} in balance.")
        columns += [worst, options.split]
        flags.update(
            attribute=worst,
            split=options.split or "SPLIT",
            train_value=options.train_value,
            test_value=several(options.test_value)[-1:],
            out=f"{Path(file).stem}-again.csv" if Path(file).stem.startswith("repaired") else "repaired.csv",
        )
    elif advice:
        return NextStep(" ".join(advice))
    else:
        tool = "discover"
        advice = ["An audit sees only the attributes that it is given. Look for shortcuts among the rest."]
        flags["out"] = "discovery.html"
    advice += [f"For {word}, put {what}." for word, what in STAND_INS.items() if word in (file, *flags.values())]
    if options.score and not options.prediction:
        advice.append("It cannot judge your own model without a column of its predicted classes, as --prediction.")
    return NextStep(" ".join(advice), command(tool, file, *rows.declared.words(columns), **flags))


def _file(given: Any, stand_in: str) -> Path | str:
    return Path(given) if isinstance(given, str | Path) else stand_in
