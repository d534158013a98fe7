"""The command that finds a shortcut that nobody labelled."""

from pathlib import Path
from typing import Annotated

import typer

from shortcut.cli.options import (
    AsJson,
    Cluster,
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

File = Annotated[Path, typer.Argument(help="A table with a row for each example.")]
Images = Annotated[str | None, option("COL", "Each row's image file. With no --embeddings, these are embedded.")]
ImageFolder = Annotated[Path | None, option("DIR", "Where the images are; by default the table's folder.")]
Backbone = Annotated[str | None, option("NAME", "A hub name or a folder; by default microsoft/resnet-50.")]
TestValue = Annotated[str | None, option("VALUE", "What marks the judged rows, if not `test`.")]
Seed = Annotated[int, typer.Option(help="Chooses the held-out rows.", min=0, max=2**32, metavar="N")]


@app.command()
def discover(
    context: typer.Context,
    file: File,
    label: Label,
    embeddings: Embeddings = None,
    images: Images = None,
    backbone: Backbone = None,
    image_folder: ImageFolder = None,
    device: Device = None,
    text: Annotated[str | None, option("COL", "Each row's text, for the page to show.")] = None,
    prediction: Annotated[str | None, option("COL", "Your model's predicted classes.")] = None,
    split: Annotated[str | None, option("COL", "Marks the test rows, on which your model is judged.")] = None,
    test_value: TestValue = None,
    cluster: Cluster = None,
    missing: Missing = None,
    not_missing: NotMissing = None,
    mapping: Maps = None,
    seed: Seed = 0,
    sheet: Sheet = None,
    encoding: Encoding = None,
    out: Annotated[Path | None, option("FILE", "Also save the report: .html, .json, or .csv for the scores.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Rank the candidate shortcuts in your embeddings or images, from class labels alone."""
    from shortcut.audits.discovery.discover import discover_in, judged
    from shortcut.audits.discovery.source import Source
    from shortcut.audits.report.blocks import NextStep
    from shortcut.audits.report.report import check_suffix
    from shortcut.audits.report.text import command
    from shortcut.writing import Outputs

    if out:
        check_suffix(out)
    outputs = Outputs("discover", [out], [file, embeddings], overwrite)
    source = Source(context.params)
    split = split or source.table.split_column()
    table = source.table.read(rest=True)
    examples = source.examples()
    correct = judged(examples, table[prediction], table.get(split), test_value) if prediction else None
    metadata = table.drop(columns=[*source.names, *examples.matrix.names], errors="ignore")
    found = discover_in(examples, True, seed, correct, metadata)
    examples.notes += source.declared.unmatched()
    found.texts = table.get(text)
    found.pictures = source.pictures

    words = [file, *source.declared.words([label, prediction, cluster, split])]
    shared = source.repeat("label", "prediction", "cluster", "test_value", "sheet", "encoding")
    if found.table.empty:
        advice = "If you suspect a column, put it in place of ATTRIBUTE and audit it."
        found.next_step = NextStep(advice, command("audit", *words, **shared, split=split, attribute="ATTRIBUTE"))
    else:
        advice = "If the first candidate is a shortcut, refit without it."
        if not split:
            split = "SPLIT"
            advice += " For SPLIT, put a column that marks the train, val and test rows."
        shared |= source.repeat("embeddings", "images", "backbone", "image_folder", "device")
        found.next_step = NextStep(advice, command("repair", *words, **shared, split=split, out="repaired.csv"))
    if out:
        outputs.write(out, found.content(out))
    show_report(found, as_json, [out])
