"""Building the book beside the last one, and swapping it in only once it is whole."""

import contextlib
import hashlib
import io
import json
import os
import re
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from shortcut.book import ledger
from shortcut.book.project import PACKAGE, Project, Source
from shortcut.book.site import batch
from shortcut.book.site.edition import Edition, assemble
from shortcut.book.site.execute import digest, reusable
from shortcut.book.site.kernel import stamp
from shortcut.progress import tell
from shortcut.writing import write_atomically

UNCHANGED = "Nothing has changed since the last build."


def build(project: Project, overrides: Mapping[str, Any], out: Path, only: Source | None = None) -> Path:
    """Write the book, or `only` one chapter, to `out/html`, and return its first page."""
    html = out / "html"
    # Sphinx writes the second of these first, so an interrupted `jupyter-book build` counts too.
    is_book = any((html / name).exists() for name in (".buildinfo", "_sphinx_design_static"))
    if html.exists() and not is_book and (html.is_file() or any(html.iterdir())):
        raise ValueError(f"{html} holds files that are not a built book. Choose another --out.")
    project.check_configuration()
    jobs = batch.assign(project, [only] if only else project.chapters(), overrides)
    out.mkdir(parents=True, exist_ok=True)
    shown = [job for job in jobs if only in (None, job[0])]
    files = [PACKAGE, *(project.root / name for name in ("_config.yml", "_toc.yml", "book", "notebooks"))]
    sources = digest([[(source.name, own) for source, own in shown], bool(only), _stamps(files)])
    stores = {project.store(own.get("store", "")) for _, own in jobs}
    record = project.work / "built" / f"{hashlib.sha256(os.fsencode(html.resolve())).hexdigest()[:20]}.json"
    last = _last_build(record, sources)
    # The chapters' designs take seconds, and import torch. They are skipped if nothing could have changed their runs.
    if (
        last.get("settled")
        and last["stores"] == _stamps(stores)
        and last["notebooks"] == digest([reusable(Path(saved)) for saved in last["saved"]])
    ):
        tell(UNCHANGED)
    else:
        results = batch.executed(project, jobs)
        now = {
            "sources": sources,
            "settled": all(result.settled for result in results),
            "stores": _stamps(stores),
            "notebooks": digest([result.notebook for result in results]),
            "saved": [str(result.saved) for result in results],
        }
        if last.get("notebooks") == now["notebooks"]:
            tell(UNCHANGED)
        else:
            notebooks = {job[0].name: result.notebook for job, result in zip(jobs, results, strict=True)}
            edition = assemble(project, shown, notebooks)
            with tempfile.TemporaryDirectory(dir=out, prefix=".building-") as folder:
                made = render(project, edition, Path(folder), only)
                if html.exists():
                    html.rename(Path(folder, "previous"))
                made.rename(html)
            watched = [html.absolute(), *edition.read]
            last = {"watched": list(map(str, watched)), "stamps": _stamps(watched)}
        write_atomically(record, json.dumps(last | now).encode())
    ledger.remember(project, jobs)
    return html / "index.html"


def render(project: Project, edition: Edition, folder: Path, only: Source | None = None) -> Path:
    """Have Jupyter Book write the pages under `folder`, and return where they are. Any warning is a failure."""
    from jupyter_book.sphinx import build_sphinx

    folder, contents = folder.resolve(), project.root / "_toc.yml"
    if only:
        contents = folder / "_toc.yml"
        contents.write_text(json.dumps({"format": "jb-book", "root": only.page}))
    settings = {"external_toc_path": contents.as_posix(), "latex_individualpages": False, "shortcut_edition": edition}
    complaints = io.StringIO()
    with (
        project.inside(),
        contextlib.redirect_stdout(complaints),
        contextlib.redirect_stderr(complaints),
        warnings.catch_warnings(action="ignore"),  # Python's, from one extension to another
    ):
        result = build_sphinx(
            project.root,
            folder / "html",
            noconfig=True,
            path_config=project.root / "_config.yml",
            confoverrides=settings,
            quiet=True,
            warningiserror=True,
            keep_going=True,
        )
    if isinstance(result, KeyboardInterrupt):
        raise result
    if result:
        raise ValueError("Jupyter Book failed:\n" + re.sub(r"\x1b\[[\d;]*m", "", complaints.getvalue()).strip())
    return folder / "html"


def _stamps(paths: Iterable[Path]) -> dict[str, str]:
    files = [file for path in paths for file in (path.rglob("*") if path.is_dir() else [path])]
    return {str(file): stamp(file) for file in files if file.suffix != ".pyc" and not file.is_dir()}


def _last_build(record: Path, sources: str) -> dict[str, Any]:
    """What it noted; nothing if its sources, the other files that Sphinx read, or its pages have changed since."""
    try:
        last = json.loads(record.read_bytes())
        return last if (last["sources"], last["stamps"]) == (sources, _stamps(map(Path, last["watched"]))) else {}
    except (OSError, ValueError, KeyError, TypeError):
        return {}
