import io
import multiprocessing.forkserver
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import ExitStack, closing, nullcontext, redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
import psutil
import pytest
from hypothesis import settings
from joblib.externals.loky import ProcessPoolExecutor
from PIL import Image

import shortcut as sc
from shortcut.book import speed_up_imports
from shortcut.runs.training import workers

KERNELS = "shortcut.book.execution.batch.Kernels"
LONGEST = ["test_build", "test_live", "test_verdicts", "test_manual", "test_own_copy", "test_install", "test_cluster"]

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
    """A file's tests share a process, and so their fixtures. Three files share the built book.

    The longest files go first, so that neither process is left with one at the end.
    """
    groups = {item: re.sub("test_(pages|rerun)$", "test_build", item.path.stem) for item in items}
    for item, group in groups.items():
        item.add_marker(pytest.mark.xdist_group(group))
    items.sort(key=lambda item: [*LONGEST, groups[item]].index(groups[item]))


@pytest.fixture(scope="session")
def root():
    return Path(__file__).resolve().parents[1]


@pytest.fixture(autouse=True)
def feature_cache(tmp_path_factory, monkeypatch):
    """No test reads or fills the user's own cache."""
    folder = Path(tempfile.mkdtemp(dir=tmp_path_factory.getbasetemp()), "features")  # mktemp lists all earlier ones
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
    from shortcut.runs.training import workers

    runs, train = [], workers.train
    monkeypatch.setattr(workers, "train", lambda missing, *rest: runs.extend(missing) or train(missing, *rest))
    return runs


def environment_with(changes):
    # ipykernel handles its streams differently when it sees that it is under pytest.
    return {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"} | (changes or {})


@pytest.fixture(scope="session")
def command():
    """Run a program of this environment as a user would. Its imports take seconds, so prefer `forked`."""

    def run(program, *arguments, cwd=None, env=None, **options):
        words = [str(Path(sys.executable).parent / program), *map(str, arguments)]
        environment = environment_with(env)
        return subprocess.run(words, cwd=cwd, env=environment, capture_output=True, text=True, timeout=600, **options)

    return run


@cache
def warm():
    """A multiprocessing context whose processes start with the slow imports done."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["warm_start"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).with_name("support")), prepend=os.pathsep)
        patch.setenv("OMP_NUM_THREADS", "1")
        patch.setenv("MPLBACKEND", "Agg")
        patch.setenv("PYTORCH_NVML_BASED_CUDA_CHECK", "1")  # any other look for a GPU would break CUDA after a fork
        multiprocessing.forkserver.ensure_running()
    return context


def in_warm_process(function, *arguments):
    """The arguments with which `exec` calls a function of `warm_start`, which this process never imports."""
    return f"import warm_start; warm_start.{function}(*arguments)", {"arguments": arguments}


class Forked:
    """A program in a process of its own that starts warm. It has the parts of `Popen` that the tests use."""

    def __init__(self, program, *arguments, cwd=None, env=None):
        self._streams = [tempfile.NamedTemporaryFile("r") for _ in range(2)]  # noqa: SIM115
        files = [stream.name for stream in self._streams]
        call = in_warm_process("run", program, [*map(str, arguments)], cwd or Path.cwd(), environment_with(env), files)
        self._process = warm().Process(target=exec, args=call)
        self._process.start()
        self.pid = self._process.pid
        self.kill = self._process.kill

    def output_so_far(self):
        return Path(self._streams[0].name).read_text()

    def wait(self, timeout=600):
        self._process.join(timeout)
        assert self._process.exitcode is not None
        return self._process.exitcode

    def communicate(self, timeout=600):
        self.wait(timeout)
        return [Path(stream.name).read_text() for stream in self._streams]

    def close(self):
        self.kill()
        self.wait()
        for stream in self._streams:
            stream.close()


@pytest.fixture(scope="session")
def forked():
    """As `command`, but in a process that has already imported torch, scikit-learn, pandas and matplotlib."""

    def run(*words, **options):
        with closing(Forked(*words, **options)) as process:
            return subprocess.CompletedProcess(words, process.wait(), *process.communicate())

    return run


@pytest.fixture(scope="session")
def start_forked():
    """Start a program as `forked` does, and do not wait. The caller closes it."""
    return Forked


@pytest.fixture
def launch_forked(tmp_path):
    """As `launch`, but warm."""
    with ExitStack() as started:

        def start(*arguments, cwd=tmp_path):
            process = Forked("python", *arguments, cwd=cwd, env={"TMPDIR": str(tmp_path)})
            return started.enter_context(closing(process))

        yield start


@pytest.fixture(scope="session", autouse=True)
def warm_workers():
    """The workers of a sweep in this process start warm. `runs/test_processes.py` has them start as a user's do."""

    def pool(count, timeout, env, **_):
        call = in_warm_process("set_environment", os.environ | env)
        return ProcessPoolExecutor(count, timeout=timeout, context=warm(), initializer=exec, initargs=call)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(workers, "ProcessPoolExecutor", pool)
        yield
    workers.dismiss()


@pytest.fixture(scope="session")
def kernel_server(root):
    from shortcut.book.execution.kernels import Kernels
    from shortcut.book.project import Project

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "1")
        patch.delenv("PYTEST_CURRENT_TEST")
        server = Kernels(Project(root), 1, preload=True)
    with server:
        yield server


@pytest.fixture
def warm_kernels(kernel_server, monkeypatch):
    """Chapters that this process executes share one fork server, where each command would start its own."""
    monkeypatch.setattr(KERNELS, lambda *_, **__: nullcontext(kernel_server))


@pytest.fixture(scope="session")
def in_process(kernel_server):
    """Run the `shortcut` command in this process, with warm kernels. This is the quickest way."""
    from shortcut import cli

    def run(*words, cwd):
        output = io.StringIO()
        errors = io.StringIO()
        with pytest.MonkeyPatch.context() as patch, redirect_stdout(output), redirect_stderr(errors):
            patch.chdir(cwd)
            patch.delenv("PYTEST_CURRENT_TEST", raising=False)
            patch.setattr(KERNELS, lambda *_, **__: nullcontext(kernel_server))
            patch.setattr(sys, "argv", ["shortcut", *map(str, words)])
            patch.setattr(warnings, "formatwarning", warnings.formatwarning)
            handler = signal.getsignal(signal.SIGTERM)
            with pytest.raises(SystemExit) as stop:
                cli.main()
            signal.signal(signal.SIGTERM, handler)
        code = stop.value.code
        return subprocess.CompletedProcess(
            words, int(bool(code)), output.getvalue(), f"{errors.getvalue()}{code or ''}"
        )

    return run


@pytest.fixture
def shortcut(in_process):
    return in_process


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
