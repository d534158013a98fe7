"""Sweeps in real processes, from a script with no __main__ guard, and the faults that they meet."""

import os
import random
import re
import shutil
import signal
import subprocess
import time

import psutil
import pytest

from shortcut.runs.store.shards import Store

SCRIPT = """
import os
import sys
import time
import shortcut as sc

class OneByOne(sc.MLP):
    def stack_size(self, device):
        return 1

    def fit(self, *given):
        time.sleep(0.1)
        return super().fit(*given)

class Task:
    def sample(self, seed):
        if os.path.exists("crash"):
            os.kill(os.getpid(), 9)
        if seed == 7 and os.path.exists("crash once"):
            os.remove("crash once")
            os.kill(os.getpid(), 9)
        return sc.Vectors(train_size=128, val_size=8, dimension=4).sample(seed)

mine = OneByOne(1, 4, training=sc.Training(epochs=2))
runs = sc.sweep(Task(), mine, int(sys.argv[1]), "store", device="cpu", workers=int(sys.argv[2]))
print(len(runs), runs.train_mse.sum())
"""


@pytest.fixture
def start(tmp_path, launch):
    (tmp_path / "script.py").write_text(SCRIPT)
    return lambda seeds, workers=2, **options: launch("script.py", seeds, workers, **options)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


def seeds_in(store):
    return sorted(record["seed"] for record, _ in store.read())


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_sweep_keeps_its_finished_runs_and_leaves_no_worker(start, store, wait_for, gone, how):
    process = start(5000)
    wait_for(lambda: len(store.shards()) >= 3)
    children = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(how)
    assert process.wait(120) != 0
    assert len(children) >= 2
    wait_for(lambda: all(map(gone, children)))
    assert len(seeds_in(store)) >= 3


def test_kills_at_random_moments_lose_no_finished_run_and_double_none(start, store, wait_for):
    rng, kept = random.Random(0), []
    for _ in range(3):
        process = start(5000, workers=1)
        wait_for(lambda kept=kept: len(store.shards()) > len(kept))
        time.sleep(rng.uniform(0, 0.3))
        process.kill()
        process.wait()
        assert set(kept) < set(seeds_in(store))
        kept = seeds_in(store)
    assert start(len(kept) + 2, workers=1).communicate(timeout=300)[0].split()[0] == str(len(kept) + 2)
    assert seeds_in(store) == list(range(len(kept) + 2))


def test_two_sweeps_share_a_store(start):
    first, second = (process.communicate(timeout=300)[0] for process in [start(12, 1), start(12, 1)])
    assert first == second
    assert first.startswith("12 ")


def test_a_killed_worker_costs_no_run(start, store, tmp_path):
    (tmp_path / "crash once").touch()  # a kill from outside could come after the worker's last run
    output, errors = start(12).communicate(timeout=300)
    assert output.startswith("12 "), errors
    assert "A worker process was killed" in errors
    assert seeds_in(store) == list(range(12))


def test_workers_that_keep_dying_are_reported(start, tmp_path):
    (tmp_path / "crash").touch()
    assert "A worker process died 3 times in a row" in start(4).communicate(timeout=300)[1]


def test_a_full_disk_is_named_and_the_last_runs_are_rescued(start, store):
    store.folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=12k", "tmpfs", store.folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a small disk")
    try:
        errors = start(50, workers=1).communicate(timeout=300)[1]
        kept = seeds_in(store)
    finally:
        subprocess.run(["umount", store.folder], check=True)
    assert "store: No space left on device" in errors
    rescued = Store(re.search(r"are in (.*)/[^/]*: move", errors)[1])
    assert kept + seeds_in(rescued) == [0, 1, 2, 3]


def test_a_read_only_store_is_read_and_refuses_training_at_once(start, store):
    # Root ignores permissions until it gives that right up.
    prefix = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if prefix and subprocess.run([*prefix, "true"]).returncode:
        pytest.skip("root cannot give up its right to write here")
    start(2, workers=1).communicate(timeout=300)
    store.folder.chmod(0o555)
    reading, training = start(2, 1, prefix=prefix), start(3, 1, prefix=prefix)
    assert reading.communicate(timeout=300)[0].startswith("2 ")
    assert "Cannot write to the store store: Permission denied" in training.communicate(timeout=300)[1]
