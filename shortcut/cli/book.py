"""Commands that execute chapters."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from shortcut.cli.options import (
    LEFTOVERS,
    AsJson,
    Device,
    DryRun,
    Folder,
    Fresh,
    NoTrain,
    Only,
    Scale,
    Scheduler,
    find_project,
    read_chapter,
    read_overrides,
    with_scheduler,
)

app = typer.Typer()


def _print_rows(rows: list[tuple[str, ...]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def _print_claims(entries: list[dict[str, Any]]) -> None:
    from shortcut.book.wording import verdict_words

    _print_rows([(entry["chapter"], entry["id"], entry["source"], verdict_words(entry)) for entry in entries])


@app.command(context_settings=LEFTOVERS, options_metavar="[OPTIONS] [-p NAME VALUE]...")
def build(
    context: typer.Context,
    chapter: Only = None,
    out: Annotated[
        Path | None, Option(help="Where html/ goes; by default _build, or _build/chapters/CHAPTER.", metavar="DIR")
    ] = None,
    scale: Scale = None,
    fresh: Fresh = False,
    device: Device = None,
    store: Folder = None,
    no_train: NoTrain = False,
    dry_run: DryRun = False,
    scheduler: Scheduler = None,
    pdf: Annotated[bool, Option("--pdf", help="Write shortcut.pdf too, with the installed Chromium.")] = False,
) -> None:
    """Execute the chapters and render the book.

    -p NAME VALUE sets a parameter in every chapter that has it.
    """
    project = find_project()
    only = read_chapter(context, chapter, project)
    overrides = read_overrides(context, no_train, scale=scale, fresh=fresh, device=device, store=store)
    from shortcut.book.site import printing

    browser = printing.find_chromium() if pdf else None
    project = with_scheduler(project, scheduler)
    from shortcut.book.site import batch
    from shortcut.book.site.build import build

    if dry_run:
        jobs = batch.assign(project, [only] if only else project.chapters(), overrides)
        print(*batch.dry_run(project, jobs), sep="\n")
        return
    out = (out or project.home / (f"_build/chapters/{only.name}" if only else "_build")).resolve()
    print(f"The book is at {build(project, overrides, out, only)}")
    if browser:
        pages, captions = ([only.page], {}) if only else (project.pages(), project.captions())
        printing.write_pdf(browser, out / "html", pages, out / "shortcut.pdf", captions)
        print(f"The PDF is at {out / 'shortcut.pdf'}")


@app.command(context_settings=LEFTOVERS, options_metavar="[OPTIONS] [-p NAME VALUE]...")
def serve(
    context: typer.Context,
    chapter: Only = None,
    port: Annotated[int, Option(min=0, max=65535, help="By default any free one.", metavar="N")] = 0,
    browser: Annotated[bool, Option(help="Open the book in the default browser.")] = True,
    thebe: Annotated[Path | None, Option(help="Thebe's archive, where npm cannot fetch it.", metavar="FILE")] = None,
    scale: Scale = None,
    fresh: Fresh = False,
    device: Device = None,
    store: Folder = None,
) -> None:
    """Build the book, and open it with cells that can be edited and run. Ctrl-C stops it.

    -p NAME VALUE sets a parameter in every chapter that has it.
    """
    project = find_project()
    only = read_chapter(context, chapter, project)
    overrides = read_overrides(context, no_train=False, scale=scale, fresh=fresh, device=device, store=store)
    from shortcut.checks import require_extra

    require_extra("live", "jupyter_server", "Live cells")
    from shortcut.book.site.live import server
    from shortcut.book.site.live.thebe import fetch_thebe

    server.serve(project, overrides, fetch_thebe(thebe), port, browser, only)


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Make an editable copy of the book, with its recorded runs. Nothing is overwritten."""
    from shortcut.book.site.copies import copy_book

    copy_book(folder.expanduser())
    print(f"The copy is in {folder}. Run `shortcut build` there.")


@app.command(context_settings=LEFTOVERS, options_metavar="[OPTIONS] [-p NAME VALUE]...", add_help_option=False)
def run(
    context: typer.Context,
    chapter: Annotated[str | None, typer.Argument(help="A notebook's name, such as availability.")] = None,
    out: Annotated[
        Path | None,
        Option(help="A .html page, or a notebook; by default _build/notebooks/CHAPTER.ipynb.", metavar="FILE"),
    ] = None,
    scale: Scale = None,
    fresh: Fresh = False,
    device: Device = None,
    store: Folder = None,
    no_train: NoTrain = False,
    dry_run: DryRun = False,
    scheduler: Scheduler = None,
    show_help: Annotated[bool, Option("--help", help="Show this, and the chapter's parameters.")] = False,
) -> None:
    """Execute one chapter, and save it as a notebook or a page. A changed run is set beside the default.

    -p NAME VALUE sets a parameter, as in: -p ratios "[1, 4, 16]"
    """
    project = find_project()
    source = read_chapter(context, chapter, project, needed=True)
    overrides = read_overrides(context, no_train, scale=scale, fresh=fresh, device=device, store=store)
    if source is None:
        names = ", ".join(source.name for source in project.chapters())
        if not show_help:
            raise ValueError(f"Name a chapter: {names}")
        print(f"{context.get_help()}\n\nChapters: {names}")
        return
    from shortcut.book.execution import preflight
    from shortcut.book.site import batch, rerun

    jobs = batch.assign(project, [source], overrides)
    if show_help:
        with project.inside():
            print(context.get_help(), f"\nParameters of {source.name}:", *preflight.describe(*jobs[-1]), sep="\n")
        return
    out = out or project.home / "_build" / "notebooks" / f"{source.name}.ipynb"
    if out.suffix not in (".ipynb", ".html") or out.is_dir():
        raise ValueError(f"--out must name an .ipynb or .html file, not {out}")
    project = with_scheduler(project, scheduler)
    if dry_run:
        print(*batch.dry_run(project, jobs), sep="\n")
        return
    done = rerun.rerun(project, jobs, out)
    _print_claims(done.claims)
    if done.comparison:
        print(f"\n{done.comparison.title}")
        _print_rows(done.comparison.lines())
        print()
    print(*done.places, sep="\n")


@app.command()
def claims(
    chapter: Annotated[str | None, typer.Argument(help="Only this chapter's.")] = None, as_json: AsJson = False
) -> None:
    """List the verdict on every claim.

    Each chapter is taken with the parameters of its last build or run, and executed if need be.
    """
    from shortcut.book import ledger

    entries = ledger.latest(find_project(), chapter)
    if as_json:
        print(json.dumps(entries, indent=1))
    else:
        _print_claims(entries)
        print(ledger.tally(entries))
        for name, changed in {e["chapter"]: given for e in entries if (given := e["changed"] | e["unused"])}.items():
            print(f"{name} was last run with {json.dumps(changed)}. `shortcut run {name}` goes back to its defaults.")
