"""The command that audits a user's own model and data."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument
from typer.core import TyperCommand

from shortcut.cli.options import (
    AsJson,
    Bins,
    Cluster,
    Decimal,
    Embeddings,
    Encoding,
    Label,
    Maps,
    Missing,
    NotMissing,
    Overwrite,
    Sheet,
    option,
    show_report,
)
from shortcut.writing import Outputs

app = typer.Typer()


class SeveralAttributes(TyperCommand):
    """Reads `--attribute a b` as `--attribute a --attribute b`, for which Typer has no setting."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words: list[str] = []
        for word in args:
            listing = words[-2:-1] == ["--attribute"] or "".join(words[-1:]).startswith("--attribute=")
            is_the_file = args[0].startswith("-") and Path(word).suffix and Path(word).exists()
            words += ["--attribute", word] if listing and not word.startswith("-") and not is_the_file else [word]
        return super().parse_args(ctx, words)


@app.command(cls=SeveralAttributes)
def audit(
    file: Annotated[Path, Argument(help="A CSV, TSV, JSON Lines, Parquet or xlsx table with a row for each example.")],
    label: Label,
    attribute: Annotated[list[str], option("COL...", "One or more suspect attributes.")],
    prediction: Annotated[list[str] | None, option("COL", "The predicted classes. Twice, to compare models.")] = None,
    score: Annotated[list[str] | None, option("COL", "Logits or probabilities, for two classes.")] = None,
    positive: Annotated[str | None, option("VALUE", "The class that a high score stands for.")] = None,
    score_kind: Annotated[
        str | None, option("KIND", "logit, probability, percent, log_probability or confidence.")
    ] = None,
    threshold: Annotated[float | None, option("SCORE", "Predict the positive class from this score up.")] = None,
    split: Annotated[str | None, option("COL", "Marks the train and test rows. Only test rows are judged.")] = None,
    train_value: Annotated[str | None, option("VALUE", "What marks the training rows, if not `train`.")] = None,
    test_value: Annotated[list[str] | None, option("VALUE", "What marks the judged rows, if not `test`.")] = None,
    train_counts: Annotated[Path | None, option("FILE", "In place of --split: label, attributes and `count`.")] = None,
    cluster: Cluster = None,
    embeddings: Embeddings = None,
    missing: Missing = None,
    not_missing: NotMissing = None,
    mapping: Maps = None,
    bins: Bins = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    out: Annotated[Path | None, option("FILE", "Also save the report, as .html, .json or .csv.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Audit your own model and data for shortcuts."""
    options = dict(locals())
    from shortcut.audits.audit.audit import audit
    from shortcut.audits.report.report import check_suffix

    for name in ("file", "attribute", "out", "overwrite", "as_json"):
        del options[name]
    outputs = Outputs("audit", [out], [file, train_counts, embeddings], overwrite)
    if out:
        check_suffix(out)
    report = audit(file, attributes=attribute, **options)
    if out:
        outputs.write(out, report.content(out))
    show_report(report, as_json, [out])
