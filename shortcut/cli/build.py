"""The commands that make the whole book: `build`, `serve` and `init`."""

from pathlib import Path
from typing import Any

from typer import Argument, Context, Option, Typer

from shortcut.cli.jobs import TAKES_PARAMETERS, read_jobs
from shortcut.cli.options import CHAPTER, OVERWRITE, chapters, option, taking, training
from shortcut.writing import Outputs

app = Typer()


@app.command(**TAKES_PARAMETERS)
@taking(chapters, training)
def build(
    context: Context,
    chapter: str | None = CHAPTER,
    out: Path | None = option("DIR", "Where html/ goes; by default _build, or _build/chapters/CHAPTER."),
    pdf: bool = Option(False, "--pdf", help="Write shortcut.pdf too, with the installed Chromium."),
    overwrite: bool = OVERWRITE,
    **shared: Any,
) -> None:
    """Execute the chapters and render the book.

    -p NAME VALUE sets a parameter in every chapter that has it.
    """
    from shortcut.book.execution.dry_run import estimate
    from shortcut.book.site.build import build

    project, only, jobs = read_jobs(context)
    if shared["dry_run"]:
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
@taking(chapters)
def serve(
    context: Context,
    chapter: str | None = CHAPTER,
    port: int = Option(0, min=0, max=65535, help="By default the book's usual one, if it is free.", metavar="N"),
    browser: bool = Option(True, help="Open the book in the default browser."),
    thebe: Path | None = option("FILE", "Thebe's archive, where npm cannot fetch it."),
    **shared: Any,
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
def init(folder: Path = Argument(metavar="DIR")) -> None:
    """Make an editable copy of the book, with its recorded runs. Nothing is overwritten."""
    from shortcut.book.site.copies import copy_book

    copy_book(folder.expanduser())
    print(f"The copy is in {folder}. Run `shortcut build` there.")
