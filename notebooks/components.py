# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Which parts of a network add bias?
#
# **This chapter is in neither paper.** {cite:t}`hermann2024` end by asking how other architectures fare. We take one
# small ReLU network, and change one thing at a time: a layer, the initial weights, the optimizer or the loss.

# %% tags=["parameters"]
# None leaves a value to the scale; the next cell lists those values.
scale: str = "standard"  # quick, standard or paper
seeds: int = None  # Runs at each rate
ratios: list[float] = [16, 64]  # Amplification ratios
shortcut_predictivity: float = 0.85  # Predictivity of the shortcut
rate_factors: list[float] = None  # Multiples of each variant's usual learning rate to choose from
depth: int = 4  # Hidden layers
width: int = 32  # Units in a hidden layer
dropped: float = 0.1  # Share of units that the variant with dropout drops
scale_factor: float = 2  # How many times larger, or smaller, the other initial weights are
correlation: float = 0.6  # Correlation of the two features within a class
core_predictivity: float = 0.9  # Predictivity of the core feature
core_amplification: float = 0.1  # Amplification of the core feature
dimension: int = 100  # Length of an input vector
train_size: int = 3200  # Training examples
batch_size: int = 64  # Examples in a step
epochs: int = None  # Passes over the training set
device: str = "auto"  # auto, cpu, cuda or mps
store: str = ""  # Folder for new runs; by default .shortcut/runs
fresh: bool = False  # Ignore the recorded runs
train: bool = True  # Train the runs that are missing

# %% tags=["design"]
import numpy as np
import pandas as pd

import shortcut as sc
from shortcut.book.author import Chapter, Part, above, best, checks, effects, shortcut_grid, show
from shortcut.experiments.components.muon import Muon
from shortcut.experiments.components.transformer import Transformer
from shortcut.experiments.components.validated import Validated

paper = {"seeds": 8, "epochs": 100, "rate_factors": [0.3, 1, 3, 10]}
chapter = Chapter("components", globals(), paper, {"seeds": 3, "epochs": 3, "rate_factors": [1, 3]}, ours=True)
p = chapter.settings
OURS = "Ours: components"
factor = checks.number("scale_factor", p.scale_factor, 1, 100)
VARIANTS = {  # the usual learning rate, and what changes in the network and in its training
    "Plain": (0.01, {}, {}),
    "Layer normalisation": (0.01, {"norm": "layer"}, {}),
    "Batch normalisation": (0.01, {"norm": "batch"}, {}),
    "Residual connections": (0.003, {"residual": True}, {}),
    "Dropout": (0.01, {"dropout": p.dropped}, {}),
    "Small initial weights": (0.01, {"init_scale": 1 / factor}, {}),
    "Large initial weights": (0.001, {"init_scale": factor}, {}),
    "Transformer": (0.01, None, {}),
    "Momentum": (0.001, {}, {"momentum": 0.9}),
    "Adam": (0.001, {}, {"optimizer": "adam"}),
    "Muon": (0.001, {}, {"optimizer": Muon}),
    "Cross-entropy": (0.03, {}, {"loss": "cross_entropy"}),
}


def learner(name, multiple):
    rate, layers, changes = VARIANTS[name]
    training = chapter.make(sc.Training, learning_rate=float(f"{rate * multiple:.10g}"), **changes)
    if layers is None:
        return Validated(sc.Network(Transformer, "transformer", training))
    return Validated(chapter.mlp(training=training, **layers))


def at_each_rate(*names):
    return [
        Part(tasks, learner(name, multiple), labels={"variant": name, "rate_factor": multiple})
        for name in names
        for multiple in p.rate_factors
    ]


tasks = shortcut_grid(chapter.vectors(), p.ratios, [p.shortcut_predictivity])
main = chapter.combine(at_each_rate(*VARIANTS), name="variants")
FRESH_SEEDS = {"Layer normalisation": 49, "Small initial weights": 19, "Momentum": 21, "Batch normalisation": 358}
again = {name: chapter.second_sample(at_each_rate("Plain", name), n, name.lower()) for name, n in FRESH_SEEDS.items()}
shown = [Part(tasks[-1], learner(name, 1), [0], {"variant": name}) for name in ("Plain", "Adam")]
example = chapter.combine(shown, live=True)


# %%
def tuned(tried):
    return tried.assign(chosen=best(tried.assign(merit=-tried.get("val_loss", np.nan)), "merit", ["variant", "ratio"]))


def difference(tried, first, second="Plain"):
    return effects.contrast(tried[tried.chosen], "variant", first, second, over=["ratio"])


tried = tuned(main.run())
retried = {name: tuned(plan.run()) for name, plan in again.items() if plan.runs}
runs = tried[tried.chosen]
change = {name: difference(retried.get(name, tried), name) for name in list(VARIANTS)[1:]}


def listed(names):
    words = {"Transformer": "a transformer", "Adam": "Adam", "Muon": "Muon"}
    *most, last = [words.get(name, name.lower()) for name in names] or ["none of them"]
    return f"{', '.join(most)} or {last}" if most else last


needs = {
    "ratios above 1": min(p.ratios) > 1,
    "several rates to choose from": len(p.rate_factors) > 1,
    "several layers": p.depth > 1,
    "2,000 steps or more": p.epochs * p.train_size / p.batch_size >= 2000,
}
unmet = [need for need, met in needs.items() if not met]
undecided = f"These settings cannot decide our predictions, which need {'; and '.join(unmet)}."
lower = [name for name in change if change[name].high < -0.05]
higher = [name for name in change if change[name].low > 0.05]
finding = (
    f"Its bias is shown to fall by 0.05 or more with {listed(lower)}, and to rise by as much with {listed(higher)}."
)
answer = f"We tried {len(change)} changes to a small ReLU network, each at the best of {show.count(len(p.rate_factors), 'learning rate')}. {undecided if unmet else finding}"
show.say(answer)
show.say(answer, excerpt="components")
chapter.show_settings()

# %% [markdown]
# ## Predictions
#
# [The last chapter](causes.py) gave three reasons for a bias. The faint core is learnt late. A loud shortcut makes the loss sharp
# and its gradient noisy, which limits the step. And until the core is learnt in full, squared error bends the boundary,
# the more readily if the network can level off along the shortcut. We wrote these predictions down before the runs.
#
# | Change | Why | Prediction |
# |---|---|---|
# | Layer normalisation | It divides by a size that the shortcut sets, so the network levels off as tanh does | More bias |
# | A transformer: four patches, one block | It contains layer normalisation | More bias |
# | Batch normalisation | It enlarges any unit that has cancelled the shortcut, and so speeds up the core | Less bias |
# | Residual connections | They sharpen the loss, so the step must be smaller and the core gets less time | More bias |
# | Dropout | Its noise is as loud as the shortcut, and drowns the core | More bias |
# | Large initial weights | The network is lazier, and cannot turn its units towards the core | More bias |
# | Small initial weights | The reverse | Less bias |
# | Momentum | It goes further for the same sharpness | Less bias |
# | Adam {cite:p}`kingma2015` | Its steps do not shrink with the gradient | Less bias |
# | Muon {cite:p}`jordan2024` | It steps equally far along loud and faint directions | Less bias |
# | Cross-entropy | The log odds are linear in the core, so this loss gains nothing by a bend | Less bias |
#
# Others have found that Adam ends nearer to the Bayes rule than gradient descent does {cite:p}`vasudeva2025`. They have
# also found ways in which Muon {cite:p}`dragutinovic2026` and cross-entropy {cite:p}`pezeshki2021,puli2023` favour a
# shortcut, on other data. {numref}`fig-components-example` shows one seed before any tuning.

# %%
figure = sc.plots.networks(example.run(), tasks[-1], "{variant}")
caption = f"Decisions of the plain network, trained by SGD, and of the same trained by Adam, at ratio {tasks[-1].ratio:g}. The dashed line is the Bayes boundary."
show.figure(figure, "fig-components-example", caption, "The latent plane shaded by the decisions of two networks.")

# %% [markdown]
# ## The ranking
#
# The step is itself a cause of bias, so one rate for all would confound the comparison. Each variant tries several,
# and each seed keeps the run with the least loss on its validation set, as a practitioner would. Bias plays no part in
# that choice. {numref}`fig-components` ranks the results.

# %%
order = runs.groupby("variant").bias.mean().sort_values().index
figure, (ax,) = sc.plots.panels(height=1.2 + 0.33 * len(order))
for place, (ratio, part) in enumerate(runs.groupby("ratio")):
    found = [effects.mean(part[part.variant == name]) for name in order]
    shift = 0.3 * (place / len(tasks) - 0.25)
    spread = [one.half for one in found]
    marker = "osD^v"[place % 5]
    ax.errorbar(
        [one.mean for one in found],
        np.arange(len(order)) + shift,
        xerr=spread,
        fmt=marker,
        ms=4,
        label=f"Ratio {ratio:g}",
    )
ax.set_yticks(range(len(order)), order)
ax.axhspan(order.get_loc("Plain") - 0.5, order.get_loc("Plain") + 0.5, color="0.92", zorder=0)
ax.axvline(0, color="0.6", lw=0.8, zorder=0)
ax.set(xlabel="Bias towards the shortcut", ylim=(-0.6, len(order) - 0.4))
figure.legend(loc="outside upper center", ncols=len(tasks), frameon=False)
caption = f"Bias of each variant at its tuned learning rate, most biased first: {show.spread(p.seeds)}. The shaded row is the plain network, of {show.count(p.depth, 'ReLU layer')} of {p.width} units under SGD and squared error. The optimal classifier has a bias of 0."
show.figure(
    figure, "fig-components", caption, "Bias of twelve variants of a network, ranked, at each amplification ratio."
)


# %%
def row(name):
    part = runs[runs.variant == name]
    rates = "; ".join(f"{cell.learning_rate.mode()[0]:g}" for _, cell in part.groupby("ratio"))
    at_edge = part.rate_factor.isin([min(p.rate_factors), max(p.rate_factors)]).mean()
    accuracy = effects.mean(part, "val_accuracy", ["ratio"]).mean
    return name, f"{change.get(name, '–')}{' †' * (name in retried)}", accuracy, rates, f"{at_edge:.0%}"


header = [
    "Variant",
    "Bias minus the plain network's",
    "Validation accuracy",
    f"Usual choice of rate at ratio {'; '.join(f'{ratio:g}' for ratio in sorted(p.ratios))}",
    "Choices at an end of the list",
]
show.table(pd.DataFrame(map(row, order[::-1]), columns=header))
note = "Differences are paired by seed, and averaged over the ratios."
if retried:
    note += " † marks one that the figure's seeds left open, and that comes from a larger [second sample](../book/assumptions.md#second-samples)."
show.say(
    f"{note} Of the {show.count(len(tried), 'run')} tried, {(tried.status == 'diverged').sum()} diverged, "
    f"and of those chosen, {(runs.status == 'diverged').sum()}. Where the choice is often at an end of the list, a wider search might find a better rate."
)


# %%
def moves(name, way):
    first, second = (name, "Plain") if way == "raises" else ("Plain", name)

    def test(tried):
        return above(f"Bias: {first} minus {second}", difference(tuned(tried), first, second), 0.05)

    return again[name].settle(test, tried) if name in again else test(tried)


PREDICTIONS = {
    "layer-norm": (
        "Layer normalisation raises the bias, alone or in a transformer.",
        {"Layer normalisation": "raises", "Transformer": "raises"},
    ),
    "batch-norm": ("Batch normalisation lowers the bias.", {"Batch normalisation": "lowers"}),
    "residual": ("Residual connections raise the bias.", {"Residual connections": "raises"}),
    "dropout": ("Dropout raises the bias.", {"Dropout": "raises"}),
    "initial-scale": (
        "Bias grows with the initial weights.",
        {"Large initial weights": "raises", "Small initial weights": "lowers"},
    ),
    "optimizers": (
        "Momentum, Adam and Muon each lower the bias.",
        dict.fromkeys(["Momentum", "Adam", "Muon"], "lowers"),
    ),
    "cross-entropy": ("Cross-entropy lowers the bias.", {"Cross-entropy": "lowers"}),
}
tests = {name: [moves(*one) for one in ways.items()] for name, (_, ways) in PREDICTIONS.items()}
outcomes = [test.outcome for own in tests.values() for test in own]
tally = (
    f"Of our {len(outcomes)} predictions, {outcomes.count('pass')} passed and {outcomes.count('fail')} failed. The rest are open: each needs an effect of 0.05, and "
    "choosing a rate by a noisy validation loss adds to the scatter between seeds."
)
show.say(undecided if unmet else tally)
for name, (statement, _) in PREDICTIONS.items():
    chapter.claim(name, OURS, statement, tests[name], needs=needs)

# %% [markdown]
# ## What follows
#
# A comparison of two architectures' biases should hold the optimizer fixed, and tune the step for each.
# These are effects on one small network with a fixed number of steps, and a variant that learns faster gains from that
# alone. Only the learning rate was tuned. The transformer reads patches of a vector whose features are spread over
# all of them, so it says little about attention on text or images, and its result does not say which of its parts
# is responsible. Muon here also trains the first layer, where the
# features enter; its authors leave that layer to Adam. To try a part of your own,
# [sweep it](../book/guide/library.md) on the same task. [The next chapter](mitigations.py) tries remedies.

# %%
chapter.offer_runs(tried, *retried.values())
