"""The command that refits a last layer so that a shortcut no longer pays."""

from pathlib import Path
from typing import Annotated

import typer

from shortcut.cli.discover import Backbone, File, ImageFolder, Images, Seed, TestValue
from shortcut.cli.options import (
    AsJson,
    Bins,
    Cluster,
    Decimal,
    Device,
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

app = typer.Typer()


@app.command()
def repair(
    context: typer.Context,
    file: File,
    label: Label,
    split: Annotated[str, option("COL", "Marks train, test and perhaps validation rows. No test row is fitted.")],
    out: Annotated[Path, option("FILE", "A .csv of your table with the new scores. The weights go beside it.")],
    embeddings: Embeddings = None,
    attribute: Annotated[list[str] | None, option("COL", "Balance by these; by default, by discovered groups.")] = None,
    candidate: Annotated[list[int] | None, option("N", "Which discovered candidates; by default the first.")] = None,
    prediction: Annotated[str | None, option("COL", "Your model's classes; by default a plain refit's.")] = None,
    cluster: Cluster = None,
    train_value: Annotated[str | None, option("VALUE", "What marks the training rows, if not `train`.")] = None,
    val_value: Annotated[str | None, option("VALUE", "What marks the validation rows, if not `val`.")] = None,
    test_value: TestValue = None,
    images: Images = None,
    backbone: Backbone = None,
    image_folder: ImageFolder = None,
    device: Device = None,
    missing: Missing = None,
    not_missing: NotMissing = None,
    mapping: Maps = None,
    bins: Bins = None,
    decimal: Decimal = None,
    seed: Seed = 0,
    sheet: Sheet = None,
    encoding: Encoding = None,
    report: Annotated[Path | None, option("FILE", "Also save the report, as .html or .json.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Refit the last layer with the groups balanced, and say what that gains and what it costs."""
    from shortcut.audits.discovery.discover import discover_in
    from shortcut.audits.discovery.source import Source
    from shortcut.audits.repair.groups import by_attributes, by_candidates
    from shortcut.audits.repair.repair import Repair
    from shortcut.audits.report.text import command
    from shortcut.data.splits import read_splits
    from shortcut.writing import Outputs

    if out.suffix.lower() != ".csv" or (report and report.suffix.lower() not in (".html", ".htm", ".json")):
        raise ValueError("--out must end in .csv, and --report in .html or .json")
    if attribute and candidate:
        raise ValueError("Balance by --attribute or by --candidate, not by both")
    weights = out.with_suffix(".weights.npz")
    outputs = Outputs("repair", [out, weights, report], [file, embeddings], overwrite)
    source = Source(context.params)
    table = source.frame
    notes: list[str] = []
    marks = {"train": train_value, "val": val_value, "test": test_value}
    splits = read_splits(source.declared.recoded(table[split])[0], notes, marks)
    examples = source.examples()
    if attribute:
        groups = by_attributes(examples, [table[name] for name in attribute])
    else:
        groups = by_candidates(discover_in(examples, splits.train, seed), candidate or [], splits)
    repaired = Repair(examples, splits, groups, table.get(prediction), seed)
    examples.notes += notes + source.declared.unmatched()

    columns = repaired.to_frame()
    renamed = _out_of_the_way(source.table.header, list(columns))
    examples.notes += [f"The column {old!r} is now named {new!r}." for old, new in renamed.items()]
    repaired.audit_command = command(
        "audit",
        out,
        *source.declared.words(source.names),
        label=label,
        attribute=attribute or "candidate_disagrees",
        prediction=[renamed.get(prediction, prediction) if prediction else "plain_prediction", "repaired_prediction"],
        cluster=cluster,
        split="repaired_split",
        test_value="test",
    )
    files = {out: source.table.with_columns(columns, renamed), weights: repaired.weights_file()}
    if report:
        files[report] = repaired.content(report)
    for path, content in files.items():
        outputs.write(path, content)
    show_report(repaired, as_json, files)


def _out_of_the_way(header: list[str], new: list[str]) -> dict[str, str]:
    """Give a name of its own to each column of a table that is named as a new one is, as an earlier repair's are."""
    renamed = {}
    for name in filter(header.__contains__, new):
        renamed[name] = "previous_" + name.removeprefix("repaired_")
        while renamed[name] in header:
            renamed[name] += "_"
    return renamed
