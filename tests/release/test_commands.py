"""The commands that the README and the manual of the release 2a7c82a showed, which `commands.txt` lists.

That release's Python examples are in `examples/`, and `tests/test_manual.py` runs them.
"""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.main import get_command
from typer.testing import CliRunner

from shortcut.cli import app

LINES = Path(__file__).with_name("commands.txt").read_text().splitlines()
ON_TABLES = [line for line in LINES if line.split()[1] in ("audit", "discover", "repair")]
ROWS = 600


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Every file that the commands name. All the tables are one, with every column."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    label = rng.integers(2, size=ROWS)
    site = np.where(rng.random(ROWS) < 0.8, label, 1 - label)
    x = rng.normal(size=(ROWS, 8))
    x[:, 0] += 2 * label
    x[:, 1] += 8 * site
    logit = x[:, 0] + 0.2 * x[:, 1] - 1.8
    split = np.resize(["train", "train", "val", "test"], ROWS)
    columns = dict.fromkeys(["y", "bird", "tumour", "income", "Diagnosis", "stars"], label)
    columns |= dict.fromkeys(["site", "place", "scanner"], site)
    columns |= {"season": rng.choice(["dry", "wet"], ROWS), "region": rng.choice(["NA", "EU"], ROWS)}
    columns |= {"age": rng.integers(18, 80, ROWS), "patient": np.arange(ROWS) // 2, "split": split, "Fold": split}
    columns |= {"guess": (logit > 0).astype(int), "logit": logit, "p": 1 / (1 + np.exp(-logit))}
    columns |= {"Photo": "photo.png", "review": [f"Review {row}" for row in range(ROWS)]}
    table = pd.DataFrame(columns)
    for name in ("results", "adult", "scans", "reviews"):
        table.to_csv(f"{name}.csv", index=False)
    table.to_parquet("train.parquet")
    np.save("x.npy", x)
    Image.new("RGB", (8, 8)).save("photo.png")
    return x


def run(line):
    words = shlex.split(line)[1:]
    if "--images" in words:
        words += ["--embeddings", "x.npy"]  # so that no network is downloaded
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return words


@pytest.mark.parametrize("line", ON_TABLES)
def test_a_command_on_a_table_runs(line, files):
    words = run(line)
    for option in {"--out", "--report"} & set(words):
        assert Path(words[words.index(option) + 1]).stat().st_size > 0


def test_a_repairs_weights_keep_their_format(files):
    run(next(line for line in ON_TABLES if "repair" in line))
    with np.load("repaired.weights.npz") as saved:
        assert set(saved) == {"weight", "bias", "classes"}
        logits = files @ saved["weight"].T + saved["bias"]
        guesses = saved["classes"][(logits[:, 0] > 0).astype(int)]
    assert np.mean(guesses == pd.read_csv("scans.csv", dtype=str).Diagnosis) > 0.7


@pytest.mark.parametrize("line", [line for line in LINES if line not in ON_TABLES])
def test_every_other_command_takes_its_options(line):
    """They build or serve the book, which `tests/book` and CI do."""
    _, name, *words = shlex.split(line)
    options = {option for parameter in get_command(app).commands[name].params for option in parameter.opts}
    assert {word for word in words if word.startswith("--")} <= options | {"--help"}
