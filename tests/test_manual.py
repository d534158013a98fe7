"""The manual's examples, as a reader would run them. A block marked `py` needs something that is not here."""

import re
from pathlib import Path

import pytest
from typer.main import get_command

from shortcut.cli import app

ROOT = Path(__file__).parents[1]
PAGES = {page.stem: page.read_text("utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("book/guide/*.md"))]}


def scripts():
    """Each page's Python as one script; and the last release's, where that differs, since it must keep working."""
    found = {f"released {file.stem}": file.read_text("utf-8") for file in ROOT.glob("tests/release/examples/*.txt")}
    found |= {name: "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)) for name, text in PAGES.items()}
    names = {script: name for name, script in found.items() if script}
    return [pytest.param(script, id=name) for script, name in sorted(names.items(), key=lambda item: item[1])]


@pytest.mark.parametrize("script", scripts())
def test_a_pages_python_runs_as_one_script(script, tmp_path, command):
    (tmp_path / "page.py").write_text(script, "utf-8")
    done = command("python", "page.py", cwd=tmp_path, env={"MPLBACKEND": "Agg", "LOKY_MAX_CPU_COUNT": "1"})
    assert done.returncode == 0, done.stderr
    assert done.stdout.strip()


def test_every_command_and_option_in_the_manual_exists():
    options = {}
    for name, command in get_command(app).commands.items():
        options[name] = {"--help"}.union(*(parameter.opts + parameter.secondary_opts for parameter in command.params))
    lines = re.findall(r"(?:^|`)shortcut (\w+)([^`#\n]*)", "\n".join(PAGES.values()), re.MULTILINE)
    assert len(lines) > 30
    for name, rest in lines:
        assert set(re.findall(r"--[\w-]+", rest)) <= options[name], (name, rest)
