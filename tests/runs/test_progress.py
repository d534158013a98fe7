import sys

import pytest

from shortcut.progress import Progress
from shortcut.runs.tracking import Tracker


@pytest.fixture
def train(monkeypatch, capsys):
    """What reaches stderr when, at each given second, so many of 100 runs advance."""

    def train(counts):
        now = 0
        monkeypatch.setattr("tqdm.std.time", lambda: now)
        progress = Progress(100)
        for second, count in counts.items():
            now = second
            progress.advance(count)
        progress.close()
        return capsys.readouterr().err

    return train


def test_a_log_has_the_time_left_within_ten_seconds_and_then_few_lines(train):
    assert train({**dict.fromkeys(range(1, 12), 0.5), 20: 200}).splitlines() == [
        "Training 100 runs: 4% done in 00:08, 03:12 left",
        "Training 100 runs: 100% done in 00:20, 00:00 left",
    ]


def test_a_terminal_has_one_line_rewritten(train, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    shown = train({1: 0.5, 4: 0.5, 5: 99})
    assert shown.startswith("\rTraining 100 runs: 1% done in 00:04, 06:36 left\r")
    assert shown.index("\n") == len(shown) - 1


def test_short_work_is_silent(train):
    assert train({0.5: 40, 1: 60}) == ""


@pytest.mark.parametrize(("work", "share"), [({"large": 9, "small": 1}, 0.9), ({"large": 9, "unknown": 0}, 0.5)])
def test_a_run_counts_by_its_work_if_that_of_all_is_known(monkeypatch, work, share):
    counts = []
    monkeypatch.setattr(Progress, "advance", lambda _, count: counts.append(count))
    tracker = Tracker(work)
    tracker.finish(["large", "a checkpoint of it"])
    tracker.close()
    assert sum(counts) == pytest.approx(share * len(work))
