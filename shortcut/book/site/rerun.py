"""`shortcut run`: one chapter, saved as a notebook or as a page. What was there before is kept."""

import itertools
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import nbformat

from shortcut.book import ledger
from shortcut.book.project import Project
from shortcut.book.site import batch, pages
from shortcut.book.site.build import render
from shortcut.book.site.comparison import Comparison, default_of
from shortcut.book.site.edition import assemble

# The page is moved out of its book, which stays beside it. `base` sends links within the page there too.
HEAD = """<head><base href="{base}"><script>
document.addEventListener("click", (event) => {{
  const link = event.target.closest('a[href^="#"]');
  if (link) {{ event.preventDefault(); location.hash = link.getAttribute("href"); }}
}});
</script><style>
@media (max-width: 576px) {{
  .comparison tr {{ display: grid; grid-template-columns: 1fr 1fr; }}
  .comparison tr > :first-child {{ grid-column: 1 / 3; }}
}}
</style>"""
NEVER_LOADED = ("*.map", "*.ttf", "tex-svg*", "tex-mml*", "tex-chtml-full*", "mml-*", "locales")


@dataclass(frozen=True)
class Rerun:
    """What there is to report. `places` are sentences on where its files went."""

    claims: list[dict[str, Any]]
    comparison: Comparison | None
    places: list[str]


def rerun(project: Project, jobs: batch.Jobs, out: Path) -> Rerun:
    """Execute the last job, which the others serve, and save it."""
    job = jobs[-1]
    source = job[0]
    if out.suffix == ".html":
        project.check_configuration()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent.resolve(), prefix=".building-") as name:
        default, same_grids = default_of(project, job) or (None, False)
        results = batch.executed(project, [default, job] if default else jobs, anew=job, optional=default)
        executed = [result.notebook for result in results]
        notebook, claims, comparison = executed[-1], ledger.entries(executed[-1:]), None
        if default and executed[0] and claims:
            comparison = Comparison(ledger.entries(executed[:1]), claims, same_grids)
        new = Path(name, "new", out.name)
        new.parent.mkdir()
        if out.suffix == ".html":
            edition = assemble(project, [job], {source.name: notebook})
            if comparison:
                edition.pages[source.page].cells.insert(2, nbformat.v4.new_markdown_cell(comparison.markdown()))
            book = render(project, edition, Path(name), source)
            shutil.copytree(book, _files(new), ignore=shutil.ignore_patterns(*NEVER_LOADED))
            page = (book / f"{source.page}.html").read_text("utf-8")
            new.write_text(page.replace("<head>", HEAD.format(base=_base(out)), 1), "utf-8")
            places = [f"The page is at {out}, and needs the folder {_files(out).name} beside it"]
        else:
            new.write_text(nbformat.writes(notebook), "utf-8")
            places = [f"The notebook is at {out}"]
        if table := pages.lay_out(notebook, source.name).files.get(f"tables/{source.name}.csv"):
            _table(new).write_bytes(table)
            places.append(f"Its table is at {_table(out)}")
        places += _put(new, out, Path(name))
    ledger.remember(project, jobs)
    return Rerun(claims, comparison, places)


def _table(out: Path) -> Path:
    return out.with_suffix(".table.csv")


def _files(out: Path) -> Path:
    return out.with_name(f"{out.stem}_files")


def _base(out: Path) -> str:
    return f"{quote(_files(out).name)}/notebooks/"


def _parts(out: Path) -> list[Path]:
    return [_table(out), _files(out), out] if out.suffix == ".html" else [_table(out), out]


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _put(new: Path, out: Path, scratch: Path) -> list[str]:
    """Move a rerun's files into place. Earlier ones that differ get the first free number, as in `page.1.html`."""
    same_table = _content(_table(out)) in (None, _content(_table(new)))
    is_repeat = _content(out) == _content(new) and same_table
    numbered = (out.with_suffix(f".{number}{out.suffix}") for number in itertools.count(1))
    free = next(path for path in numbered if not any(part.exists() for part in _parts(path)))
    aside, moved = scratch / out.name if is_repeat else free, []
    for old, kept in zip(_parts(out), _parts(aside), strict=True):
        # A notebook and a page of one run share their table.
        if old.exists() and not (old == _table(out) and same_table and not out.exists()):
            moved.append(old.rename(kept))
    if aside in moved and out.suffix == ".html":
        aside.write_bytes(aside.read_bytes().replace(_base(out).encode(), _base(aside).encode(), 1))
    for made, place in zip(_parts(new), _parts(out), strict=True):
        if made.exists():
            made.replace(place)
    return [f"What was there before is kept as {', '.join(map(str, moved[::-1]))}"] if moved and not is_repeat else []
