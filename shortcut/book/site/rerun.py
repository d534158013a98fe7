"""`shortcut run`: one chapter, saved as a notebook or as a page. A different result from before is kept."""

import itertools
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import nbformat

from shortcut.book import ledger
from shortcut.book.execution import batch
from shortcut.book.execution.jobs import Job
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


def rerun(jobs: list[Job], out: Path, overwrite: bool) -> tuple[list[Any], Comparison | None, list[str]]:
    """Execute the last job, which the others serve, and save it at `out`.

    Returns:
        Its claims, their comparison with the default's if there is one, and sentences on where its files are.
    """
    *others, job = jobs
    _, table, files = _paths(out)
    is_page = out.suffix == ".html"
    outputs = Outputs("run", [out, table], overwrite=overwrite)
    if is_page:
        job.project.check_configuration()
        if files.exists() and not out.exists() and not overwrite:
            raise ValueError(f"{files} exists, and is no page's folder. Choose another --out, or give --overwrite.")
    default, same_grids = default_of(job) or (None, False)
    if default:
        others = [default]
    *before, notebook = batch.run([*others, replace(job, anew=True)])
    claims = ledger.entries([notebook])
    comparison = Comparison(ledger.entries(before), claims, same_grids) if default and before[0] and claims else None
    edition = Edition([job], [notebook])
    contents = {out: nbformat.writes(notebook).encode()}
    places = [f"The notebook is at {out}"]
    with tempfile.TemporaryDirectory() as folder:
        if is_page:
            if comparison:
                edition.pages[job.source.page].cells.insert(2, nbformat.v4.new_markdown_cell(comparison.markdown()))
            book = render(job.project, edition, Path(folder), job.source)
            contents[out] = (book / f"{job.source.page}.html").read_bytes().replace(b"<head>", _head(files), 1)
            places = [f"The page is at {out}, and needs the folder {files.name} beside it"]
        if rows := edition.files.get(f"tables/{job.source.name}.csv"):
            contents[table] = rows
            places.append(f"Its table is at {table}")
        if any(path.exists() and path.read_bytes() != contents.get(path) for path in (out, table)):
            places.append(f"What was there before is kept as {_set_aside(out)}")
        if is_page:
            shutil.copytree(book, files, ignore=NEVER_LOADED, dirs_exist_ok=True)
    for path, content in contents.items():
        outputs.write(path, content)
    ledger.remember(jobs)
    return claims, comparison, places


def _paths(out: Path) -> list[Path]:
    """A result, its table, and the folder that a page needs."""
    return [out, out.with_suffix(".table.csv"), out.with_name(f"{out.stem}_files")]


def _head(files: Path) -> bytes:
    return (HEAD % f"{quote(files.name)}/notebooks/").encode()


def _set_aside(out: Path) -> str:
    """Give an earlier result the first free number, as in `page.1.html`, and say what its files are now called."""
    old = _paths(out)
    numbered = (_paths(out.with_suffix(f".{number}{out.suffix}")) for number in itertools.count(1))
    new = next(paths for paths in numbered if not any(map(Path.exists, paths)))
    moves = zip(old if out.suffix == ".html" else old[:2], new, strict=False)
    moved = [path.rename(target) for path, target in moves if path.exists()]
    if new[0] in moved and new[2] in moved:
        new[0].write_bytes(new[0].read_bytes().replace(_head(old[2]), _head(new[2]), 1))
    return ", ".join(map(str, moved))
