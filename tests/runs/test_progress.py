import sys

import pytest

from shortcut.progress import Progress
from shortcut.runs.training.tracking import Tracker


@pytest.fixture
def train(monkeypatch, capsys):
    """What reaches stderr when, at each given second, so many of 100 runs advance."""

    def train(counts):
        now = 0
        monkeypatch.setattr("shortcut.progress.monotonic", lambda: now)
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
    assert shown.startswith("\rTraining 100 runs: 1% done in 00:04, 06:36 left   \r")
    assert shown.index("\n") == len(shown) - 1


def test_the_time_left_is_not_guessed_from_almost_nothing(train):
    assert train({9: 0.0001, 18: 5}).splitlines()[:2] == [
        "Training 100 runs: 0% done in 00:09",
        "Training 100 runs: 5% done in 00:18, 05:41 left",
    ]


def test_short_work_is_silent(train):
    assert train({0.5: 40, 1: 60}) == ""


@pytest.mark.parametrize(
    ("work", "share"), [({"large": 9e18, "small": 1e18}, 0.9), ({"large": 9e18, "unknown": 0}, 0.5)]
)
def test_a_run_counts_by_its_work_if_that_of_all_is_known(monkeypatch, work, share):
    counts = []
    monkeypatch.setattr(Progress, "advance", lambda _, count: counts.append(count))
    tracker = Tracker(work)
    tracker.finish("large")
    tracker.finish("a checkpoint of it")
    tracker.close()
    assert sum(counts) == pytest.approx(share * len(work))
