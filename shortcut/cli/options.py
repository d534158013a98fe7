"""Options and output that several commands share."""

import inspect
import io
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from typer import Argument, Option
from typer.core import TyperCommand, TyperGroup


def option(metavar: str, text: str, default: Any = None) -> Any:
    """Make an option that takes a value. With `...` for its default, it is required."""
    return Option(default, help=text, metavar=metavar, show_default=False)


DEVICE = option("D", "auto (the default), cpu, cuda (every GPU), cuda:N or mps.")
CHAPTER = Argument(None, help="Only this chapter, such as availability.")
AS_JSON = Option(False, "--json", help="Print JSON alone.")
OVERWRITE = Option(False, "--overwrite", help="Replace a file that is not this command's own output.")
FILE = Argument(help="A table with a row for each example, or a folder for each class of images.")
LABEL = option("COL", "The true classes.")
TRAIN_VALUE = option("VALUE", "What marks the training rows, if not `train`.")
TEST_VALUE = option("VALUE", "What marks the judged rows, if not `test`.")
PREDICTION = option("COL", "Your model's predicted classes.")
SEED = Option(0, help="Chooses the held-out rows.", min=0, max=2**32, metavar="N")
BINS = option("COL=BINS", "Bin a number: age=4 equal bins, or at age=30,50.")
DECIMAL = option("MARK", "A point or a comma, if 1,234 is ambiguous.")


def chapters(
    *,
    scale: str | None = option("S", "quick, standard (the default) or paper."),
    fresh: bool = Option(False, "--fresh", help="Ignore the recorded runs."),
    device: str | None = DEVICE,
    store: str | None = option("DIR", "Folder for new runs; by default .shortcut/runs."),
) -> None:
    """The options that stand for parameters of every chapter."""


def training(
    *,
    no_train: bool = Option(False, "--no-train", help="Train nothing. If runs are missing, list them and stop."),
    dry_run: bool = Option(False, "--dry-run", help="Say how many runs are missing and how long they would take."),
    scheduler: str | None = option("ADDRESS", "Train on the Dask cluster at this address."),
) -> None:
    """The options by which `build` and `run` say whether to train, and where."""


def table(
    *,
    split: str | None = option("COL", "Marks the train, test and any validation rows."),
    cluster: str | None = option("COL", "Patients or scenes, whose rows are not independent."),
    embeddings: Path | None = option(
        "FILE", ".npy, .npz, a table, or a column of vectors. Rows are joined on ids, or by order."
    ),
    images: str | None = option("COL", "Each row's image file. By default these are embedded."),
    text: str | None = option("COL", "Each row's text."),
    backbone: str | None = option("NAME", "A hub name or a folder; by default ResNet-50 or MiniLM."),
    image_folder: Path | None = option("DIR", "Where the images are; by default the table's folder."),
    device: str | None = DEVICE,
    missing: list[str] | None = option("[COL=]VALUE", "A value that means none, such as -1."),
    not_missing: list[str] | None = option("[COL=]VALUE", "A real value, such as NA."),
    mapping: list[str] | None = Option(None, "--map", metavar="[COL:]OLD=NEW", help="Read OLD as NEW."),
    sheet: str | None = option("NAME", "The workbook's sheet, if several have the columns."),
    encoding: str | None = option("NAME", "That of text files that are not Unicode, such as cp1250."),
) -> None:
    """The options by which `audit`, `discover` and `repair` all read a table."""


def taking(*groups: Any) -> Any:
    """Show Typer the options of some functions in place of a command's last parameter, `**shared`, which gets them."""

    def decorate(command: Any) -> Any:
        *parameters, _ = inspect.signature(command).parameters.values()
        for group in groups:
            parameters += inspect.signature(group).parameters.values()
        command.__signature__ = inspect.Signature(parameters)
        return command

    return decorate


class SeveralAttributes(TyperCommand):
    """Reads `--attribute a b` as `--attribute a --attribute b`, for which Typer has no setting."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words: list[str] = []
        for word in args:
            listing = words[-2:-1] == ["--attribute"] or "".join(words[-1:]).startswith("--attribute=")
            is_the_file = args[0].startswith("-") and Path(word).suffix and Path(word).exists()
            words += ["--attribute", word] if listing and not word.startswith("-") and not is_the_file else [word]
        return super().parse_args(ctx, words)


class Commands(TyperGroup):
    """Refuses an option that takes one value and is given twice. Typer would keep the last in silence."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, words = super().resolve_command(ctx, args)
        if command:
            context = command.context_class(command, resilient_parsing=True, **command.context_settings)
            *_, given = command.make_parser(context).parse_args(list(words))
            for parameter in given:
                if given.count(parameter) > 1 and not parameter.multiple and not getattr(parameter, "is_flag", False):
                    raise ValueError(f"{parameter.opts[0]} takes one value, and is given more than once")
        return name, command, words


def show_report(report: Any, as_json: bool, saved: Iterable[Path | None]) -> None:
    """Print a report on a user's data, and then name the files that were written."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may lack the letters of a name
    print(report.to_json() if as_json else report)
    for path in filter(None, saved):
        print(f"Saved {path}", file=sys.stderr)
