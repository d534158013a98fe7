"""`shortcut run`: one chapter, saved as a notebook or as a page. A different result from before is kept."""

import itertools
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

import nbformat

from shortcut.book import ledger
from shortcut.book.execution import batch
from shortcut.book.execution.jobs import Job
from shortcut.book.site import terminal
from shortcut.book.site.build import render
from shortcut.book.site.comparison import Comparison, default_of
from shortcut.book.site.pages.layout import Edition
from shortcut.writing import Outputs

# The page is moved out of its book, which stays beside it. `base` would send links within the page there too.
HEAD = """<head><base href="%s"><script>
document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (link) { event.preventDefault(); location.hash = link.getAttribute("href"); }
});
</script><style>
@media (max-width: 576px) {
  .comparison tr { display: grid; grid-template-columns: 1fr 1fr; }
  .comparison tr > :first-child { grid-column: 1 / 3; }
}
</style>"""
NEVER_LOADED = shutil.ignore_patterns("*.map", "*.ttf", "tex-svg*", "tex-mml*", "tex-chtml-full*", "mml-*", "locales")


def rerun(jobs: list[Job], out: Path, overwrite: bool) -> None:
    """Execute the last job, which the others serve, print its verdicts, and save it at `out`.

    `overwrite` allows what is there to be a user's file. It is then kept as an earlier result would be.
    """
    *others, job = jobs
    _, table, files = _paths(out)
    is_page = out.suffix == ".html"
    outputs = Outputs("run", [out, table], overwrite=overwrite)
    if is_page and files.exists() and not out.exists() and not overwrite:
        raise ValueError(f"{files} exists, and is no page's folder. Choose another --out, or give --overwrite.")

    default, same_grids = default_of(job) or (None, False)
    if default:
        others = [default]
    *before, notebook = batch.run([*others, replace(job, anew=True)])
    edition = Edition([job], [notebook])
    claims = ledger.entries([notebook])
    terminal.print_claims(claims)
    if default and before[0] and claims:
        comparison = Comparison(ledger.entries(before), claims, same_grids)
        edition.pages[job.source.page].cells.insert(2, nbformat.v4.new_markdown_cell(comparison.markdown()))
        print(f"\n{comparison.title}")
        terminal.print_rows(comparison.lines())
        print()

    with tempfile.TemporaryDirectory() as folder:
        if is_page:
            book = render(job.project, edition, Path(folder), job.source)
            content = (book / f"{job.source.page}.html").read_bytes().replace(b"<head>", _head(files), 1)
        else:
            content = nbformat.writes(notebook).encode()
        rows = edition.files.get(f"tables/{job.source.name}.csv")
        if _differs(out, content) or _differs(table, rows):
            _set_aside(out)
        outputs.write(out, content)
        if is_page:
            shutil.copytree(book, files, ignore=NEVER_LOADED, dirs_exist_ok=True)
            print(f"The page is at {out}, and needs the folder {files.name} beside it")
        else:
            print(f"The notebook is at {out}")
    if rows:
        outputs.write(table, rows)
        print(f"Its table is at {table}")
    ledger.remember(jobs)


def _paths(out: Path) -> list[Path]:
    """A result, its table, and the folder that it needs if it is a page."""
    return [out, out.with_suffix(".table.csv"), out.with_name(f"{out.stem}_files")]


def _head(files: Path) -> bytes:
    return (HEAD % f"{quote(files.name)}/notebooks/").encode()


def _differs(path: Path, content: bytes | None) -> bool:
    return path.exists() and path.read_bytes() != content


def _set_aside(out: Path) -> None:
    """Give an earlier result the first free number, as in `page.1.html`, together with its table and its folder."""
    old = _paths(out)
    numbered = (_paths(out.with_suffix(f".{number}{out.suffix}")) for number in itertools.count(1))
    new = next(paths for paths in numbered if not any(map(Path.exists, paths)))
    for path, kept in zip(old if out.suffix == ".html" else old[:2], new, strict=False):
        if path.exists():
            print(f"What was at {path} is kept as {path.rename(kept)}")
    page, _, files = new
    if page.exists() and files.exists():
        page.write_bytes(page.read_bytes().replace(_head(old[2]), _head(files), 1))
