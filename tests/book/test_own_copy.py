"""A copy that its owner has changed. These chapters train nothing, so that their kernels start at once."""

import os
import shutil
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
from bs4 import BeautifulSoup

import shortcut as sc
from shortcut.book.project import Project
from shortcut.book.site import batch, build
from shortcut.data.assets import Asset
from shortcut.experiments.audit.learners import Audited

FIRST = """# %% [markdown]
# # First
#
# See [the second](second.py#part), Equation {eq}`eq-second`, {ref}`a part <part-two>`, [a claim](#claim-two),
# [the notes](../book/notes.md), [a deleted chapter](nesting.py) and {cite:t}`xu2023`.

# %% tags=["parameters"]
word: str = "plain"  # Any text

# %% tags=["design"]
import at_root_of_book
import beside_chapter

# %%
from pathlib import Path

print(word, at_root_of_book.A, beside_chapter.B, Path("data/c.txt").read_text())
"""
SECOND = """# %% [markdown]
# # Second
#
# (part-two)=
# ## Part
#
# $$
# x = 2
# $$ (eq-second)

# %%
raise SystemError("this chapter was cut")
"""


def contents(book, *pages):
    (book / "_toc.yml").write_text(f"format: jb-book\nroot: book/index\nchapters: {[{'file': p} for p in pages]}")


def article(html, page):
    return BeautifulSoup((html / f"{page}.html").read_bytes(), "html.parser").select_one("article.bd-article")


@pytest.fixture
def own(book):
    for name in ("notebooks/tiny.py", "notebooks/claims.py", "book/assumptions.md"):
        (book / name).unlink()
    (book / "data").mkdir()
    files = {"notebooks/first.py": FIRST, "notebooks/second.py": SECOND, "book/notes.md": "# Notes\n"}
    files |= {"at_root_of_book.py": "A = 1", "notebooks/beside_chapter.py": "B = 2", "data/c.txt": "3"}
    for name, text in files.items():
        (book / name).write_text(text)
    contents(book, "notebooks/first")
    yield Project(book)
    for name in ("at_root_of_book", "beside_chapter"):
        sys.modules.pop(name, None)


@pytest.fixture
def rendered(monkeypatch):
    """Stands in for Sphinx, and counts its calls."""
    calls = []

    def render(project, edition, folder, only):
        calls.append(only)
        (folder / "html").mkdir()
        (folder / "html/.buildinfo").touch()
        return folder / "html"

    monkeypatch.setattr(build, "render", render)
    return calls


def test_a_book_cut_to_one_chapter_builds_among_stray_files_with_links_as_text(own, capsys):
    (own.root / "notebooks/scratch [1].py").write_bytes(b"not Python, nor UTF-8: \xff")
    (own.root / "notebooks/json.py").write_text("raise SystemError('an installed module was shadowed')")
    (own.root / "book/aside.md").write_text("---\norphan: true\n---\n# Aside\n\n```{include} ../data/more.md\n```\n")
    (own.root / "data/more.md").write_text("Included.")
    html = build.build(own, {}, own.root / "_build").parent
    page = article(html, "notebooks/first")
    sentence = page.select_one("section > p")
    assert " ".join(sentence.get_text().split()) == (
        "See the second, Equation (in “Second”), a part, a claim, the notes, a deleted chapter and Xu and Zheng [1]."
    )
    (citation,) = sentence.select("a")
    assert "Kernel subspace" in page.select_one(citation["href"]).get_text()
    assert "plain 1 2 3" in page.get_text()
    assert {path.stem for path in html.glob("[bn]*/*.html")} == {"index", "first", "aside"}

    build.build(own, {}, own.root / "_build")
    assert "Nothing has changed" in capsys.readouterr().err
    (own.root / "data/more.md").write_text("Edited since.")
    build.build(own, {}, own.root / "_build")
    assert "Edited since." in article(html, "book/aside").get_text()


def test_in_a_whole_book_a_link_to_nowhere_fails_the_build_and_leaves_the_ledger(own):
    for name in ("notebooks/first.py", "notebooks/second.py"):
        (own.root / name).unlink()
    (own.root / "notebooks/typo.py").write_text("# %% [markdown]\n# # Typo\n#\n# [Notes](../book/ntoes.md)\n")
    contents(own.root, "notebooks/typo", "book/notes")
    with pytest.raises(ValueError, match=r"not found: '\.\./book/ntoes\.md'"):
        build.build(own, {}, own.root / "_build")
    assert not (own.work / "latest").exists()
    assert not list((own.root / "_build").iterdir())


def test_a_flag_that_a_users_chapter_does_not_declare_is_said_to_be_ignored(own, capsys):
    batch.assign(own, [own.chapter("first")], {"word": "other", "train": False})
    assert capsys.readouterr().err == "first ignores `train`, since its parameters cell does not declare it.\n"


def test_editing_a_helper_or_a_file_that_a_chapter_read_makes_its_page_again(own, capsys):
    def printed():
        notebook = batch.run(own, batch.assign(own, own.chapters(), {}))["first"]
        return notebook.cells[-1].outputs[0].text.strip(), "Executed" in capsys.readouterr().err

    path = list(sys.path)
    assert printed() == ("plain 1 2 3", True)
    (own.root / "unrelated.py").write_text("")
    assert printed() == ("plain 1 2 3", False)
    for name, text, expected in [
        ("at_root_of_book.py", "A = 10", "plain 10 2 3"),
        ("notebooks/beside_chapter.py", "B = 20", "plain 10 20 3"),
        ("data/c.txt", "30", "plain 10 20 30"),
    ]:
        (own.root / name).write_text(text)
        assert printed() == (expected, True)
    assert sys.path == path


def test_a_build_renders_again_only_after_a_change_and_a_stopped_one_leaves_the_ledger(own, rendered, monkeypatch):
    def renders(**overrides):
        rendered.clear()
        build.build(own, overrides, own.root / "_build")
        return bool(rendered)

    def stop(*_):
        raise KeyboardInterrupt

    assert renders()
    with monkeypatch.context() as patch:
        patch.setattr(batch.preflight, "design", stop)
        assert not renders()
    (own.root / "data/c.txt").write_text("30")
    batch.run(own, batch.assign(own, own.chapters(), {}))  # as `shortcut claims` would
    assert [renders(), renders()] == [True, False]
    for name in ("book/index.md", "book/static/new.css", "_config.yml", "_build/html/.buildinfo"):
        with (own.root / name).open("a") as file:
            file.write("\n")
        assert [renders(), renders()] == [True, False], name
    assert renders(word="other")
    monkeypatch.setattr(build, "render", stop)
    with pytest.raises(KeyboardInterrupt):
        renders()
    assert (own.work / "latest/first.json").read_text() == '{"word": "other"}'


def test_a_draft_runs_as_a_page_and_the_one_before_is_kept(own, shortcut):
    contents(own.root, "book/notes")
    (own.root / "page.html").write_text("mine")
    done = shortcut("run", "first", "-p", "word", "other", "--out", "page.html", cwd=own.root)
    assert "kept as page.1.html" in done.stdout, done.stderr
    assert "other 1 2 3" in article(own.root, "page").get_text()
    assert (own.root / "page.1.html").read_text() == "mine"


def test_designs_are_always_run_where_a_users_data_or_code_is_in_a_key(task, small):
    def settled(task, learner):
        return batch._is_settled([SimpleNamespace(task=task, learner=learner)])

    assert settled(task, sc.Whitened(small))
    assert settled(task, Audited(small))
    weights = Asset("resnet50", "digest")
    assert settled(task, Audited(sc.Pretrained(weights)))
    assert not settled(task, Audited(sc.Pretrained(replace(weights, location="folder"))))
    assert not settled(task, Audited(sc.Network(lambda shape: None)))
    assert not settled(SimpleNamespace(), small)


def test_kernels_get_the_scheduler_and_their_share_of_cores_and_this_process_does_not(own, monkeypatch):
    shown = "import os\nprint(os.getenv('SHORTCUT_SCHEDULER'), os.getenv('OMP_NUM_THREADS'))"
    (own.root / "notebooks/first.py").write_text(f"# %%\n{shown}\n")
    shutil.copy(own.root / "notebooks/first.py", own.root / "notebooks/second.py")
    contents(own.root, "notebooks/first", "notebooks/second")
    monkeypatch.setattr(batch.joblib, "cpu_count", lambda: 6)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    before, project = dict(os.environ), replace(own, scheduler="inproc://unused")
    notebooks = batch.run(project, batch.assign(project, project.chapters(), {}))
    assert [notebook.cells[0].outputs[0].text for notebook in notebooks.values()] == ["inproc://unused 3\n"] * 2
    assert dict(os.environ) == before


def test_the_contents_may_use_a_glob_and_a_mistake_in_them_gets_one_line(own):
    (own.root / "_toc.yml").write_text("\ufeffformat: jb-book\nroot: book/index.md\nchapters: [{glob: notebooks/*}]")
    assert own.pages() == ["book/index", "notebooks/first", "notebooks/second"]
    for text in ("root: a\n  b: [", "format: jb-book\nroot: a\nchapters: [{fiel: b}]", ""):
        (own.root / "_toc.yml").write_text(text)
        with pytest.raises(ValueError, match=r"^_toc\.yml is not valid[^\n]*$"):
            own.pages()
    (own.root / "_config.yml").write_text("title: [")
    with pytest.raises(ValueError, match=r"^_config\.yml is not valid[^\n]*$"):
        build.build(own, {}, own.root / "_build")


def test_importing_the_package_changes_no_state(command):
    code = (
        "import os, sys; before = dict(os.environ), list(sys.path); import shortcut.book.project, shortcut.cli;"
        "print((dict(os.environ), sys.path) == before, None in sys.modules.values())"
    )
    assert command("python", "-c", code).stdout.split() == ["True", "False"]
