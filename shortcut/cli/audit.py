"""The command that audits a user's own model and data."""

from pathlib import Path
from typing import Any

from typer import Argument, Typer

from shortcut.cli import options
from shortcut.cli.options import option
from shortcut.writing import Outputs

app = Typer()


@app.command(cls=options.SeveralAttributes)
@options.taking(options.table)
def audit(
    file: Path = Argument(help="A CSV, TSV, JSON Lines, Parquet or xlsx table of the examples."),
    label: str = option("COL", "The true classes.", ...),
    attribute: list[str] = option("COL...", "One or more suspect attributes.", ...),
    prediction: list[str] | None = option("COL", "The predicted classes. Twice, to compare models."),
    score: list[str] | None = option("COL", "Logits or probabilities, for two classes."),
    positive: str | None = option("VALUE", "The class that a high score stands for."),
    score_kind: str | None = option("KIND", "logit, probability, percent, log_probability or confidence."),
    threshold: float | None = option("SCORE", "Predict the positive class from this score up."),
    train_value: str | None = options.TRAIN_VALUE,
    test_value: list[str] | None = option("VALUE", "What marks the judged rows, if not `test`."),
    train_counts: Path | None = option("FILE", "In place of --split: label, attributes and `count`."),
    bins: list[str] | None = options.BINS,
    decimal: str | None = options.DECIMAL,
    out: Path | None = option("FILE", "Also save the report, as .html, .json or .csv."),
    overwrite: bool = options.OVERWRITE,
    as_json: bool = options.AS_JSON,
    **shared: Any,
) -> None:
    """Audit your own model and data for shortcuts."""
    given = locals() | shared
    from shortcut.audits.audit.audit import audit
    from shortcut.audits.report.report import check_suffix

    for name in ("file", "attribute", "out", "overwrite", "as_json", "shared"):
        del given[name]
    outputs = Outputs("audit", [out], [file, train_counts, shared["embeddings"]], overwrite)
    check_suffix(out)
    report = audit(file, attributes=attribute, **given)
    if out:
        outputs.write(out, report.content(out))
    options.show_report(report, as_json, [out])
