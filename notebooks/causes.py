# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What causes the bias?
#
# **This chapter is in neither paper.** Amplifying a feature adds no information, so the best possible function is
# the same at every ratio. A biased network has therefore failed to find it, and we can ask what stood in its way.

# %% tags=["parameters"]
# None leaves a value to the scale; the next cell lists those values.
scale: str = "standard"  # quick, standard or paper
seeds: int = None  # Runs in each cell
small_seeds: int = None  # Runs in each cell of the small networks that split the bias
ratio: float = 64  # Amplification ratio of the loud shortcut
shortcut_predictivity: float = 0.85  # Predictivity of the shortcut
slowdown: int = 4  # How many times smaller the small step is
longer: int = None  # How many times longer the long training is
depth: int = None  # Hidden layers of the large network
width: int = None  # Units in a layer of the large network, and of those with one layer
depths: list[int] = None  # Hidden layers of the small ReLU networks
tanh_depths: list[int] = None  # Hidden layers of the small tanh networks
narrow_width: int = 32  # Units in a layer of the small networks with several layers
large_batch: int = None  # Step and noise: the largest batch
quiet_ratio: float = 16  # The lower ratio, and that of the test of Theorem 4
faint_amplification: float = 0.05  # Step and noise: the other core amplification
ratios: list[float] = None  # The loud corner of the paper's grid: amplification ratios
corner_predictivities: list[float] = None  # The loud corner: predictivities of the shortcut
predictivities: list[float] = None  # Bent boundary and linear networks: predictivities of the shortcut
correlations: list[float] = None  # Bent boundary: correlations of the two features
lazy_scale: float = 8  # Theorem 4: factor on the lazy network's initial weights
lazy_width: int = None  # Theorem 4: units in the hidden layer
covariances: list[float] = None  # Theorem 4: factors on the covariance within a class
linear_amplifications: list[float] = None  # Linear networks: core amplifications
correlation: float = 0.6  # Correlation of the two features within a class
core_predictivity: float = 0.9  # Predictivity of the core feature
core_amplification: float = 0.1  # Amplification of the core feature
dimension: int = 100  # Length of an input vector
train_size: int = 3200  # Training examples
learning_rate: float = 0.01  # The usual step size
batch_size: int = 64  # The usual number of examples in a step
epochs: int = None  # The usual number of passes over the training set
device: str = "auto"  # auto, cpu, cuda or mps
store: str = ""  # Folder for new runs; by default .shortcut/runs
fresh: bool = False  # Ignore the recorded runs
train: bool = True  # Train the runs that are missing

# %% tags=["design"]
from itertools import product
from math import ceil

import numpy as np
import pandas as pd
import sympy as sp
import torch
from scipy.special import ndtr
from scipy.stats import multivariate_normal

import shortcut as sc
from shortcut import theory
from shortcut.book.author import (
    Chapter,
    Part,
    above,
    agrees,
    checks,
    effects,
    guard,
    shortcut_grid,
    show,
    spelt,
    within,
)
from shortcut.experiments.causes.mirrored import Mirrored
from shortcut.theory.mixture import Points

paper = {"seeds": 10, "small_seeds": 20, "epochs": 100, "longer": 4, "depth": 8, "width": 128, "large_batch": 800}
paper |= {"depths": [1, 4, 8], "tanh_depths": [1, 4], "ratios": [32, 64], "corner_predictivities": [0.85, 0.9]}
paper |= {"predictivities": [0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9], "correlations": [0.4, 0.6, 0.8]}
paper |= {"lazy_width": 256, "covariances": [0.0625, 0.25, 1], "linear_amplifications": [0.1, 0.2]}
quick = {"seeds": 3, "small_seeds": 3, "epochs": 10, "longer": 2, "depth": 3, "width": 32, "large_batch": 400}
quick |= {"depths": [1, 2], "tanh_depths": [1], "ratios": [64], "predictivities": [0.7, 0.85], "correlations": [0.6]}
quick |= {"lazy_width": 64, "covariances": [0.25, 1], "linear_amplifications": [0.1]}
chapter = Chapter("causes", globals(), paper, quick, ours=True)
p = chapter.settings
OURS = "Ours: causes"
slow = checks.whole("slowdown", p.slowdown, 2, 64)
longer = checks.whole("longer", p.longer, 2, 64)


def recipe(slower=1, batch=p.batch_size, time=1):
    """A step that is `slower` times smaller, for as many epochs as make the flow time `time` times the usual."""
    steps = p.epochs * ceil(p.train_size / p.batch_size) * slower * time
    epochs = max(1, round(steps / ceil(p.train_size / checks.whole("batch_size", batch, 1, 10**6))))
    return sc.Training(learning_rate=p.learning_rate / slower, batch_size=batch, epochs=epochs)


def cells(ratios=(p.ratio,), predictivities=(p.shortcut_predictivity,), alpha=p.core_amplification, **changes):
    base = chapter.vectors(core=sc.Feature(p.core_predictivity, alpha), **changes)
    return shortcut_grid(base, ratios, predictivities)


def small(depth, training, activation="relu", bias=True):
    return sc.MLP(depth, p.width if depth == 1 else p.narrow_width, activation, training, bias=bias)


def large(training):
    return sc.MLP(p.depth, p.width, training=training)


# Stopping time, the step and the remainder.
(task,) = cells()
long = recipe(slow, time=longer)
both_ends = [recipe(slow).epochs, long.epochs]
LARGE = f"ReLU, {p.depth} × {p.width}"
parts = [Part(task, large(recipe()), labels={"network": LARGE, "stage": "usual"})]
parts += [Part(task, large(long), labels={"network": LARGE, "stage": "small step"}, checkpoints=both_ends)]
for activation, depth in [*product(["relu"], p.depths[::-1]), *product(["tanh"], p.tanh_depths[::-1])]:
    stages = {
        "usual": (recipe(), True, None),
        "small step": (long, True, both_ends),
        "no bias terms": (long, False, None),
    }
    for stage, (training, terms, stops) in stages.items():
        model = small(depth, training, activation, terms)
        name = f"{spelt(activation)}, {depth} × {model.width}"
        if name != LARGE:
            parts += [Part(task, model, p.small_seeds, {"network": name, "stage": stage}, stops)]
splitting = chapter.combine(parts, name="split")
stopped_twice = [part for part in parts if part.checkpoints and part.learners.activation == "relu"]
time_again = chapter.second_sample(stopped_twice, 45, "time")
example = chapter.plan(task, [small(1, recipe(), name) for name in ("relu", "tanh")], seeds=[0], live=True)

# The step against its noise, and the loud corner of the paper's grid.
CROSSED = {
    "Usual": recipe(),
    "Smaller step, same noise": recipe(slow, max(1, p.batch_size // slow)),
    "Same step, less noise": recipe(1, p.batch_size * slow),
    "Smaller step, less noise": recipe(slow),
}
FURTHER = {"Same step, large batch": recipe(1, p.large_batch), "Much smaller step": recipe(slow**2)}
ends = sorted({p.depths[0], p.depths[-1]})
alphas = sorted({p.faint_amplification, p.core_amplification})
crossed = [cell for alpha in alphas for cell in cells(sorted({p.quiet_ratio, p.ratio}), alpha=alpha)]
tried = {name: (crossed, [small(depth, training) for depth in ends]) for name, training in CROSSED.items()}
tried |= {name: (task, [small(depth, training) for depth in ends]) for name, training in FURTHER.items()}
tried |= {"Usual, weights averaged": (task, [sc.Averaged(small(depth, recipe())) for depth in ends])}
stepping = chapter.combine([Part(*one, p.small_seeds, {"recipe": name}) for name, one in tried.items()], name="step")

others = [cell for cell in cells(p.ratios, p.corner_predictivities) if cell != task]
parts = [Part([task, *others], large(recipe()), labels={"step": "Usual"})]
parts += [Part(task, large(long), labels={"step": "Small"}, checkpoints=both_ends[:1])]
parts += [Part(cell, large(recipe(slow)), labels={"step": "Small"}) for cell in others]
cornering = chapter.combine(parts, name="corner")

# The bent boundary, and the linear networks that diverged.
bending = {
    ratio: [cell for sigma in p.correlations for cell in cells([ratio], p.predictivities, correlation=sigma)]
    for ratio in (1, p.ratio)
}
parts = [Part(tasks, large(recipe())) for tasks in bending.values()]
parts += [Part(bending[p.ratio], small(1, recipe(time=longer), "tanh"))]
bent_plan = chapter.combine(parts, name="bent")

STABLE = 3.2  # the largest amplification in the paper's grid at which no linear network diverges
parts = []
for alpha, ratio in product(p.linear_amplifications, p.ratios):
    if alpha * ratio > STABLE:
        training = recipe(ceil(round((alpha * ratio / STABLE) ** 2, 9)))
        parts += [Part(cells([ratio], p.predictivities, alpha), small(1, training, "linear"))]
        parts += [Part(cells([ratio], alpha=alpha), small(1, training))]
stabilising = chapter.combine(parts, name="stable")


# Theorem 4 on real networks.
def tightened(factor):
    """The task with its covariance within a class multiplied by `factor`, and its class means where they were."""
    (usual,) = cells([p.quiet_ratio])
    root = checks.number("each of covariances", factor, 0.03, 1e3) ** 0.5
    shortcut, core = (sc.Feature(ndtr(f.mean / root), f.amplification * root) for f in (usual.shortcut, usual.core))
    return usual if factor == 1 else chapter.vectors(shortcut=shortcut, core=core)


STARTS = {"±1": 0.0, "0 and 1": -1.0}
GAINS = {"Rich": 1, "Lazy": checks.number("lazy_scale", p.lazy_scale, 1, 100)}
parts = []
for (targets, start), (regime, gain), terms in product(STARTS.items(), GAINS.items(), (False, True)):
    training = chapter.make(sc.Training, learning_rate=p.learning_rate / gain**2, epochs=longer * p.epochs)
    model = Mirrored(1, p.lazy_width, "relu", training, start, init_scale=gain, bias=terms)
    labels = {"targets": targets, "regime": regime}
    parts += [Part(tightened(factor), model, labels=labels | {"covariance": factor}) for factor in p.covariances]
theorem = chapter.combine(parts, name="theorem")
LEFT_OPEN = [("0 and 1", False, 0.25), ("0 and 1", False, 1), ("0 and 1", True, 0.25), ("±1", True, 0.25)]
lazy_again = {
    cell: chapter.second_sample([part], 38, "theorem")
    for part in parts
    if part.labels["regime"] == "Lazy"
    and (cell := (part.labels["targets"], part.learners.bias, part.labels["covariance"])) in LEFT_OPEN
}


# %%
def staged(runs):
    """The runs with their second stop named, and each network's and seed's levels of bias with the parts between."""
    runs = runs.assign(stage=runs.stage.where(runs.epoch.isna() | (runs.epoch == both_ends[0]), "longer"))
    levels = runs.pivot(index=["network", "seed"], columns="stage", values="bias")
    levels = levels.reindex(columns=["usual", "small step", "longer", "no bias terms"]).astype(float)
    parts = {"step": levels["usual"] - levels["small step"], "time": levels["small step"] - levels["longer"]}
    return runs, levels.assign(**parts, remainder=levels["longer"]).reset_index()


split, shares = staged(splitting.run())
NAMES = list(split.network.unique())


def share(name, part):
    return effects.mean(shares[shares.network == name], part)


whole, *three = (share(LARGE, part) for part in ("usual", "step", "time", "remainder"))
if all(found.known for found in three):
    answer = f"With the shortcut scaled up {p.ratio:g}-fold, a ReLU network of {show.count(p.depth, 'layer')} has a bias of {whole.mean:.2f}. "
    answer += f"Steps that are {slow} times smaller, and as many times more numerous, take away {three[0].mean:z.2f} of that. After training {longer} times as long too, {three[2].mean:z.2f} remains"
    answer += "." if three[1].low > 0 else ", although that further change is within the scatter between runs."
    show.say(f"**We split the bias into the step with its noise, the stopping time, and a remainder.** {answer}")
    show.say(answer, excerpt="causes")
chapter.show_settings()

# %% [markdown]
# ## Three parts
#
# Gradient descent with an ever smaller step, and ever more steps, tends to a smooth path called
# [gradient flow](#term-gradient-flow). How far it has gone along that path is its *flow time*: the step size times the
# number of steps. That gives two ways to question a biased network, which we apply in turn.
#
# 1. **The step and its noise.** Make the step smaller and keep the flow time. Gradient flow would not notice, so any
#    bias that goes was put there by the size of the steps and the randomness of their batches.
# 2. **Stopping time.** Now let that training run on. Any bias that goes was only a stage on the way.
# 3. **The remainder** is what both leave. It may go in the end, but not in any time that we tried.
#
# {numref}`fig-causes` shows the three. The parts are defined in this order, and another order would divide the same
# total differently.

# %%
show.say(
    f"The *usual recipe* is plain SGD on squared error, with a step of {p.learning_rate:g} and batches of {p.batch_size}, for {show.count(p.epochs, 'epoch')}. "
    f"The *large network* has {show.count(p.depth, 'ReLU layer')} of {p.width} units. By default both are the paper's."
)
PARTS = {  # each part lies between two of a network's levels of bias
    "The step and its noise": ("small step", "usual", "#D55E00"),
    "Stopping time": ("longer", "small step", "#E69F00"),
    "Remainder": (None, "longer", "#0072B2"),
}


def bars(names, labels):
    figure, (ax,) = sc.plots.panels(height=1.4 + 0.62 * len(names))
    for (row, name), (place, (words, (start, end, colour))) in product(enumerate(names), enumerate(PARTS.items())):
        left = share(name, start).mean if start else 0
        right = share(name, end)
        y = row + 0.26 * (place - 1)
        ax.barh(y, right.mean - left, 0.26, left, color=colour, label=words if row == 0 else None)
        ax.plot([right.low, right.high], [y, y], color="black", lw=0.8)
    ax.set_yticks(range(len(names)), labels)
    ax.set(xlabel="Bias towards the shortcut", ylim=(len(names) - 0.4, -0.6))
    ax.axvline(0, color="0.4", lw=0.8)
    return figure, ax


# %%
figure, ax = bars(NAMES, NAMES)
without = [share(name, "no bias terms").mean for name in NAMES]
ax.plot(without, np.arange(len(NAMES)) + 0.26, "D", mfc="white", mec="black", label="Remainder without bias terms")
ax.set_ylabel("Activation, layers × units")
figure.legend(loc="outside upper center", ncols=2, frameon=False)
caption = f"**What the bias is made of,** where the shortcut is amplified {p.ratio:g} times and gives the label {p.shortcut_predictivity:.0%} of the time. Each network's top bar ends at its bias under the usual recipe. A step {slow} times smaller takes it to the middle bar's end, and training {longer} times as long to the bottom bar's. Lines are 95% intervals of those ends, over {show.count(p.seeds, 'seed')} for the first network and {p.small_seeds} for the others, which were also trained without bias terms."
alt = "For each network, three bars that add up to its bias: the step and its noise, stopping time, and a remainder."
show.figure(figure, "fig-causes", caption, alt)

# %%
# The book's first page has three of these networks.
simple = {LARGE: f"{show.count(p.depth, 'ReLU layer')}"}
simple |= {name: f"1 {name.partition(',')[0]} layer" for name in NAMES if name.endswith(f" 1 × {p.width}")}
figure, _ = bars(list(simple), list(simple.values()))
figure.legend(loc="outside upper center", ncols=3, frameon=False)
caption = f"**What the bias is made of.** Each network starts at the right end of its top bar. Smaller steps take away that bar, longer training takes away the middle one, and the bottom one remains. ReLU and tanh are two kinds of unit. The shortcut is scaled up {p.ratio:g}-fold, and lines are 95% intervals."
show.figure(figure, "fig-thesis", caption, alt, excerpt="thesis")

# %%
columns = {"usual": "Usual bias", "step": "Step", "time": "Time", "remainder": "Remainder"}
rows = [(name, *(str(share(name, part)) for part in columns)) for name in NAMES]
show.table(pd.DataFrame(rows, columns=["Network", *columns.values()]))
parts = shares.groupby("network", sort=False)[["step", "time", "remainder"]].mean().dropna()
WORDS = {"step": "the step", "time": "stopping time", "remainder": "the remainder"}
largest = [
    f"{WORDS[part]} in {' and '.join(name.replace(',', '') for name in own.index)}"
    for part, own in parts.groupby(parts.idxmax(axis=1))
]
if largest:
    show.say(f"By the means, the largest part is {'; '.join(largest)}.")

# %%
RELU = [name for name in NAMES if name.startswith("ReLU")]
flow_time = p.learning_rate * p.epochs * ceil(p.train_size / p.batch_size)
in_time = {
    r"time for the core: learning rate × steps × $\alpha_c^2$ of 0.4 or more": flow_time * p.core_amplification**2
    >= 0.4
}
loud = in_time | {"a ratio above 1": p.ratio > 1}
chosen = ["`core_amplification`", "`slowdown`"]
tests = [above(f"{name}: bias at the usual step minus the small one", share(name, "step"), 0.05) for name in RELU[:2]]
statement = "At equal flow time, a smaller step lowers a deep ReLU network's bias."
chapter.claim("step-adds-bias", OURS, statement, tests, chosen, needs=loud | {"several layers": p.depths[-1] > 1})


def falls_with_time(runs):
    fall = effects.mean(staged(runs[runs.network.isin(RELU)])[1], "time", ["network"])
    return above(f"Bias at the usual flow time minus {longer} times that, over the ReLU networks", fall, 0.05)


tests = [time_again.settle(falls_with_time, split)]
chapter.claim("time-adds-bias", OURS, "At a small step, longer training lowers it further.", tests, chosen, needs=loud)

# %% [markdown]
# That stopping early acts as a penalty on faint directions is well known for linear models {cite:p}`ali2019`, and
# [an appendix](dynamics.py) follows it in time. The other two parts need more explaining.
#
# ## Is it the step, or its noise?
#
# A smaller step changes two things. A large step cannot settle where the loss is [sharp](#term-sharpness), whatever
# the batch {cite:p}`cohen2021,lewkowycz2020`. And random batches add a noise whose effect goes as the step divided by
# the batch size {cite:p}`smith2021`. We can turn each down alone: a smaller step with a smaller batch keeps the noise,
# and a larger batch keeps the step. Every recipe in {numref}`fig-step` has the same flow time.

# %%
stepped = stepping.run()
here = stepped[(stepped.ratio == task.ratio) & (stepped.core_amplification == p.core_amplification)]
figure, axes = sc.plots.panels(len(ends), height=3.4, sharex=True)
for ax, depth in zip(axes, ends, strict=True):
    found = [effects.mean(here[(here.depth == depth) & (here.recipe == name)]) for name in tried]
    ax.errorbar([one.mean for one in found], list(tried), xerr=[one.half for one in found], fmt="o", capsize=2)
    ax.set(xlabel="Bias", ylim=(len(tried) - 0.5, -0.5))
    ax.set_title(f"{show.count(depth, 'ReLU layer')}", fontsize=10, loc="left")
    ax.axvline(0, color="0.6", lw=0.8)
caption = f"Bias at equal flow time, at ratio {p.ratio:g}: {show.spread(p.small_seeds)}. A smaller step is {slow} times smaller, and a much smaller one {slow**2} times. The large batch has {p.large_batch} examples. Weights are averaged over the last tenth of the epochs."
show.figure(figure, "fig-step", caption, "Bias under each of seven recipes, for a shallow and a deep network.")
deepest = here[here.depth == ends[-1]].groupby("recipe").bias.mean()
steps = deepest[["Usual", "Smaller step, less noise", "Much smaller step"]]
reading = f"With {show.count(ends[-1], 'layer')} of {small(ends[-1], long).width} units, the bias is {steps.iloc[0]:z.2f} at the usual step, {steps.iloc[1]:z.2f} at the smaller and {steps.iloc[2]:z.2f} at the much smaller."
if steps.iloc[1] - steps.iloc[2] > 0.05:
    reading += (
        " So the smaller step is not yet gradient flow, and some of what we call the remainder may be the step's too."
    )
show.say(reading)


# %%
def between(depth, first, second, runs=here):
    return effects.contrast(runs[runs.depth == depth], "recipe", first, second)


USUAL, SAME_NOISE, SAME_STEP, BOTH = CROSSED
shallow = ends[0]
deep = ends[-1]
needs = loud | {"a shallow network and a deep one": shallow == 1 < deep}
tests = [above("Bias with the usual batch minus a larger one", between(deep, USUAL, SAME_STEP), 0.05)]
tests += [above("Bias with averaged weights minus a larger batch", between(deep, list(tried)[-1], SAME_STEP), 0.05)]
statement = "In a deep network the noise adds bias, and averaging the last weights does not undo it."
chapter.claim("noise-adds-bias", OURS, statement, tests, chosen, needs=needs)
tests = [
    above("With the larger batch: bias at the usual step minus the small one", between(shallow, SAME_STEP, BOTH), 0.05)
]
statement = "In one ReLU layer the step adds bias by its size, apart from its noise."
chapter.claim("sharpness-adds-bias", OURS, statement, tests, chosen, needs=needs)

# %% [markdown]
# If the noise only left the last weights in a random place, averaging them would take away as much bias as a larger
# batch does. If it does not, that bias was built in along the way.
#
# Both effects should need a loud input, since sharpness grows as the square of the input's size. The table repeats
# the comparison at another ratio and another core amplification $\alpha_c$. Each entry is the bias that goes when the
# usual recipe is changed.

# %%
rows = [
    (f"{depth}", f"{ratio:g}", f"{alpha:g}", *(str(between(depth, USUAL, name, part)) for name in list(CROSSED)[1:]))
    for (depth, ratio, alpha), part in stepped.groupby(["depth", "ratio", "core_amplification"])
]
show.table(pd.DataFrame(rows, columns=["Layers", "Ratio", r"$\alpha_c$", *list(CROSSED)[1:]]))
paired = stepped.pivot(index=["seed", "depth", "ratio", "core_amplification"], columns="recipe", values="bias")
paired = (paired[USUAL] - paired[BOTH]).reset_index(name="step").query("core_amplification == @p.core_amplification")
rise = effects.contrast(paired, "ratio", p.ratio, p.quiet_ratio, "step", ["depth"])
tests = [above(f"The step's part at ratio {p.ratio:g} minus ratio {p.quiet_ratio:g}, over depths", rise, 0.05)]
statement = "The step's part of the bias grows with the shortcut's amplification."
chapter.claim("step-needs-loudness", OURS, statement, tests, needs=in_time | {"a lower ratio": p.quiet_ratio < p.ratio})

# %% [markdown]
# The sign of this effect is not universal. With other data and with cross-entropy, {cite:t}`barsbey2025` and
# {cite:t}`mirzaie2026` report that large steps *reduce* the use of a spurious feature.
#
# ### Is a worse feature still preferred?
#
# The paper's headline is that a network can *prefer* the worse feature: its [reliance](#term-reliance) rises above 0.
# In [our copy of the paper's Fig. 2](availability.py) that happens only in the loudest corner of the grid, so we
# train the large network again there, at the small step ({numref}`fig-corner`).

# %%
corner = cornering.run()
figure, axes = sc.plots.panels(corner.shortcut_predictivity.nunique(), height=2.9, sharey=True)
for ax, (rho, part) in zip(axes, corner.groupby("shortcut_predictivity"), strict=True):
    sc.plots.means(part, "ratio", "reliance", "step", ax, f"Shortcut predicts {rho:.0%}")
    ax.axhline(0, color="0.6", lw=0.8, zorder=0)
caption = f"Reliance of the large network at the usual and the small step, at equal flow time: {show.spread(p.seeds)}. Above 0 it prefers the shortcut. The core predicts {p.core_predictivity:.0%}."
show.figure(figure, "fig-corner", caption, "Reliance against amplification ratio, at the usual and the small step.")
gentle = corner[corner.step == "Small"].eval("core_reliance = -reliance")
found = {cell: effects.mean(part, "reliance") for cell, part in gentle.groupby(["ratio", "shortcut_predictivity"])}
still = [f"ratio {ratio:g} with predictivity {rho:g}" for (ratio, rho), one in found.items() if one.low > 0]
show.say(
    f"At the small step, the cells in which the shortcut is shown to be preferred are: {'; '.join(still) or 'none'}."
)

# %%
headline = corner[(corner.ratio == task.ratio) & (corner.shortcut_predictivity == p.shortcut_predictivity)]
fall = effects.contrast(headline, "step", "Usual", "Small", "reliance")
tests = [above(f"Reliance at the usual step minus the small one, ratio {p.ratio:g}", fall, 0.05)]
tests += [
    guard(
        above(f"Preference for the core at the small step, ratio {ratio:g}", effects.mean(part, "core_reliance"), -0.05)
    )
    for (ratio, _), part in gentle.query("shortcut_predictivity < core_predictivity").groupby(
        ["ratio", "shortcut_predictivity"]
    )
]
needs = loud | {"a shortcut that predicts worse": p.shortcut_predictivity < p.core_predictivity}
statement = "At a small step the large network does not prefer the worse feature."
chapter.claim("preference-needs-step", OURS, statement, tests, chosen, needs=needs)
if chapter.holds("preference-needs-step"):
    show.say(
        "At the smaller step, the network no longer prefers the feature that predicts worse.", excerpt="preference"
    )

# %% [markdown]
# ## Why the boundary bends
#
# What does a network learn while it cannot yet make full use of the core? {numref}`fig-bend-example` has a hint: a
# nonlinear network's boundary need not be a tilted line. It follows the optimal one through the middle, and then bends away.

# %%
figure = sc.plots.networks(example.run(), task, "One {activation} layer")
caption = (
    f"Decisions of two networks under the usual recipe, at ratio {p.ratio:g}. The dashed line is the Bayes boundary."
)
show.figure(
    figure, "fig-bend-example", caption, "The latent plane shaded by the decisions of a ReLU and a tanh network."
)

# %% [markdown]
# Write $s$ for the shortcut and $c$ for the core. A loud $s$ sweeps across a unit's nonlinearity, so any function of
# $s$ comes cheaply. A faint $c$ barely moves a unit, so only its first-order effect does. Suppose, then, that the
# network can learn any function of the form
#
# $$
# f(s, c) = g(s) + h(s)\,c,
# $$
#
# and no other. Under squared error, the best such function is, at each $s$, the straight-line regression of the label
# on $c$. With class means $\mu_s, \mu_c$ and correlation $\sigma$, the label's mean given $s$ is
# $m = \tanh(\mu_s s)$. What $s$ does not explain of the core, $r = c - \sigma s$, has the mean $\pm\delta$ in each class,
# where $\delta = \mu_c - \sigma\mu_s$, and the variance $v = 1 - \sigma^2$. That is all that a regression needs.

# %% tags=["show-input"]
s, r, mu_s, delta, v = sp.symbols("s r mu_s delta v", real=True)
m = sp.tanh(mu_s * s)
regression = m + delta * (1 - m**2) / (v + delta**2 * (1 - m**2)) * (r - delta * m)
(bend,) = sp.solve(regression, r)
(straight,) = sp.solve(mu_s * s + delta * r / v, r)  # where the log odds are 0
show.equation(r"r_\text{bent}", sp.simplify(bend))
show.equation(r"r_\text{Bayes}", straight)

# %% [markdown]
# The two boundaries touch at the origin, and then the hyperbolic sine runs away. Where the shortcut is large, one
# class is rare, and a regression line never falls far enough to predict it: least squares is paid for the many
# examples that it gets nearly right, and not for the sign of the few. The formula holds no amplification, depth or
# step, and nothing in it is fitted. {numref}`fig-bend` lays it over trained networks.

# %%
numeric = sp.lambdify((s, r, mu_s, delta, v), regression)


def bent_scores(cell, z):
    (first, second) = cell.latents.means
    sigma = cell.correlation
    return numeric(z[:, 0], z[:, 1] - sigma * z[:, 0], first, second - sigma * first, 1 - sigma**2)


def against_theory(cell, decisions):
    z = cell.latents.probe_grid()
    latents = cell.latents
    rules = {"bent": bent_scores(cell, z), "bayes": latents.probe_scores(latents.bayes_weights())}
    shared = {name: np.nan if decisions is None else np.mean(decisions * rule > 0) for name, rule in rules.items()}
    return shared["bent"], shared["bent"] - shared["bayes"], sc.measures.reliance(rules["bent"], z)


bent = bent_plan.run()
found = [against_theory(run.task, decisions) for run, decisions in zip(bent_plan.runs, bent.decisions, strict=True)]
bent[["agreement", "gain", "bent_reliance"]] = np.array(found)
bent["miss"] = (bent.reliance - bent.bent_reliance).abs()

# %%
sigma = p.correlations[len(p.correlations) // 2]
rhos = sorted({p.predictivities[-3:][0], p.predictivities[-1]})
shown = bent[(bent.ratio == task.ratio) & (bent.correlation == sigma)]
figure, axes = sc.plots.panels(2 * len(rhos), height=3.1)
for ax, (rho, name) in zip(axes, product(rhos, ["relu", "tanh"]), strict=True):
    (cell,) = cells(predictivities=[rho], correlation=sigma)
    part = shown.query("shortcut_predictivity == @rho and activation == @name")
    title = f"{LARGE if name == 'relu' else 'One tanh layer'}; shortcut predicts {rho:.0%}"
    sc.plots.boundaries(cell.latents.probe_grid(), part, cell.latents.bayes_weights(), ax, title)
    fine = np.meshgrid(*(np.linspace(-3 * mean, 3 * mean, 200) for mean in cell.latents.means))
    ax.contour(
        *fine,
        bent_scores(cell, np.stack(fine, -1).reshape(-1, 2)).reshape(200, 200),
        [0],
        colors="#CC0066",
        linestyles=":",
    )
ax.plot([], [], color="#CC0066", ls=":", label="Bent boundary, in theory")
figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
caption = f"The boundary of the majority of {show.count(p.seeds, 'network')} at ratio {p.ratio:g}, beside the Bayes boundary and the bent one. The large network has the usual recipe, and the tanh layer trains {longer} times as long."
show.figure(
    figure,
    "fig-bend",
    caption,
    "Trained networks' decision boundaries, the Bayes boundary and the derived bent boundary.",
)

# %% [markdown]
# We found the formula by looking at one cell of the paper's grid. The tests use every predictivity and three
# correlations, and a direct regression on drawn points checks the algebra.

# %%
z, y = task.latents.draw(400_000, np.random.default_rng(0))
near = np.abs(z[:, 0] - 1) < 0.05
by_hand = np.polyval(np.polyfit(z[near, 1], y[near], 1), [-1, 1])
algebra = guard(
    agrees(
        "The formula and a regression on points near $s = 1$",
        bent_scores(task, np.array([[1, -1], [1, 1]])),
        by_hand,
        0.05,
    )
)
very_loud = in_time | {"a ratio of 16 or more": p.ratio >= 16}
grid = ["correlation", "shortcut_predictivity"]
tanh, relu = (bent[bent.activation == name] for name in ("tanh", "relu"))
tests = [
    within(f"Distance from its reliance to the formula's, correlation {sigma:g}", effects.mean(part, "miss", grid), 0.1)
    for sigma, part in tanh.groupby("correlation")
]
statement = "Under a loud shortcut, one tanh layer has the reliance of the bent boundary."
chapter.claim("tanh-bends", OURS, statement, [*tests, algebra], needs=very_loud)
if chapter.holds("tanh-bends"):
    finding = "A nonlinear network's boundary can also bend. We derive a curve, with nothing fitted, that predicts the bias of one layer of tanh units under a loud shortcut."
    show.say(finding, excerpt="bend")

# %%
words = "Share of probes decided as by the bent boundary, less the share as by Bayes'"
tests = [
    above(f"{words}, correlation {sigma:g}", effects.mean(part, "gain", grid), 0.02)
    for sigma, part in relu[relu.ratio == task.ratio].groupby("correlation")
]
tests += [
    above(
        f"The same at ratio {p.ratio:g} minus ratio 1",
        effects.contrast(relu, "ratio", task.ratio, 1, "gain", grid),
        0.02,
    )
]
statement = (
    "Under a loud shortcut and the usual recipe, the large network is nearer to the bent boundary than to Bayes'."
)
chapter.claim("deep-bends", OURS, statement, [*tests, algebra], needs=very_loud)

# %% [markdown]
# ## The remainder, and the bias terms
#
# To bend, a network needs a function of the shortcut that is odd, as the labels are, and yet not linear. A tanh unit
# is one. A layer of ReLU units with no [bias terms](#term-bias-terms) has none, since
# $\operatorname{relu}(t) - \operatorname{relu}(-t) = t$. On symmetric data it therefore learns as a linear network does,
# which {cite:t}`basri2019` and {cite:t}`zhang2025` showed before us.
#
# The kernel says what bias terms add. A unit's bias is a weight on an input that is always 1, so its gradient is the
# unit's readout weight wherever the unit is on. Two inputs at an angle $\theta$ share such a gradient as often as a
# random unit is on for both. At the start of training, when the bias terms are 0, the neural tangent kernel gains that
# share as a new term. Only its odd part, half the change when one input is reversed, can fit labels of ±1.

# %% tags=["show-input"]
theta, phi, u = sp.symbols("theta phi u", real=True)
both_on = 2 * sp.integrate(1 / (2 * sp.pi), (phi, theta - sp.pi / 2, sp.pi / 2))  # twice the chance
ntk = theory.profile("ntk")
from_weights = ntk.subs(*ntk.free_symbols, theta)
for name, term in {"weights": from_weights, "biases": both_on}.items():
    odd = sp.simplify((term - term.subs(theta, sp.pi - theta)) / 2)
    show.equation(rf"\text{{odd}}_\text{{{name}}}", odd.subs(sp.cos(theta), u).subs(theta, sp.pi / 2 - sp.asin(u)))

# %% [markdown]
# Here $u = \cos\theta$. The weights' part, once multiplied by the inputs' lengths, is their inner product: a linear
# kernel. The bias terms' part is an arcsine, and does not grow with the inputs. Under a loud shortcut nearly all
# inputs lie along one axis, so $u$ is near ±1, and this term offers the network the *sign* of the shortcut as a
# feature. So we predict that taking the bias terms away removes the remainder of one ReLU layer, and leaves that of
# tanh. Deeper ReLU networks without them are not linear, but still cannot level off along any ray from the origin. The
# diamonds in {numref}`fig-causes` show the outcome.

# %%
shares["from_terms"] = shares.remainder - shares["no bias terms"]
one = f"ReLU, 1 × {p.width}"
tests = [above("Remainder with bias terms minus without", share(one, "from_terms"), 0.05)]
tests += [guard(within("Remainder without them", share(one, "no bias terms"), 0.1))]
statement = "The remainder of one ReLU layer vanishes without bias terms."
chapter.claim("remainder-needs-terms", OURS, statement, tests, chosen, needs=loud)
if chapter.holds("remainder-needs-terms"):
    finding = f"In one ReLU layer, most of what remains needs the constants that its units add to their inputs: without them it falls from {share(one, 'remainder').mean:.2f} to {share(one, 'no bias terms').mean:z.2f}."
    show.say(finding, excerpt="remainder")
deeper = [name for name in RELU[1:] if name != one]
tests = [above(f"{name}: remainder with bias terms minus without", share(name, "from_terms"), 0.05) for name in deeper]
chapter.claim("deep-remainder", OURS, "Bias terms add to a deep ReLU network's remainder.", tests, chosen, needs=loud)
pairs = [(name, name.replace("tanh", "ReLU")) for name in NAMES if name.startswith("tanh")]
gaps = {name: effects.contrast(shares, "network", name, other, "no bias terms") for name, other in pairs}
tests = [above(f"Remainder without bias terms: {name} minus ReLU", gap, 0.05) for name, gap in gaps.items()]
chapter.claim(
    "tanh-remainder", OURS, "A tanh network needs no bias terms for its remainder.", tests, chosen, needs=loud
)

# %% [markdown]
# ## Theorem 4 on real networks
#
# [The paper's theorem](kernels.py) is about a network that differs from its experiments' in four ways. Its targets
# are 0 and 1, it has no bias terms, it is *lazy* (its weights move so little that it learns by a fixed kernel), and
# each class has shrunk to a point. We cross all four. Our network's units come in pairs that cancel, so that it starts
# as a constant, as kernel regression does. We make it lazy by enlarging its weights and shrinking its step to match
# {cite:p}`chizat2019`, and call the ordinary network *rich*. For targets of 0 and 1 we train on twice those, so that the gap between the classes stays 2.
#
# Beside each network stands exact regression with its kernel at infinite width, stopped at the same flow time.


# %% tags=["show-input"]
def tangent_kernel(terms, gain=GAINS["Lazy"], units=p.lazy_width):
    """Of the lazy network from Glorot's weights, over the square of its gain."""

    def kernel(x, other):
        of_readout = theory.gram("arccos", x, other)
        lengths = np.outer(np.linalg.norm(x, axis=1), np.linalg.norm(other, axis=1))
        on = sp.lambdify(theta, both_on)(np.arccos(np.clip(x @ other.T / lengths, -1, 1)))
        return (
            units / (units + p.dimension) * of_readout
            + units / (units + 1) * (x @ other.T + terms) * on
            + terms / gain**2
        )

    return kernel


# %%
def population(cell, along=44, across=22):
    """Points that stand for the data, each with its mean label. They crowd near s = 0, where the kernel turns fast."""
    (first, second) = cell.latents.means
    latents = cell.latents
    stretch = np.linspace(-1, 1, along) * np.arcsinh(3 * (first + 4))
    z = np.stack(
        np.meshgrid(np.sinh(stretch) / 3, np.linspace(-1, 1, across) * (second + 4), indexing="ij"), -1
    ).reshape(-1, 2)
    up, down = (multivariate_normal(sign * np.array(latents.means), latents.covariance).pdf(z) for sign in (1, -1))
    mass = (up + down) * np.repeat(np.cosh(stretch), across)
    kept = mass > 1e-6 * mass.max()
    return Points(z[kept] * amplitudes(cell), (up - down)[kept] / (up + down)[kept], mass[kept] / mass[kept].sum())


def amplitudes(cell):
    return np.array([cell.shortcut.amplification, cell.core.amplification])


# %%
flow = theory.gradient_flow(2 * longer * flow_time)  # our squared error has no factor of ½
exact = {}
for factor, terms in product(p.covariances, (False, True)):
    cell = tightened(factor)
    spectrum = theory.Spectrum(tangent_kernel(terms), population(cell))
    z = cell.latents.probe_grid()
    learnt = spectrum.functions(z * amplitudes(cell)) * flow(spectrum.eigenvalues)
    for targets, start in STARTS.items():
        scores = start + learnt @ spectrum.coefficients(spectrum.points.y - start)
        exact[factor, terms, targets] = sc.measures.reliance(scores, z) - cell.bayes_reliance()
tested = theorem.run()
tested["kernel_bias"] = [exact[key] for key in zip(tested.covariance, tested.bias_terms, tested.targets, strict=True)]

# %%
figure, axes = sc.plots.panels(4, height=2.7, sharey=True)
for ax, (terms, targets) in zip(axes, product((False, True), STARTS), strict=True):
    part = tested[(tested.bias_terms == terms) & (tested.targets == targets)]
    sc.plots.means(
        part, "covariance", by="regime", ax=ax, title=f"Targets {targets}, {'with' if terms else 'no'} bias terms"
    )
    ax.plot([exact[factor, terms, targets] for factor in sorted(p.covariances)], "k_", ms=26, label="Kernel regression")
    ax.legend().remove()
    ax.set_xlabel("Covariance within a class (usual: 1)")
figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
caption = f"Bias of one ReLU layer of {p.lazy_width} units at ratio {p.quiet_ratio:g}, after {longer} times the usual flow time: {show.spread(p.seeds)}. The theorem's setting is the lazy network at the left of the panel with targets 0 and 1 and no bias terms. The experiments' is the rich one at the right of that with targets ±1 and bias terms."
show.figure(
    figure,
    "fig-theorem",
    caption,
    "Bias against covariance for rich and lazy networks and kernel regression, in four settings.",
)
usual = tested[tested.covariance == max(p.covariances)].groupby(["bias_terms", "targets"]).bias.mean().unstack()
gap = usual["0 and 1"] - usual["±1"]
show.say(
    f"At the largest covariance, and averaged over rich and lazy networks, the theorem's targets add {gap[False]:z.2f} to the bias without bias terms, and {gap[True]:z.2f} with them. "
    "Towards the left of each panel the classes shrink to points. Few examples then lie where the features disagree, so little teaches a network what to do there."
)

# %%
widest = tested[tested.covariance == max(p.covariances)]
tightest = min(p.covariances)
needs = in_time | {"a ratio above 1": p.quiet_ratio > 1}
tests = [
    above(f"{regime}: bias with targets 0 and 1 minus ±1", effects.contrast(part, "targets", "0 and 1", "±1"), 0.05)
    for regime, part in widest[~widest.bias_terms].groupby("regime")
]
statement = "Without bias terms, the theorem's targets give one ReLU layer a bias that the experiments' targets do not."
chapter.claim("targets-add-bias", OURS, statement, tests, needs=needs)
linear_in_effect = tested[~tested.bias_terms & (tested.targets == "±1")]
rise = effects.contrast(linear_in_effect, "covariance", tightest, max(p.covariances), over=["regime"])
tests = [
    above(f"Bias at covariance {tightest:g} minus {max(p.covariances):g}, targets ±1 and no bias terms", rise, 0.05)
]
statement = "Shrinking the classes towards points, as the theorem does, biases even a network that learns linearly."
chapter.claim("points-add-bias", OURS, statement, tests, needs=needs)

# %%
points = tightened(1).sample(0).train.x[:8]
wide = Mirrored(1, 16_384, init_scale=GAINS["Lazy"]).untrained(points, seed=0)
gradients = [torch.autograd.grad(wide(x).sum(), list(wide.parameters())) for x in torch.tensor(points)]
gradients = torch.stack([torch.nn.utils.parameters_to_vector(one) for one in gradients]).numpy() / GAINS["Lazy"]
derived = tangent_kernel(True, units=16_384)(points.astype(float), points.astype(float))
distance = np.linalg.norm(gradients @ gradients.T - derived) / np.linalg.norm(derived)
by_autograd = guard(agrees("The kernel and a wide network's gradients, relative to its size", distance, 0, 0.1))


# %%
def against_kernel(cell, first):
    targets, terms, factor = cell
    name = f"Network minus kernel: targets {targets}, {'with' if terms else 'no'} bias terms, covariance {factor:g}"

    def test(runs):
        return within(name, effects.mean(runs.assign(excess=runs.bias - exact[factor, terms, targets]), "excess"), 0.1)

    return lazy_again[cell].settle(test, first) if cell in lazy_again else test(first)


lazy = tested[tested.regime == "Lazy"].groupby(["targets", "bias_terms", "covariance"])
tests = [against_kernel(cell, part) for cell, part in lazy]
chapter.claim(
    "lazy-is-kernel", OURS, "Kernel regression gives the lazy network's bias.", [*tests, by_autograd], ["`lazy_scale`"]
)
if any(test.outcome == "fail" for test in tests):
    show.say(
        "So the kernel is not a safe guide even to this network, whose width and weights are large but finite. We have not tested whether a wider or lazier one closes the gap."
    )

# %% [markdown] tags=["appendix"]
# ## The linear networks that diverged
#
# At the paper's step, a linear network diverges in the loudest cells, so [the test of its bias](architecture.py) left
# out just those where bias was likeliest. We train them again at equal flow time, with the step divided by the square
# of the excess amplification. One ReLU layer, at the same step, shows that there was a bias to find.

# %%
stable = stabilising.run() if stabilising.runs else None
tests = []
rows = []
for (alpha, ratio), part in stable.groupby(["core_amplification", "ratio"]) if stabilising.runs else []:
    where = rf"$\alpha_c$ = {alpha:g}, ratio {ratio:g}"
    linear = part[part.activation == "linear"]
    by_cell = {rho: effects.mean(cell) for rho, cell in linear.groupby("shortcut_predictivity")}
    gap = effects.contrast(part[part.shortcut_predictivity == p.shortcut_predictivity], "activation", "relu", "linear")
    tests += [
        within(f"Linear bias over predictivities, {where}", effects.mean(linear, over=["shortcut_predictivity"]), 0.1)
    ]
    tests += [above(f"ReLU minus linear, {where}", gap, 0.05)]
    worst = max(by_cell, key=lambda rho: by_cell[rho].mean)
    rows += [
        (where, f"{part.learning_rate.iloc[0]:g}", (part.status == "diverged").sum(), f"{by_cell[worst]} at {worst:g}")
    ]
show.table(
    pd.DataFrame(rows, columns=["Cells", "Step", "Runs that diverged", "Largest linear bias, and its predictivity"])
)
statement = (
    "At a stable step, a linear network has next to no bias in the loudest cells too, where one ReLU layer has some."
)
chapter.claim("linear-when-stable", "Fig. 3C", statement, tests, ["`core_amplification`"], needs=in_time)

# %% [markdown]
# ## What follows
#
# Our remainder is only what two changes leave, so we have not measured how much of the bias is the bend.
# But a bias is a fact about a network *and its training*, and one number for it hides parts that answer to different
# changes. [The next chapter](components.py) uses those parts to predict what the parts of a modern network do. All of this was measured
# on two Gaussian features under squared error and plain SGD, and we have not split the bias of a network on images.

# %%
second = [plan.run() for plan in (time_again, *lazy_again.values()) if plan.runs]
chapter.offer_runs(split, stepped, corner, bent, tested, *([stable] if stabilising.runs else []), *second)
