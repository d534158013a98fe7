"""The commands that find a shortcut that nobody labelled, and repair it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from shortcut.cli.options import (
    AsJson,
    Bins,
    Decimal,
    Embeddings,
    Encoding,
    Label,
    Maps,
    Missing,
    NotMissing,
    Sheet,
    option,
    print_report,
)

if TYPE_CHECKING:
    import pandas as pd

    from shortcut.audits.discovery.examples import Examples
    from shortcut.audits.inputs.declarations import Declared

app = typer.Typer()

File = Annotated[Path, Argument(help="A table with a row for each example.")]
Images = Annotated[str | None, option("COL", "Each row's JPEG or PNG. With no --embeddings, these are embedded.")]
ImageFolder = Annotated[Path | None, option("DIR", "Where the images are; by default the table's folder.")]
Backbone = Annotated[str | None, option("NAME", "A hub name or a folder; by default microsoft/resnet-50.")]
Seed = Annotated[int, Option(help="Chooses the held-out rows.", min=0, max=2**32, metavar="N")]


@app.command()
def discover(
    file: File,
    label: Label,
    embeddings: Embeddings = None,
    images: Images = None,
    backbone: Backbone = None,
    image_folder: ImageFolder = None,
    text: Annotated[str | None, option("COL", "Each row's text, for the page to show.")] = None,
    prediction: Annotated[str | None, option("COL", "Your model's predicted classes.")] = None,
    missing: Missing = None,
    not_missing: NotMissing = None,
    mapping: Maps = None,
    seed: Seed = 0,
    sheet: Sheet = None,
    encoding: Encoding = None,
    out: Annotated[Path | None, option("FILE", "Also save the report: .html, .json, or .csv for the scores.")] = None,
    as_json: AsJson = False,
) -> None:
    """Rank the candidate shortcuts in your embeddings or images, from class labels alone."""
    from shortcut.audits.audit.report import check_destination
    from shortcut.audits.discovery import report
    from shortcut.audits.discovery.discover import discover_in
    from shortcut.audits.inputs.declarations import Declared
    from shortcut.audits.report.pages import command

    source = Source(file, label, embeddings, images, backbone, image_folder, sheet, encoding)
    if out:
        check_destination(out := out.expanduser(), source.files)
    rules = {"missing": missing, "not_missing": not_missing, "mapping": mapping}
    declared = Declared.of(rules, list(filter(None, [label, prediction])), [])
    table, examples = source.read(declared, text, prediction)
    metadata = table.drop(columns=[name for name in (label, images, text, prediction) if name])
    if source.holds_embeddings:
        metadata = metadata.loc[:, metadata.columns.isin(examples.matrix.ignored)]
    found = discover_in(examples, examples.label.codes >= 0, table[prediction] if prediction else None, metadata, seed)
    found.notes.extend(declared.unmatched())
    if found.table.empty:
        advice = "If you suspect a column, put it in place of ATTRIBUTE and audit it."
        words = ["audit", file, "--label", label, "--attribute", "ATTRIBUTE", *_flags(prediction=prediction)]
    else:
        advice = "If the first candidate is a shortcut, refit without it. SPLIT is your column of train, val and test."
        words = ["repair", *source.words, "--split", "SPLIT", *_flags(prediction=prediction), "--out", "repaired.csv"]
    next_step = advice, command("shortcut", *words, *declared.words([label, prediction]))
    if out:
        texts, paths = (table[name] if name else None for name in (text, images))
        report.save(found, out, report.Shown(texts, paths, source.folder, str(source), next_step))
    print_report(report.as_json(found) if as_json else str(found), None if as_json else next_step, [out] if out else [])


@app.command()
def repair(
    file: File,
    label: Label,
    split: Annotated[str, option("COL", "Marks train, test and perhaps validation rows. No test row is fitted.")],
    out: Annotated[Path, option("FILE", "A .csv of your table with the new scores. The weights go beside it.")],
    embeddings: Embeddings = None,
    attribute: Annotated[str | None, option("COL", "Balance by this; by default, by discovered groups.")] = None,
    candidate: Annotated[int | None, option("N", "Which discovered candidate; by default the first.")] = None,
    prediction: Annotated[str | None, option("COL", "Your model's classes; by default a plain refit's.")] = None,
    train_value: Annotated[str | None, option("VALUE", "What marks the training rows, if not `train`.")] = None,
    val_value: Annotated[str | None, option("VALUE", "What marks the validation rows, if not `val`.")] = None,
    test_value: Annotated[str | None, option("VALUE", "What marks the judged rows, if not `test`.")] = None,
    images: Images = None,
    backbone: Backbone = None,
    image_folder: ImageFolder = None,
    missing: Missing = None,
    not_missing: NotMissing = None,
    mapping: Maps = None,
    bins: Bins = None,
    decimal: Decimal = None,
    seed: Seed = 0,
    sheet: Sheet = None,
    encoding: Encoding = None,
    report: Annotated[Path | None, option("FILE", "Also save the report, as .html or .json.")] = None,
    as_json: AsJson = False,
) -> None:
    """Refit the last layer with the groups balanced, and compare before with after."""
    import numpy as np

    from shortcut.audits.audit.report import check_destination
    from shortcut.audits.inputs.declarations import Declared
    from shortcut.audits.repair import repair as repairing
    from shortcut.audits.repair.last_layer import decide
    from shortcut.audits.repair.report import Outcome, new_columns, weights_file
    from shortcut.audits.report.pages import command
    from shortcut.data.cells import as_csv
    from shortcut.data.splits import read_splits
    from shortcut.writing import write_atomically

    source = Source(file, label, embeddings, images, backbone, image_folder, sheet, encoding)
    out, report = out.expanduser(), report and report.expanduser()
    if out.suffix.lower() != ".csv" or (report and report.suffix.lower() not in (".html", ".htm", ".json")):
        raise ValueError("--out must end in .csv, and --report in .html or .json")
    if attribute and candidate is not None:
        raise ValueError("Balance by --attribute or by --candidate, not by both")
    for path in filter(None, (out, report)):
        check_destination(path, source.files)
    rules = {"missing": missing, "not_missing": not_missing, "mapping": mapping, "bins": bins, "decimal": decimal}
    named = list(filter(None, [label, split, attribute, prediction]))
    declared = Declared.of(rules, named, [attribute] if attribute else [])
    table, examples = source.read(declared, split, attribute, prediction)
    parts, preface = declared.recoded(table[split])[0], list[str]()
    splits = read_splits(parts, preface, {"train": train_value, "val": val_value, "test": test_value})
    preface.append(f"The rows are split by {split!r}.")
    before = examples.correct(table[prediction], splits.test, preface) if prediction else None
    by = table[attribute] if attribute else repairing.discover_in_training(examples, splits.train, seed)
    repaired = repairing.repair(examples, splits, by, seed, candidate)
    columns = new_columns(repaired)
    if before is None:
        plain = decide(repairing.plain_layer(examples, splits.train, seed).logits(examples.matrix))
        before, prediction = 1.0 * (plain == examples.label.codes), "plain_prediction"
        columns.insert(0, prediction, np.where(examples.finite, np.array(examples.label.names, object)[plain], None))
        preface.append("With no --prediction, the model before is a plain last layer, fitted on the training rows.")
    else:
        preface.append(f"The model before is that of the column {prediction!r}.")
        if prediction in columns:  # a second repair would write over it
            columns.insert(0, "previous_prediction", table[prediction].to_numpy())
            prediction = "previous_prediction"
    outcome = Outcome(repaired, before, splits.test, preface + declared.unmatched())
    words = ["--label", label, "--attribute", attribute or "candidate_disagrees", "--split", split]
    for part, rows in (("train", splits.train), ("test", splits.test)):
        words += [f"--{part}-value", str(parts[rows].iloc[0])]
    words += ["--prediction", str(prediction), "--prediction", "repaired_prediction", *declared.words(named)]
    next_step = "Audit both models, by this attribute or by any other.", command("shortcut", "audit", out, *words)
    if source.holds_embeddings:
        table = table.loc[:, table.columns.isin([*examples.matrix.ignored, label, split, attribute, prediction])]
    table = table.drop(columns=columns.columns, errors="ignore").reset_index(drop=True).join(columns)
    files = {out: as_csv(table), out.with_suffix(".weights.npz"): weights_file(repaired)}
    if report:
        is_json = report.suffix.lower() == ".json"
        files[report] = (outcome.to_json() if is_json else outcome.to_html(str(source), next_step)).encode()
    printed = outcome.to_json() if as_json else str(outcome)
    for path, content in files.items():
        write_atomically(path, content)
    print_report(printed, None if as_json else next_step, list(files))


class Source:
    """A user's table, and the embeddings or images of its rows."""

    def __init__(
        self,
        file: Path,
        label: str,
        embeddings: Path | None,
        images: str | None,
        backbone: str | None,
        image_folder: Path | None,
        sheet: str | None,
        encoding: str | None,
    ) -> None:
        if not embeddings and not images:
            raise ValueError("Give --embeddings FILE, or --images COL to have them made")
        if embeddings and backbone:
            raise ValueError("Give --embeddings or --backbone, not both")
        if image_folder and not images:
            raise ValueError("--image-folder means nothing without --images")
        self.file, self.embeddings = file.expanduser(), embeddings and embeddings.expanduser()
        self.label, self.images, self.backbone, self.sheet, self.encoding = label, images, backbone, sheet, encoding
        self.folder = image_folder.expanduser() if image_folder else self.file.parent
        self.files = [path for path in (self.file, self.embeddings) if path]
        self.holds_embeddings = bool(self.embeddings and self.embeddings.resolve() == self.file.resolve())
        inputs = {"embeddings": embeddings, "images": images, "backbone": backbone, "image_folder": image_folder}
        self.words = [file, *_flags(label=label, **inputs, sheet=sheet, encoding=encoding)]

    def __str__(self) -> str:
        made = f"the images in the column {self.images!r}, by {self.backbone or 'ResNet-50'}"
        origin = self.embeddings.name if self.embeddings else made
        return f"The table is {self.file.name}, and the embeddings are from {origin}."

    def read(self, declared: Declared, *columns: str | None) -> tuple[pd.DataFrame, Examples]:
        """The whole table, which must have these columns too, and its examples."""
        from shortcut.audits.discovery.examples import features_of_images, read_examples, values_of
        from shortcut.audits.inputs.categories import columns_of
        from shortcut.audits.inputs.matrices import as_matrix

        names = [self.label, *filter(None, [self.images, *columns])]
        if len(set(names)) < len(names):
            raise ValueError("Each option needs a column of its own, and one is given twice")
        table = columns_of(self.file, names, self.sheet, encoding=self.encoding, rest=True)
        codes = values_of(table[self.label], "label", declared, []).codes
        if self.embeddings:
            others = names if self.holds_embeddings else list(table.columns)
            values: Any = as_matrix(self.embeddings, others, self.encoding, label=codes)
        else:
            values = features_of_images(self.folder, table[self.images], self.backbone)
        return table, read_examples(values, table[self.label], declared)


def _flags(**options: object) -> list[object]:
    return [word for name, value in options.items() if value for word in (f"--{name.replace('_', '-')}", value)]
