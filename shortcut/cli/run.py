"""The commands that give verdicts: `run` and `claims`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Context, Option, Typer

from shortcut.cli.jobs import TAKES_PARAMETERS, read_jobs
from shortcut.cli.options import (
    AsJson,
    Device,
    DryRun,
    Folder,
    Fresh,
    NoTrain,
    Only,
    Overwrite,
    Scale,
    Scheduler,
    find_project,
    option,
)

app = Typer()


@app.command(**TAKES_PARAMETERS, add_help_option=False)
def run(
    context: Context,
    chapter: Only = None,
    out: Annotated[
        Path | None, option("FILE", "A .html page, or a notebook; by default _build/notebooks/CHAPTER.ipynb.")
    ] = None,
    scale: Scale = None,
    fresh: Fresh = False,
    device: Device = None,
    store: Folder = None,
    no_train: NoTrain = False,
    dry_run: DryRun = False,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    show_help: Annotated[bool, Option("--help", help="Show this, and the chapter's parameters.")] = False,
) -> None:
    """Execute one chapter, and save it as a notebook or a page. A changed run is set beside the default.

    -p NAME VALUE sets a parameter, as in: -p ratios "[1, 4, 16]"
    """
    from shortcut.book.execution.dry_run import estimate
    from shortcut.book.execution.preflight import describe

    project, source, jobs = read_jobs(context, needs_chapter=True)
    if not source:
        names = ", ".join(job.source.name for job in jobs)
        if not show_help:
            raise ValueError(f"Name a chapter: {names}")
        return print(f"{context.get_help()}\n\nChapters: {names}")
    if out and out.suffix not in (".ipynb", ".html"):
        raise ValueError(f"--out must name an .ipynb or .html file, not {out}")
    with project.inside():
        if show_help:
            lines = describe(source, jobs[-1].overrides)
            return print(context.get_help(), f"\nParameters of {source.name}:", *lines, sep="\n")
        if dry_run:
            return estimate(jobs)
    from shortcut.book.site.rerun import rerun

    usual = project.home / f"_build/notebooks/{source.name}.ipynb"
    rerun(jobs, (out or usual).expanduser(), overwrite or not out)


@app.command()
def claims(chapter: Only = None, as_json: AsJson = False) -> None:
    """List the verdict on every claim.

    Each chapter is taken with the parameters of its last build or run, and executed if need be.
    """
    from shortcut.book import ledger
    from shortcut.book.site.terminal import print_claims

    entries = ledger.latest(find_project(), chapter)
    if as_json:
        return print(json.dumps(entries, indent=1))
    print_claims(entries)
    print(ledger.tally(entries))
    for name, given in {entry["chapter"]: entry["changed"] | entry["unused"] for entry in entries}.items():
        if given:
            print(f"{name} was last run with {json.dumps(given)}. `shortcut run {name}` goes back to its defaults.")
