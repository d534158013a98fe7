"""A network's bias, and whether SGD will diverge, from the settings alone."""

from dataclasses import dataclass
from typing import Any

from shortcut import checks
from shortcut.experiments.forecast.draws import Ranges, Recipes
from shortcut.experiments.forecast.flow import Constants, Flow
from shortcut.learners.mlp import MLP
from shortcut.learners.training import Training
from shortcut.tasks.vectors import Vectors

# `python benchmarks/fit_forecast.py` refits these, on settings apart from those that judge them.
FITTED: dict[str, dict[str, float]] = {
    "linear": {"growth": 1.17},
    "relu": {
        "growth": 2.46,
        "straight": 2.09,
        "bias_spread": 0.0469,
        "bias_rate": 0.225,
        "input_gain": 0.0167,
        "drag": 5.8,
    },
    "tanh": {"speed": 0.55, "growth": 0.347, "alignment": 0.0726, "input_gain": 4.63, "drag": 25.0},
}
DIVERGENT_SHARPNESS = 2.47

MOST_LAYERS = 16


@dataclass(frozen=True)
class Forecast:
    """What to expect of the mean over seeds. Reliance and bias are those of the runs that do not diverge.

    Attributes:
        reliance: the network's.
        optimal_reliance: that of the population's Bayes classifier.
        bias: their difference.
        sharpness: the learning rate times the top eigenvalue of the initial kernel.
        diverges: whether most runs will.
        extrapolated: the settings that lie outside the ranges in which the forecast was judged.
    """

    reliance: float
    optimal_reliance: float
    bias: float
    sharpness: float
    diverges: bool
    extrapolated: tuple[str, ...]


def forecast(task: Vectors, model: MLP, *, growth: bool = True) -> Forecast:
    """Predict what `sc.sweep(task, model)` would measure, with no network built or trained.

    It covers `sc.Vectors` with a linear embedding, and a linear, ReLU or tanh `sc.MLP` under plain SGD on
    squared error. Anything else raises ValueError. With `growth=False` the kernel stays as it was at
    initialisation, and no fitted constant enters the bias.
    """
    check_covered(task, model)
    return predict(task, model, Constants(**FITTED[str(model.activation)]) if growth else Constants(), growth)


def predict(task: Vectors, model: MLP, constants: Constants, growth: bool = True) -> Forecast:
    """The forecast under any constants."""
    training, flow = model.training, Flow(task, model.depth, model.width, str(model.activation), constants)
    batch_size = min(training.batch_size, task.train_size)
    steps = training.epochs * -(-task.train_size // batch_size)
    reliance, optimal = flow.reliance(training.learning_rate, steps, batch_size, growth), task.bayes_reliance()
    sharpness = flow.sharpness(training.learning_rate)
    diverges = sharpness > DIVERGENT_SHARPNESS
    return Forecast(reliance, optimal, reliance - optimal, sharpness, diverges, _extrapolated(task, model))


def check_covered(task: Any, model: Any) -> None:
    """Refuse what the forecast has no theory for."""
    # A subclass could sample or train in any way at all.
    if type(task) is not Vectors:
        raise ValueError(f"The forecast needs the inputs' distribution, so it covers only sc.Vectors, not {task!r}")
    if type(model) is not MLP or type(model.training) is not Training:
        raise ValueError(f"The forecast needs the network's kernel, so it covers only sc.MLP, not {model!r}")
    features, training = (task.shortcut, task.core), model.training
    added = checks.added(task, Vectors) | checks.added(model, MLP)
    reasons = {
        "nesting or a gain: it assumes a linear embedding": task.gain is not None or any(f.nesting for f in features),
        f"the activation {model.activation}: it has kernels for {', '.join(FITTED)}": model.activation not in FITTED,
        f"the optimizer {training.optimizer}: it follows plain SGD": training.optimizer != "sgd",
        f"the loss {training.loss}: it follows squared error": training.loss != "mse",
        "momentum or a schedule: it follows plain SGD": training.momentum > 0 or training.schedule != "constant",
        f"the setting {min(added, default='')}: it follows the paper's network and inputs": bool(added),
        "weight decay: it assumes that only the loss moves the weights": training.weight_decay > 0,
        f"depth {model.depth}: it follows 1 to {MOST_LAYERS} hidden layers": not 1 <= model.depth <= MOST_LAYERS,
        "a width or dimension below 16: it averages over many units and inputs": min(model.width, task.dimension) < 16,
        "fewer than 100 training examples: it follows the population": task.train_size < 100,
        "a correlation beyond ±0.9: its grid would be too coarse": abs(task.correlation) > 0.9,
        "an amplification outside 0.001 to 100: rounding would hide a feature": not all(
            1e-3 <= f.amplification <= 100 for f in features
        ),
        "a learning rate outside 1e-8 to 1: rounding would hide the flow": not 1e-8 <= training.learning_rate <= 1,
    }
    for reason, applies in reasons.items():
        if applies:
            raise ValueError(f"The forecast does not cover {reason}.")


def _extrapolated(task: Vectors, model: MLP) -> tuple[str, ...]:
    judged, recipes, usual, training = Ranges(), Recipes(), Vectors(), model.training
    limits = {
        "shortcut_predictivity": (task.shortcut.predictivity, judged.predictivity_range),
        "ratio": (task.ratio, judged.ratio_range),
        "core_amplification": (task.core.amplification, judged.amplification_range),
        "depth": (model.depth, judged.depth_range),
        "width": (model.width, judged.width_range),
        "core_predictivity": (task.core.predictivity, [usual.core.predictivity]),
        "learning_rate": (training.learning_rate, recipes.learning_rate_range),
        "batch_size": (training.batch_size, recipes.batch_size_choices),
        "epochs": (training.epochs, recipes.epochs_range),
    }
    for name in ("correlation", "dimension", "train_size"):
        limits[name] = (getattr(task, name), [getattr(usual, name)])
    return tuple(name for name, (value, ends) in limits.items() if not min(ends) <= value <= max(ends))
