"""The package as a wheel, far from the checkout, and with few of its dependencies."""

import ast
import importlib.metadata
import runpy
import shutil
import subprocess
import sys
import tomllib
import zipfile
from types import SimpleNamespace

import pytest
import yaml
from jupytext import read
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from shortcut.book.site import copies
from shortcut.book.site.pdf import printing

MAIN = "from shortcut.cli import main; main()"
ONLY_THE_CORE = """
import sys
for name in '''PIL captum distributed IPython ipykernel jupytext matplotlib nbformat papermill
               transformers typer yaml'''.split():
    sys.modules[name] = None
import shortcut as sc
mlp = sc.MLP(2, 8, training=sc.Training(epochs=1))
resnet = sc.ResNet(2, training=sc.Training("adam", epochs=1))
print(*sc.sweep(sc.Vectors(train_size=64), mlp, 2, "store", workers=1).status)
print(*sc.sweep(sc.Shapes(image_size=32, train_size=8, val_size=4), resnet, 1).status)
"""


def listing(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def site(root, tmp_path_factory):
    """A wheel made from the source distribution, unpacked."""
    folder = tmp_path_factory.mktemp("sité packages")
    unwanted = shutil.ignore_patterns(".*", "_build", "build", "__pycache__", "*.egg-info")
    shutil.copytree(root, folder / "source", ignore=unwanted)
    for kind in ("sdist", "wheel"):
        code = f"from setuptools import build_meta; build_meta.build_{kind}({str(folder)!r})"
        subprocess.run([sys.executable, "-c", code], cwd=next(folder.glob("*/")), check=True, capture_output=True)
        shutil.rmtree(next(folder.glob("*/")))
        if kind == "sdist":
            shutil.unpack_archive(next(folder.glob("*.tar.gz")), folder)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def test_an_installed_copy_runs_anywhere_and_is_never_written_to(site, root, tmp_path, command):
    def shortcut(*words, cwd=tmp_path):
        done = command(
            "python", "-c", MAIN, *words, cwd=cwd, env={"PYTHONPATH": str(site), "PYTHONDONTWRITEBYTECODE": "1"}
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    before, copy = listing(site), tmp_path / "mon livre é"
    assert "nesting" in shortcut("run", "nesting", "--no-train")
    assert (tmp_path / "_build/notebooks/nesting.ipynb").is_file()
    shortcut("init", copy)
    for part in ("book/**/[!.]*.*", "notebooks/*.py"):
        assert {p.relative_to(copy) for p in copy.glob(part)} == {p.relative_to(root) for p in root.glob(part)}
    (copy / "notebooks/mine.py").write_text("# %% [markdown]\n# # Mine\n\n# %%\nprint(6 * 7)\n")
    shortcut("run", "mine", cwd=copy)
    assert read(copy / "_build/notebooks/mine.ipynb").cells[-1].outputs[0].text == "42\n"
    assert listing(site) == before
    assert {path.name for path in (site / "shortcut/book/site/live").iterdir()} >= {"live.js", "live.css"}


@pytest.mark.parametrize("taken", ["notebooks/nesting.py", "book"])
def test_init_overwrites_nothing(tmp_path, taken):
    (tmp_path / taken).parent.mkdir(exist_ok=True)
    (tmp_path / taken).write_text("mine")
    before = listing(tmp_path)
    with pytest.raises(ValueError, match=f"would overwrite .*{taken}"):
        copies.copy_book(tmp_path)
    assert listing(tmp_path) == before


def test_training_needs_only_the_numerical_packages(tmp_path, command):
    done = command("python", "-c", ONLY_THE_CORE, cwd=tmp_path)
    assert done.stdout.split() == ["ok"] * 3, done.stderr


@pytest.fixture
def system(root, monkeypatch):
    """The check that `make` runs first, on a pretended machine."""
    script = runpy.run_path(root / "before_install.py")

    def pretend(name="Linux", machine="x86_64", python=(3, 11, 2), glibc=("glibc", "2.36"), mac="", venv=True):
        answers = {"system": name, "machine": machine, "libc_ver": glibc, "mac_ver": (mac,)}
        scope = script["refusal"].__globals__
        for question, answer in answers.items():
            monkeypatch.setattr(scope["platform"], question, lambda answer=answer: answer)
        scope |= {"sys": SimpleNamespace(version_info=python), "find_spec": lambda name: venv}
        return script["refusal"]() or script["notice"]()

    monkeypatch.delenv("PIP_EXTRA_INDEX_URL", raising=False)
    return pretend


@pytest.mark.parametrize(
    ("machine", "words"),
    [
        ({}, "3 GB to download"),
        ({"machine": "aarch64", "python": (3, 14, 2)}, "make setup PIP_EXTRA_INDEX_URL="),
        ({"name": "Darwin", "machine": "arm64", "mac": "14.0"}, ".venv: about 0.6 GB"),
        ({"name": "Darwin", "machine": "arm64", "mac": "13.6.1"}, "This is macOS 13.6.1."),
        ({"name": "Darwin", "mac": "15.1"}, "This is an Intel Mac"),
        ({"name": "Windows", "machine": "AMD64"}, "use WSL"),
        ({"machine": "ppc64le"}, "This is Linux on ppc64le."),
        ({"glibc": ("glibc", "2.17")}, "This is Linux with glibc 2.17."),
        ({"glibc": ("", "")}, "This is Linux with no glibc."),
        ({"python": (3, 10, 12)}, "This is CPython 3.10.12. Use CPython 3.11 to 3.14"),
        ({"python": (3, 14, 1)}, "This is CPython 3.14.1."),
        ({"python": (3, 15, 0)}, "This is CPython 3.15.0."),
        ({"venv": False}, "apt install python3-venv"),
    ],
)
def test_a_system_is_refused_by_name_or_told_the_size_of_its_download(system, machine, words):
    assert words in system(**machine)


def test_make_refuses_before_it_installs_and_passes_on_the_line_for_the_cpu_build(root, tmp_path, system):
    words = [*system().strip().splitlines()[-1].split(), "--no-print-directory"]  # which `make test` turns on
    for name in ("Makefile", "before_install.py", "pyproject.toml", "constraints.txt"):
        shutil.copy(root / name, tmp_path)
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\n[ "$1" = -m ] && exit 7\nexec "{sys.executable}" "$@"\n')  # it makes no environment
    python.chmod(0o755)
    done = subprocess.run([*words, f"PYTHON={python}"], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.startswith("Installing into .venv: about 0.6 GB")
    (tmp_path / "before_install.py").write_text("raise SystemExit('refused')")
    done = subprocess.run([*words, f"PYTHON={python}"], cwd=tmp_path, capture_output=True, text=True)
    assert "refused" in done.stderr
    assert "-m venv" not in done.stdout


def test_the_pins_allow_every_python_that_make_accepts(root):
    """Debian 12 has 3.11.2. Only a pin that is installed can be read; `make` installs them all."""
    pins = [Requirement(line) for line in (root / "constraints.txt").read_text().splitlines() if line[:1].isalpha()]
    installed = {(found.name.lower(), found.version): found for found in importlib.metadata.distributions()}
    read = [installed[key] for pin in pins if (key := (pin.name.lower(), str(pin.specifier)[2:])) in installed]
    assert len(read) > 50
    for package in read:
        allowed = SpecifierSet(package.metadata.get("Requires-Python", ""))
        assert all(python in allowed for python in ("3.11.0", "3.11.2", "3.12.0", "3.13.0", "3.14.2")), package.name


def test_what_the_library_imports_is_declared(root):
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    extras = [line for name, lines in project["optional-dependencies"].items() if name != "dev" for line in lines]
    declared = {canonicalize_name(Requirement(line).name) for line in project["dependencies"] + extras}
    nodes = [node for path in root.glob("shortcut/**/*.py") for node in ast.walk(ast.parse(path.read_bytes()))]
    names = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    names |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    homes = importlib.metadata.packages_distributions()
    modules = {name.partition(".")[0] for name in names} - sys.stdlib_module_names - {"shortcut"}
    assert {name for name in modules if declared.isdisjoint(map(canonicalize_name, homes.get(name, [name])))} == set()


def test_the_workflow_prints_with_a_browser_that_works_on_the_runner(root):
    workflow = yaml.safe_load((root / ".github/workflows/book.yml").read_text())
    assert workflow["env"][printing.BROWSER_VARIABLE] == "google-chrome"
    assert workflow["env"]["PIP_EXTRA_INDEX_URL"] == runpy.run_path(root / "before_install.py")["CPU_INDEX"]
    if shutil.which("actionlint"):
        assert subprocess.run(["actionlint", root / ".github/workflows/book.yml"]).returncode == 0
