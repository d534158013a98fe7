"""The command that finds a shortcut that nobody labelled."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from typer import Option, Typer

from shortcut.cli import options
from shortcut.cli.options import option

if TYPE_CHECKING:
    from shortcut.cli.source import Source

app = Typer()
FEW_VALUES = 10  # of a column that an audit takes as it stands


@app.command()
@options.taking(options.table)
def discover(
    file: Path = options.FILE,
    label: str | None = options.LABEL,
    names: bool = Option(False, "--names", help="Have SigLIP guess words for the images' candidates."),
    prediction: str | None = options.PREDICTION,
    test_value: str | None = options.TEST_VALUE,
    seed: int = options.SEED,
    out: Path | None = option("FILE", "Save the page (.html), figures (.json) or scores (.csv)."),
    save_embeddings: Path | None = option("FILE", "Save the embeddings with their ids, as .parquet."),
    overwrite: bool = options.OVERWRITE,
    as_json: bool = options.AS_JSON,
    **shared: Any,
) -> None:
    """Rank what a model could latch on to in your images, texts, columns or embeddings."""
    given = locals() | shared
    from shortcut.audits.inputs.quoting import repair_files
    from shortcut.audits.repair.groups import first_candidates
    from shortcut.audits.report.blocks import NextStep
    from shortcut.audits.report.report import check_suffix
    from shortcut.cli.source import Source
    from shortcut.progress import tell
    from shortcut.writing import Outputs

    check_suffix(out)
    check_suffix(save_embeddings, ".parquet")
    outputs = Outputs("discover", [out, save_embeddings], [file, shared["embeddings"]], overwrite)
    source = Source(given)
    if save_embeddings and (shared["embeddings"] or not source.has_content):
        raise ValueError("--save-embeddings is for those that are made here, of images or of --text")
    if source.searches_embeddings and not shared["embeddings"]:
        tell(f"Before any network has run: {source.search(source.examples(embedded=False)).verdict}")
    if save_embeddings:
        outputs.write(save_embeddings, _with_ids(source))
    found = source.search(source.examples(source.searches_embeddings), names=names)
    found.notes += source.notes + source.declared.unmatched()

    numbers = [place + 1 for place in first_candidates(found)]
    if found.table.empty:
        step = NextStep("If you suspect something, give it a column, and give that to `shortcut audit`.")
    elif not numbers:
        step = NextStep("No repair can part these from the label. Collect examples in which the two differ.")
    elif source.has_content:
        advice = "If a candidate should not matter, refit the last layer without it. Give --candidate for each."
        step = NextStep(advice, source.repeated("repair", seed=seed or None, candidate=numbers, **repair_files(file)))
    else:
        column = found.table.column[numbers[0] - 1]
        has_few = source.table.read([column])[column].nunique() <= FEW_VALUES
        advice = "Audit a column, with --bins if it is a number. A repair needs --embeddings, --images or --text."
        step = NextStep(advice, source.repeated("audit", attribute=column) if has_few else "")
    found.next_step = step
    if out:
        outputs.write(out, found.content(out))
    options.show_report(found, as_json, [out, save_embeddings])
    if not out and (source.pictures or shared["text"]):
        tell("To see the examples, give --out page.html.")


def _with_ids(source: "Source") -> bytes:
    """Return a Parquet file of each row's ids, its image's name or its text, its label and its `embedding`."""
    from shortcut.audits.inputs.joins import ID_NAME
    from shortcut.data.tables import plain_name

    ids = [name for name in source.table.header if name and ID_NAME.fullmatch(plain_name(name))]
    table = source.table.read([*ids, source.options.images or source.options.text, source.options.label])
    return table.astype("string").assign(embedding=list(source.embeddings)).to_parquet(index=False)
