"""The commands that make the whole book: `build`, `serve` and `init`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, Typer

from shortcut.cli.jobs import TAKES_PARAMETERS, read_jobs
from shortcut.cli.options import Device, DryRun, Folder, Fresh, NoTrain, Only, Overwrite, Scale, Scheduler, option
from shortcut.writing import Outputs

app = Typer()


@app.command(**TAKES_PARAMETERS)
def build(
    context: Context,
    chapter: Only = None,
    out: Annotated[
        Path | None, option("DIR", "Where html/ goes; by default _build, or _build/chapters/CHAPTER.")
    ] = None,
    scale: Scale = None,
    fresh: Fresh = False,
    device: Device = None,
    store: Folder = None,
    no_train: NoTrain = False,
    dry_run: DryRun = False,
    scheduler: Scheduler = None,
    pdf: Annotated[bool, Option("--pdf", help="Write shortcut.pdf too, with the installed Chromium.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Execute the chapters and render the book.

    -p NAME VALUE sets a parameter in every chapter that has it.
    """
    from shortcut.book.execution.dry_run import estimate
    from shortcut.book.site.build import build

    project, only, jobs = read_jobs(context)
    if dry_run:
        with project.inside():
            return estimate(jobs)
    usual = f"_build/chapters/{only.name}" if only else "_build"
    html = (out or project.home / usual).expanduser().resolve() / "html"
    paper = html.with_name("shortcut.pdf")
    if pdf:
        from shortcut.book.site.pdf import printing

        browser = printing.find_chromium()
        outputs = Outputs("build", [paper], overwrite=overwrite)
    build(project, jobs, html, only, overwrite)
    print(f"The book is at {html}/index.html")
    if pdf:
        outputs.write(paper, printing.make_pdf(browser, html, {only.page: ""} if only else project.pages()))
        print(f"The PDF is at {paper}")


@app.command(**TAKES_PARAMETERS)
def serve(
    context: Context,
    chapter: Only = None,
    port: Annotated[
        int, Option(min=0, max=65535, help="By default the book's usual one, if it is free.", metavar="N")
    ] = 0,
    browser: Annotated[bool, Option(help="Open the book in the default browser.")] = True,
    thebe: Annotated[Path | None, option("FILE", "Thebe's archive, where npm cannot fetch it.")] = None,
    scale: Scale = None,
    fresh: Fresh = False,
    device: Device = None,
    store: Folder = None,
) -> None:
    """Build the book, and open it with cells that can be edited and run. Ctrl-C stops it.

    -p NAME VALUE sets a parameter in every chapter that has it.
    """
    from shortcut.checks import require_extra

    project, only, jobs = read_jobs(context)
    require_extra("live", "jupyter_server", "Live cells")
    from shortcut.book.site.live import server

    server.serve(project, jobs, only, thebe, port, browser)


@app.command()
def init(folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Make an editable copy of the book, with its recorded runs. Nothing is overwritten."""
    from shortcut.book.site.copies import copy_book

    copy_book(folder.expanduser())
    print(f"The copy is in {folder}. Run `shortcut build` there.")
