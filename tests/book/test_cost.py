from types import SimpleNamespace

import pytest

import shortcut as sc
from shortcut.book.execution import cost
from shortcut.runs.plan import plan


@pytest.fixture
def clock(monkeypatch):
    """A machine of two cores on which a run takes 0.02 s, and 0.01 s more for each epoch and layer."""
    now = SimpleNamespace(seconds=0.0)

    def train(stack, device):
        now.seconds += len(stack) * (0.02 + 0.01 * stack[0][0].learner.depth * stack[0][0].learner.training.epochs)

    monkeypatch.setattr(cost.stacks, "train_stack", train)
    monkeypatch.setattr(cost, "time", SimpleNamespace(perf_counter=lambda: now.seconds))
    monkeypatch.setattr(cost.workers.joblib, "cpu_count", lambda: 2)
    return now


def test_the_estimate_extends_short_trials_and_shares_the_cores(clock, task):
    models = [sc.MLP(depth, training=sc.Training(epochs=200)) for depth in (1, 4)]
    both, single = cost.seconds([plan(task, models, 64), plan(task, models[0], 1)], ["cpu"])
    assert both == pytest.approx(64 * (2.02 + 8.02) / 2)
    assert single == pytest.approx(2.02)  # one run cannot use the second core
    assert clock.seconds < both / 10


def test_runs_that_cannot_be_stacked_are_named(task):
    (line,) = cost.fallbacks(plan(task, [sc.MLP(1), sc.MLP(1, dropout=0.1), sc.MLP(1, norm="layer")], 3), "cpu")
    assert line.startswith("3 runs of 'mlp' cannot be stacked") and "dropout" in line


def test_images_are_costed_from_their_arithmetic_and_never_tried(clock):
    small, large = (plan(sc.Shapes(image_size=size), sc.ResNet(), 2) for size in (112, 224))
    first, second = cost.seconds([small, large], ["cpu"])
    assert (second, clock.seconds) == (pytest.approx(4 * first), 0)
