import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import matplotlib
import numpy as np
import psutil
import pytest
from hypothesis import settings
from PIL import Image

import shortcut as sc
from shortcut.book import speed_up_imports

speed_up_imports()
matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--book", type=Path, help="the --out folder of a build with --pdf, to check in place of a tiny one"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share a process, and so their fixtures. Three files share the built book."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(re.sub("test_(pages|rerun)$", "test_build", item.path.stem)))


@pytest.fixture(scope="session")
def root():
    return Path(__file__).resolve().parents[1]


@pytest.fixture(autouse=True)
def feature_cache(tmp_path_factory, monkeypatch):
    """No test reads or fills the user's own cache."""
    folder = tmp_path_factory.mktemp("cache") / "features"
    monkeypatch.setenv("SHORTCUT_FEATURES", str(folder))
    monkeypatch.setenv("XDG_STATE_HOME", str(folder.parent / "state"))
    return folder


@pytest.fixture
def task():
    return sc.Vectors(train_size=200, val_size=50, dimension=10)


@pytest.fixture
def small():
    return sc.MLP(depth=2, width=16, training=sc.Training(epochs=3))


@pytest.fixture
def trained(monkeypatch):
    """The runs that sweeps have had to train so far."""
    from shortcut.runs import runner

    runs, train = [], runner.train
    monkeypatch.setattr(runner, "train", lambda missing, *rest: runs.extend(missing) or train(missing, *rest))
    return runs


@pytest.fixture(scope="session")
def command():
    """Run a program of this environment as a user would."""

    def run(program, *arguments, cwd=None, env=None, **options):
        words = [str(Path(sys.executable).parent / program), *map(str, arguments)]
        # ipykernel handles its streams differently when it sees that it is under pytest.
        environment = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
        environment |= env or {}
        return subprocess.run(words, cwd=cwd, env=environment, capture_output=True, text=True, timeout=600, **options)

    return run


def save(path, value, size=(24, 18), mode="RGB"):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new(mode, size, value).save(path, "PNG")  # lossless whatever its name, so that pixels can be traced


@pytest.fixture
def waterbirds(tmp_path):
    """160 images in the published layout. Red is an image's number, green its bird and blue its place."""
    folder, lines = tmp_path / "birds é/waterbird_complete95_forest2water2", []
    for number in range(160):
        y, place, name = number % 2, number // 2 % 2, f"00{number % 2}.Bird/{number}.jpg"
        save(folder / name, (number, 255 * y, 255 * place))
        lines.append(f"{number},{name},{y},{number % 3},{place},/o/ocean/1.jpg")
    (folder / "metadata.csv").write_text("\n".join(["img_id,img_filename,y,split,place,place_filename", *lines]))
    return folder


@pytest.fixture
def cub(tmp_path):
    """Ten land species and two water ones, with masks beside the folder. Red is an image's number."""
    folder, lines = tmp_path / "cub/CUB_200_2011", []
    land = ["021.Eastern_Towhee", "102.Western_Wood_Pewee", *(f"2{n}0.Finch" for n in range(8))]
    for species in land + ["141.Artic_Tern", "086.Pacific_Loon"] * 4:
        for _ in range(3):
            name = f"{species}/{len(lines)}"
            save(folder / f"images/{name}.jpg", (len(lines), 9, 9))
            mask = folder.parent / f"segmentations/{name}.png"
            save(mask, (0, 255), mode="LA")
            with Image.open(mask) as image:
                image.paste((200, 255), (4, 4, 20, 12))
                image.save(mask)
            lines.append(f"{3 * len(lines) + 1} {name}.jpg")
    (folder / "images.txt").write_text("\n".join(lines))
    return folder


@pytest.fixture
def places(tmp_path):
    folder, rng = tmp_path / "places/places365standard/data_large", np.random.default_rng(0)
    for category in ("b/bamboo_forest", "f/forest/broadleaf", "l/lake/natural", "o/ocean", "u/underwater/ocean_deep"):
        (folder / category).mkdir(parents=True)
        for number in range(6):
            Image.fromarray(rng.integers(256, size=(40, 50, 3), dtype=np.uint8)).save(
                folder / category / f"{number}.jpg"
            )
        (folder / category / "._0.jpg").write_text("macOS")
    return folder.parents[1]


@pytest.fixture(scope="session")
def wait_for():
    def wait(condition):
        deadline = time.monotonic() + 180
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    return wait


@pytest.fixture(scope="session")
def gone():
    def check(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return check


@pytest.fixture
def launch(tmp_path):
    """Start Python in a folder of its own, and end it with the test."""
    started = []

    def start(*arguments, prefix=(), **options):
        options = {"cwd": tmp_path, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        # A shell that runs the tests in the background passes Ctrl-C down as ignored.
        options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        options["env"] = os.environ | {"TMPDIR": str(tmp_path)}
        started.append(subprocess.Popen([*prefix, sys.executable, *map(str, arguments)], **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()
