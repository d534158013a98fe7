"""The commands that give verdicts: `run` and `claims`."""

import json
from pathlib import Path
from typing import Any

from typer import Context, Option, Typer

from shortcut.cli.jobs import TAKES_PARAMETERS, find_project, read_jobs
from shortcut.cli.options import AS_JSON, CHAPTER, OVERWRITE, chapters, option, taking, training

app = Typer()


@app.command(**TAKES_PARAMETERS, add_help_option=False)
@taking(chapters, training)
def run(
    context: Context,
    chapter: str | None = CHAPTER,
    out: Path | None = option("FILE", "A .html page, or a notebook; by default in _build/notebooks."),
    overwrite: bool = OVERWRITE,
    show_help: bool = Option(False, "--help", help="Show this, and the chapter's parameters."),
    **shared: Any,
) -> None:
    """Execute one chapter, and save it as a notebook or a page. A changed run is set beside the default.

    -p NAME VALUE sets a parameter, as in: -p ratios "[1, 4, 16]"

    Several values sweep it, into one page and one table: -p learning_rate 0.01,0.1
    """
    from shortcut.book.execution.dry_run import estimate
    from shortcut.book.execution.preflight import describe
    from shortcut.book.site.reruns.default import with_default

    project, source, jobs = read_jobs(context, is_run=True)
    if not source:
        names = ", ".join(job.source.name for job in jobs)
        if not show_help:
            raise ValueError(f"Name a chapter: {names}")
        return print(f"{context.get_help()}\n\nChapters: {names}")
    suffixes = [".html"] if jobs[-1].swept else [".ipynb", ".html"]  # a notebook holds one execution
    if out and out.suffix not in suffixes:
        raise ValueError(f"--out must name an {' or '.join(suffixes)} file, not {out}")
    with project.inside():
        if show_help:
            return print(context.get_help(), *describe(source, jobs[-1].overrides), sep="\n")
        jobs = with_default(jobs)
        if shared["dry_run"]:
            return estimate(jobs)
    from shortcut.book.site.reruns.rerun import rerun

    usual = project.home / f"_build/notebooks/{source.name}{suffixes[0]}"
    rerun(jobs, (out or usual).expanduser(), overwrite or not out)


@app.command()
def claims(chapter: str | None = CHAPTER, as_json: bool = AS_JSON) -> None:
    """List the verdict on every claim.

    Each chapter is taken with the parameters of its last build or run, and executed if need be.
    In place of a chapter, name an executed .ipynb to list the claims in it.
    """
    from shortcut.book import ledger
    from shortcut.book.results import print_claims, read_executed

    is_file = str(chapter).endswith(".ipynb")
    entries = ledger.entries([read_executed(str(chapter))]) if is_file else ledger.latest(find_project(), chapter)
    if as_json:
        return print(json.dumps(entries, indent=1))
    print_claims(entries)
    print(ledger.tally(entries))
    for name, given in {entry["chapter"]: entry["changed"] | entry["unused"] for entry in entries}.items():
        if given and not is_file:
            print(f"{name} was last run with {json.dumps(given)}. `shortcut run {name}` goes back to its defaults.")
