"""`shortcut run --out page.html`, and the downloads, as a reader meets them in Chromium."""

import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import nbformat
import pytest

from shortcut.book.execution import preflight
from shortcut.book.execution.jobs import Job
from shortcut.book.project import Project
from shortcut.book.site import comparison

NASTY = "<script>window.hit=1</script> | `x`"


@pytest.fixture(scope="module")
def page(built, command, tmp_path_factory):
    """A changed rerun, moved away from where it was written."""
    book, _ = built
    # Other tests touch this book's chapter, after which its default is rightly executed again.
    assert command("shortcut", "run", "tiny", cwd=book).returncode == 0
    words = ["-p", "learning_rate", "0.3", "-p", "label", NASTY, "--out", "reruns/my page #1.html"]
    done = command("shortcut", "run", "tiny", *words, cwd=book)
    assert done.returncode == 0, done.stderr
    return shutil.move(book / "reruns", tmp_path_factory.mktemp("moved") / "é") / "my page #1.html", done


@pytest.fixture
def served(built):
    handler = partial(SimpleHTTPRequestHandler, directory=built[0] / "first")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_rerun_is_a_page_with_maths_citations_and_sliders(page, tab):
    path, _ = page
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.goto(path.as_uri())
    tab.locator("p", has_text="is a parabola").locator("mjx-container").wait_for()
    assert "Figure 2 plots Equation (1), on our terms." in " ".join(tab.inner_text("article").split())
    image = tab.locator("#fig-powers img")
    before = image.get_attribute("src")
    tab.get_by_role("slider").press("ArrowRight")
    assert image.get_attribute("src") != before
    image.evaluate("image => image.decode()")
    tab.locator("p", has_text="After Hermann").get_by_role("link").first.click()
    assert tab.url.startswith(path.as_uri() + "#")
    assert "foundations of shortcut learning" in tab.inner_text(":target")
    assert tab.evaluate("[window.hit, document.documentElement.scrollWidth <= innerWidth]") == [None, True]
    assert tab.faults == []


def test_effects_and_verdicts_stand_beside_the_defaults(built, page, tab):
    path, done = page
    tab.goto((built[0] / "first/notebooks/tiny.html").as_uri())
    default = tab.locator("#claim-tiny td").nth(1).text_content()
    tab.goto(path.as_uri())
    changed = tab.locator("#claim-tiny td").nth(1).text_content()
    assert default != changed
    assert tab.locator(".comparison td").all_inner_texts() == [
        *("Fig. 0. It learns.", "holds", "holds at modified settings"),
        *("Accuracy", f"{default}: pass", f"{changed}: pass"),
    ]
    assert f"reaching no run: label = {NASTY}" in tab.inner_text(".comparison")
    printed = [re.split(r"\s{2,}", line.strip()) for line in done.stdout.splitlines()]
    assert ["holds", "holds at modified settings", "Fig. 0 (tiny)"] in printed
    assert [f"{default}: pass", f"{changed}: pass", "Accuracy"] in printed
    assert done.stderr.count("Executed tiny") == 1  # the default was not executed again


def claim(*tests, setting="paper"):
    """A ledger's entry. Each test is its name, its cells and what it measured."""
    tests = [{"name": name, "cells": cells, "measured": measured, "outcome": "pass"} for name, cells, measured in tests]
    entry = {"id": "id", "source": "§4", "verdict_here": "reproduced", "ours": False}
    return entry | {"setting": setting, "tests": tests}


@pytest.mark.parametrize(
    ("default", "same_grids", "shown"),
    [
        (claim(("Rise", 7, "0.2"), ("Bias at 64", 1, "0.9")), True, "0.9: pass"),
        (claim(("Bias at 64, on 29 fresh seeds. The first gave 0.8", 1, "0.9")), True, "0.9: pass"),
        (claim(("Bias at 16", 1, "0.9")), True, "–"),
        (claim(("Bias at 64", 2, "0.9")), True, "–"),
        (claim(("Bias at 64", 1, "0.9")), False, "–"),
        (claim(("Bias at 64", 1, "0.9"), setting="stand-in"), True, "–"),
    ],
    ids=["alike", "second sample", "another setting", "other cells", "other grids", "other data"],
)
def test_the_default_gives_a_number_only_for_the_same_cells_and_data(default, same_grids, shown):
    changed = claim(("Bias at 64", 1, "0.6"), setting="modified")
    (_, _, row) = comparison.Comparison([default], [changed], same_grids).lines()
    assert row[:2] == (shown, "0.6: pass")


def default_of(folder, name="tiny", **overrides):
    """The default's chapter, and whether its numbers can be compared."""
    found = comparison.default_of(Job(Project(folder), Project(folder).chapter(name), overrides))
    return found and (found[0].chapter, found[1])


def test_the_default_keeps_the_scale_and_the_grids_even_if_another_is_recorded(root, tmp_path, monkeypatch):
    monkeypatch.chdir(root)
    given = {"scale": "quick", "store": str(tmp_path), "ratios": [1, 3], "depth": 2, "width": 24}
    default, same_grids = default_of(root, "availability", **given)
    changed = preflight.design(Project(root).chapter("availability"), given)
    assert same_grids
    assert [run.task for run in default.runs] == [run.task for run in changed.runs]
    assert {(run.learner.depth, run.learner.width) for run in default.runs} == {(8, 128)}


def test_a_run_that_changes_only_grids_and_seeds_has_the_plain_default(book):
    assert default_of(book, scale="quick") is default_of(book, seeds=3, fresh=True) is None
    for overrides, comparable in (({"seeds": 2}, True), ({"seeds": 2, "ratios": [4]}, False)):
        default, same_grids = default_of(book, **overrides)
        assert (default.changed, same_grids) == ({}, comparable)


def test_the_default_is_trained_only_if_that_is_allowed_and_brief(book, monkeypatch):
    assert default_of(book, seeds=2)[0].missing()
    assert default_of(book, seeds=2, train=False) is None
    monkeypatch.setattr(comparison.cost, "in_words", lambda runs: " (hours)")
    assert default_of(book, seeds=2) is None


def test_an_edited_cell_is_compared_with_what_the_book_shipped(root, book):
    text = (root / "notebooks/nesting.py").read_text("utf-8")
    edited = text.replace("depth: int = 8", "depth: int = 2").replace("norm: str = None", 'norm: str = "layer"')
    (book / "notebooks/nesting.py").write_text(edited.replace('"gain": 100', '"gain": 5'), "utf-8")
    default, _ = default_of(book, "nesting", scale="quick")
    assert (default.settings.depth, default.settings.norm, default.settings.gain) == (8, None, 100)


def test_build_takes_one_chapter_and_leaves_the_whole_book(built, shortcut):
    book, _ = built
    done = shortcut("build", "-p", "label", "plain", "tiny", cwd=book)
    assert done.stdout.strip() == f"The book is at {book / '_build/chapters/tiny/html/index.html'}", done.stderr
    assert [path.name for path in book.glob("_build/chapters/tiny/html/[bn]*/*.html")] == ["tiny.html"]
    assert (book / "_build/html/notebooks/claims.html").is_file()


def test_downloads_are_saved_from_a_folder_a_server_and_a_rerun(built, page, served, tab):
    book, moved = built[0] / "first", page[0].with_name("my page #1_files")
    places = {(book / "notebooks/tiny.html").as_uri(): book, f"{served}/notebooks/tiny.html": book}
    for address, folder in (places | {page[0].as_uri(): moved}).items():
        tab.goto(address)
        saved = set()
        for link in tab.locator("article a[download]").all():
            with tab.expect_download(timeout=20_000) as download:
                link.click()
            saved.add(name := download.value.suggested_filename)
            assert download.value.path().read_bytes() == next(folder.glob(f"[dt]*/{name}")).read_bytes()
        assert (tab.url, saved) == (address, {"tiny.ipynb", "tiny.py", "tiny.csv"})


def test_a_downloaded_notebook_says_what_to_install_and_reads_as_plain_markdown(built):
    cells = [cell.source for cell in nbformat.read(built[0] / "first/downloads/tiny.ipynb", 4).cells]
    assert "After Hermann et al. (2024), Figure 2 plots Equation (1),\non our terms." in cells[0]
    assert "y = x^n \\tag{1}\n$$\n" in cells[0]
    assert 'pip install ".[' in cells[0]
    assert next(cell for cell in cells if "def frame" in cell).startswith("# Figure 2\n")
    assert "On the foundations of shortcut learning" in cells[-1]
