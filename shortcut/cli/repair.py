"""The command that refits a last layer so that a shortcut no longer pays."""

from functools import partial
from pathlib import Path
from typing import Any

from typer import Typer

from shortcut.cli import options
from shortcut.cli.options import option

app = Typer()


@app.command(cls=options.SeveralAttributes)
@options.taking(options.table)
def repair(
    file: Path = options.FILE,
    out: Path = option("FILE", "A .csv of your table with the new scores. The weights go beside it.", ...),
    label: str | None = options.LABEL,
    attribute: list[str] | None = option("COL...", "Columns that should not matter."),
    candidate: list[int] | None = option("N", "Likewise, what `discover` lists with these options."),
    prediction: str | None = options.PREDICTION,
    train_value: str | None = options.TRAIN_VALUE,
    val_value: str | None = option("VALUE", "What marks the validation rows, if not `val`."),
    test_value: str | None = options.TEST_VALUE,
    bins: list[str] | None = options.BINS,
    decimal: str | None = options.DECIMAL,
    seed: int = options.SEED,
    report: Path | None = option("FILE", "Also save the report, as .html or .json."),
    overwrite: bool = options.OVERWRITE,
    as_json: bool = options.AS_JSON,
    **shared: Any,
) -> None:
    """Refit the last layer without a shortcut, and say what that gains and what it costs."""
    given = locals() | shared
    from shortcut.audits.inputs.quoting import command
    from shortcut.audits.inputs.reading import CONTENT
    from shortcut.audits.repair.repair import Repair, given_splits
    from shortcut.audits.report.report import check_suffix
    from shortcut.cli.source import Source
    from shortcut.writing import Outputs

    check_suffix(out, ".csv")
    check_suffix(report, ".html", ".htm", ".json")
    weights = out.with_suffix(".weights.npz")
    outputs = Outputs("repair", [out, weights, report], [file, shared["embeddings"]], overwrite)
    source = Source(given)
    if not source.has_content:
        raise ValueError("Give --embeddings FILE, or --images COL or --text COL to have them made")
    marks = {"train": train_value, "val": val_value, "test": test_value}
    splits = given_splits(source.options.split and source.recoded(source.options.split), source.notes, marks)
    examples = source.examples(embedded=True)
    searched = examples if source.searches_embeddings else source.examples(embedded=False)
    repaired = Repair(
        examples,
        splits,
        [source.frame[name] for name in attribute or []],
        [number - 1 for number in candidate or []],
        partial(source.search, searched),
        source.column("prediction"),
        seed,
    )
    examples.notes += source.notes + source.declared.unmatched()

    columns = repaired.to_frame()
    renamed = _out_of_the_way(source.table.header, list(columns))
    examples.notes += [f"The column {old!r} is now named {new!r}." for old, new in renamed.items()]
    scores = ["repaired_score"] if prediction else ["plain_score", "repaired_score"]
    repaired.audit_command = command(
        "audit",
        out,
        *source.declared.words(source.names),
        label=source.options.label,
        attribute=[
            renamed.get(name, name) if name in (attribute or []) else name for name in repaired.groups.attributes
        ],
        prediction=[renamed.get(prediction, prediction) if prediction else "plain_prediction", "repaired_prediction"],
        score=scores if len(examples.label.names) == 2 else None,
        cluster="repaired_cluster" if "repaired_cluster" in columns else shared["cluster"],
        split="repaired_split",
        test_value="test",
        **{name: getattr(source.options, name) for name in CONTENT},
        out="audit.html",
    )
    files = {out: source.table.with_columns(columns, renamed), weights: repaired.weights_file()}
    if report:
        files[report] = repaired.content(report)
    for path, content in files.items():
        outputs.write(path, content)
    options.show_report(repaired, as_json, files)


def _out_of_the_way(header: list[str], new: list[str]) -> dict[str, str]:
    """Give a name of its own to each column of a table that is named as a new one is, as an earlier repair's are."""
    renamed = {}
    for name in filter(header.__contains__, new):
        renamed[name] = "previous_" + name.removeprefix("repaired_")
        while renamed[name] in header:
            renamed[name] += "_"
    return renamed
