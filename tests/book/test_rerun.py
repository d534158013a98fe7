"""`shortcut run --out page.html`, and the downloads, as a reader meets them in Chromium."""

import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import nbformat
import pytest

from shortcut.book.execution import preflight
from shortcut.book.project import Project
from shortcut.book.site import comparison, copies, rerun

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
        *("Fig. 0. It learns.", "reproduced", "holds at modified settings"),
        *("Accuracy", f"{default}: pass", f"{changed}: pass"),
    ]
    assert NASTY in tab.inner_text(".comparison")
    printed = [re.split(r"\s{2,}", line.strip()) for line in done.stdout.splitlines()]
    assert ["reproduced", "holds at modified settings", "Fig. 0 (tiny)"] in printed
    assert [f"{default}: pass", f"{changed}: pass", "Accuracy"] in printed
    assert done.stderr.count("Executed tiny") == 1  # the default was not executed again


def test_tests_pair_by_name_then_in_order_and_none_is_dropped():
    def entry(*names):
        tests = [{"name": name, "measured": name, "outcome": "pass"} for name in names]
        return {"verdict_here": "reproduced", "setting": "paper", "ours": False, "whose": "papers", "tests": tests}

    def paired(before, after):
        return [(old[0], new[0]) for _, old, new in comparison._rows(before, after)[1:]]

    assert paired(entry("a", "b"), entry("c", "a")) == [("a", "a"), ("b", "c")]
    assert paired(entry("a", "b", "c"), entry("c", "d")) == [("c", "c"), ("–", "d"), ("a", "–"), ("b", "–")]
    assert paired(None, entry("a")) == [("–", "a")]


def test_the_default_is_a_stored_one_and_is_trained_only_if_that_is_brief(built, book, monkeypatch, capsys):
    def default(folder, **own):
        monkeypatch.chdir(folder)
        found = comparison.default_of(Project(folder), (Project(folder).chapter("tiny"), own))
        return found and (found[0][1], found[1])

    assert default(built[0], scale="quick") is default(built[0], seeds=3, fresh=True) is None
    assert default(built[0], seeds=2, fresh=True, scale="quick") == ({"scale": "quick"}, "quick")
    shutil.copytree(built[0] / ".shortcut/runs", book / "book/runs")  # which the quick scale never reads
    assert default(book, seeds=2, scale="quick") == ({"scale": "standard"}, "standard")
    shutil.rmtree(book / "book/runs")
    assert default(book, seeds=2) == ({}, "standard")
    assert "The default lacks 6 runs" in capsys.readouterr().err
    assert default(book, seeds=2, train=False) is None
    monkeypatch.setattr(comparison.cost, "in_words", lambda runs: " (hours)")
    assert default(book, seeds=2) is None
    assert "`shortcut run tiny --scale standard` makes them" in capsys.readouterr().err


def test_an_edited_cell_is_compared_with_what_the_book_shipped(book, monkeypatch):
    monkeypatch.setattr(comparison, "shipped_defaults", lambda name: {"learning_rate": 0.01, "seeds": None})
    path = book / "notebooks/tiny.py"
    path.write_text(path.read_text().replace("float = 0.01", "float = 0.5").replace("int = None", "int = 2"))
    job, _ = comparison.default_of(Project(book), (Project(book).chapter("tiny"), {}))
    default = preflight.design(*job).settings
    assert (default.learning_rate, default.seeds) == (0.01, 3)


@pytest.mark.parametrize("suffix", [".html", ".ipynb"])
def test_a_rerun_keeps_the_one_before_it_and_says_so(tmp_path, tmp_path_factory, suffix):
    def put(text):
        scratch = tmp_path_factory.mktemp("scratch")
        new = scratch / "new" / f"a.b{suffix}"
        new.parent.mkdir()
        new.write_text(f"a.b_files/notebooks/ {text}")
        (new.parent / "a.b.table.csv").write_text(text)
        (new.parent / "a.b_files").mkdir()
        (new.parent / "a.b_files/figure").write_text(text)
        return rerun._put(new, tmp_path / new.name, scratch)

    assert put("one") == put("one") == []
    assert f"a.b.1{suffix}" in put("two")[0]
    assert f"a.b.2{suffix}" in put("three")[0]
    for stem, text in {"a.b.1": "one", "a.b.2": "two", "a.b": "three"}.items():
        assert (tmp_path / f"{stem}.table.csv").read_text() == text
        assert (tmp_path / f"{stem}{suffix}").read_text().endswith(text)
        if suffix == ".html":
            assert (tmp_path / f"{stem}.html").read_text().startswith(f"{stem}_files/")
            assert (tmp_path / f"{stem}_files/figure").read_text() == text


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


def test_no_chapter_of_the_book_downloads_with_raw_myst_or_a_dead_link(root):
    project = Project(root)
    for source in project.chapters():
        notebook = nbformat.reads(copies.downloads(project, source, {}, source.notebook())[".ipynb"].decode(), 4)
        for cell in notebook.cells:
            assert not re.search(r"\{(cite\S*|numref|eq|ref|doc)\}+`", cell.source), source.name
            if cell.cell_type == "code":
                compile(cell.source, source.name, "exec")
            else:
                assert not re.search(r"^\(\S+\)=|\$\$ \(|\]\((?!http)|^[`:]{3,} ?\{", cell.source, re.M), cell.source
