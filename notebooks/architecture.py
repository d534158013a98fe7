# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Which networks take the shortcut?
#
# Does it take a deep or a nonlinear network to prefer an available feature? {cite:t}`hermann2024` report in their §4 that
# depth and nonlinearity both add to the [bias](#term-bias), and that a linear network has next to none.

# %% tags=["parameters"]
# None leaves a value to the scale; the next cell lists those values.
scale: str = "standard"  # quick, standard or paper
seeds: int = None  # Runs in each cell
depths: list[int] = None  # Depth experiment: hidden layers
widths: list[int] = None  # Depth experiment: units in a hidden layer
activation: str = "relu"  # Depth experiment: hidden activation
depth_ratio: float = None  # Depth experiment: amplification ratio
depth_predictivity: float = None  # Depth experiment: predictivity of the shortcut
activations: list[str] = None  # Activations that are compared with linear
activation_depth: int = None  # Activation experiment: hidden layers
activation_ratio: float = None  # Activation experiment: amplification ratio
ratios: list[float] = None  # One hidden layer: amplification ratios
predictivities: list[float] = None  # One hidden layer: predictivities of the shortcut
other_amplifications: list[float] = None  # One hidden layer: other core amplifications
width: int = 128  # Units in a hidden layer, outside the depth experiment
correlation: float = 0.6  # Correlation of the two features within a class
core_predictivity: float = 0.9  # Predictivity of the core feature
core_amplification: float = 0.1  # Amplification of the core feature
dimension: int = 100  # Length of an input vector
train_size: int = 3200  # Training examples
optimizer: str = "sgd"  # sgd, adam or adamw
loss: str = "mse"  # mse or cross_entropy
learning_rate: float = 0.01  # Step size
weight_decay: float = 0.0  # Weight decay
batch_size: int = 64  # Examples in a step
epochs: int = 100  # Passes over the training set
momentum: float = 0.0  # Momentum of SGD
schedule: str = "constant"  # constant, cosine or warmup_cosine
norm: str = None  # layer or batch, before each activation
residual: bool = False  # Add each hidden layer's input to its output
dropout: float = 0.0  # Share of units dropped in training
init_scale: float = 1.0  # Factor on the initial weights
bias: bool = True  # Give the layers bias terms
noise: float = 0.0  # Noise on the inputs; LDA sees none, so some bias is then rational
reliance_form: str = "signed"  # signed, or absolute as in the paper's later version
device: str = "auto"  # auto, cpu, cuda or mps
store: str = ""  # Folder for new runs; by default .shortcut/runs
fresh: bool = False  # Ignore the recorded runs
train: bool = True  # Train the runs that are missing

# %% tags=["design"]
from itertools import pairwise

import pandas as pd

import shortcut as sc
from shortcut.book.author import Chapter, above, effects, guard, material, shortcut_grid, show, spelt, within

paper = {"seeds": 10, "depths": [1, 2, 4, 8], "widths": [32, 64, 128, 256], "depth_ratio": 64}
paper |= {"depth_predictivity": 0.85, "activations": ["relu", "tanh"], "activation_depth": 2, "activation_ratio": 32}
paper |= {"ratios": [1, 2, 4, 8, 16, 32, 64], "predictivities": [0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9]}
paper |= {"other_amplifications": [0.05, 0.2]}
quick = {"seeds": 3, "depths": [1, 4, 8], "widths": [32, 64], "ratios": [1, 16, 64], "predictivities": [0.7, 0.85, 0.9]}
chapter = Chapter("architecture", globals(), paper, quick)
p, base = chapter.settings, chapter.vectors()
nonlinear = [name for name in p.activations if name != "linear"]
sizes = [chapter.mlp(depth=depth, width=width) for depth in p.depths for width in p.widths]
by_depth = chapter.plan(shortcut_grid(base, [p.depth_ratio], [p.depth_predictivity]), sizes, name="depth")
matched = shortcut_grid(base, [p.activation_ratio], [p.core_predictivity])
compared = [chapter.mlp(depth=p.activation_depth, activation=name) for name in ["linear", *nonlinear]]
by_activation = chapter.plan(matched, compared, name="activation")
example = chapter.plan(matched, compared, seeds=[0], live=True)


def one_layer(amplification, names, experiment):
    scaled = chapter.vectors(core=sc.Feature(p.core_predictivity, amplification))
    models = [chapter.mlp(depth=1, activation=name) for name in ["linear", *names]]
    return chapter.plan(shortcut_grid(scaled, p.ratios, p.predictivities), models, name=experiment)


shallow = one_layer(p.core_amplification, nonlinear, "one layer")
rescaled = {alpha: one_layer(alpha, nonlinear[:1], "other amplifications") for alpha in p.other_amplifications}

# %%
deep, activated = by_depth.run(), by_activation.run()
at_depth, with_activation = deep.groupby("depth").bias.mean(), activated.groupby("activation", sort=False).bias.mean()
depths = " and ".join(
    f"{at_depth[n]:z.2f} with {show.count(n, 'hidden layer')}" for n in sorted({min(p.depths), max(p.depths)})
)
kinds = ", ".join(f"{value:z.2f} for a {spelt(name)} network" for name, value in with_activation.items())
deeper = effects.contrast(deep, "depth", max(p.depths), min(p.depths), over=["width"])
gains = {name: effects.contrast(activated, "activation", name, "linear") for name in nonlinear}
if gains and all(above("", gain, 0).outcome == "pass" for gain in [deeper, *gains.values()]):
    lead = "At these settings, depth and nonlinearity both add bias."
else:
    lead = "These runs do not show that depth and nonlinearity both add bias."
show.say(f"**{lead}** In the experiment on depth, the mean bias is {depths}. In that on activations it is {kinds}.")

# %%
chapter.show_settings()

# %% [markdown]
# ## Depth and width
#
# {numref}`fig-depth` holds one shortcut fixed, at one [predictivity](#term-predictivity) and one [ratio](#term-ratio),
# and changes the size of the network. Read its map upwards for depth, and across for width. The effect of depth need
# not have the same sign for other shortcuts: [the forecast's chapter](forecast.py#the-trend-with-depth) measures it at random settings.

# %%
figure, (left, right) = sc.plots.panels(2)
sc.plots.heatmap(deep, "width", "depth", ax=left)
sc.plots.means(deep.groupby(["depth", "seed"], as_index=False).bias.mean(), "depth", ax=right, title="Mean over widths")
caption = f"Bias by depth and width, for a shortcut of predictivity {p.depth_predictivity:g} at ratio {p.depth_ratio:g}: {show.spread(p.seeds)}. After the paper's Fig. 3A."
show.figure(figure, "fig-depth", caption, "A heat map of bias by depth and width, and its mean against depth.")
at_width = deep.groupby("width").bias.mean()
show.say(
    f"From one depth to another the mean bias moves by up to {at_depth.max() - at_depth.min():.2f}, and from one width to another by up to {at_width.max() - at_width.min():.2f}."
)


# %%
def deeper(shallow, depth):
    return effects.contrast(deep, "depth", depth, shallow, over=["width"])


chosen, least, most = ["`core_amplification`"], min(p.depths), max(p.depths)
tests = [above(f"Bias at depth {most} minus depth {least}, over widths", deeper(least, most), 0.05)]
tests += [guard(above(f"No fall from depth {a} to {b}", deeper(a, b), -0.05)) for a, b in pairwise(p.depths)]
statement = f"For a shortcut of predictivity {p.depth_predictivity:g} that is amplified {p.depth_ratio:g} times as much as the core, bias grows with depth."
chapter.claim("depth", "Fig. 3A", statement, tests, chosen)

# %% [markdown] tags=["appendix"]
# ## The activation
#
# Here the two features predict equally well, so an optimal classifier weighs them alike and its boundary
# is the diagonal. At a given [seed](#term-seed), the networks see the same data in the same order and start from the same
# weights, so only the activation sets them apart. In {numref}`fig-activation-example`, which shows one seed, a boundary
# that is steeper than the dashed line favours the shortcut. {numref}`fig-activation` has all seeds.

# %%
figure = sc.plots.networks(example.run(), matched[0], "{activation}")
caption = "Decisions of networks that differ only in their activation. The dashed line is the Bayes boundary."
alt = "The latent plane shaded by each network's decisions, with the diagonal Bayes boundary."
show.figure(figure, "fig-activation-example", caption, alt)

# %%
figure = sc.plots.means(activated, "activation", ax=sc.plots.panels(height=2.8)[1][0])
caption = f"Bias at depth {p.activation_depth} and ratio {p.activation_ratio:g}, with equal predictivities: {show.spread(p.seeds)}. After the paper's Fig. 3B."
show.figure(figure, "fig-activation", caption, "Bias for each activation, with intervals.")
if (plain := effects.mean(activated[activated.activation == "linear"])).low > 0.1:
    show.say(f"The linear network is not free of bias here: its own is {plain}.")
tests = [above(f"Bias of {name} minus linear", gain, 0.05) for name, gain in gains.items()]
statement = "A nonlinear activation gives more bias than a linear one."
chapter.claim("nonlinearity", "Fig. 3B", statement, tests, chosen, needs={"a hidden layer": p.activation_depth > 0})

# %% [markdown]
# ## One hidden layer
#
# The smallest nonlinear network is the one that the paper's theory describes. Where the [Bayes](#term-bayes) classifier's [reliance](#term-reliance) is
# already −1, a small tilt towards the shortcut cannot register as bias, which would flatter a claim of no
# bias. So that claim is also tested on the *sensitive* cells alone: those where the Bayes reliance is short of
# ±1 and the ratio is above 1. {numref}`fig-one-layer` has the whole grid. A pale cell is unbiased, and
# the shortcut is louder towards the top and more predictive towards the right.

# %%
thin, cells = shallow.run(), ["ratio", "shortcut_predictivity"]
main = thin.activation.isin(["linear", *nonlinear[:1]])
figure = sc.plots.heatmaps(thin[main], title="one {activation} layer")
caption = "Mean bias with one hidden layer. † marks a cell where some runs diverged and × one where all did; diverged runs enter no mean. After the paper's Fig. 3C."
alt = "A heat map of bias for each activation, by shortcut predictivity and amplification ratio."
show.figure(figure, "fig-one-layer", caption, alt)

# %%
peaks = thin.groupby(["activation", *cells]).bias.mean().dropna().sort_values().groupby("activation").tail(1)
readings = [
    f"The {spelt(name)} network's worst cell has a bias of {peak:z.2f}, at ratio {ratio:g} and predictivity {rho:g}."
    for (name, ratio, rho), peak in peaks.items()
]
lost = f"Of {show.count(len(thin), 'run')}, {(thin.status == 'diverged').sum()} diverged."
show.say(f"{' '.join(readings)} The tests below average over cells, which dilutes such peaks. {lost}")

# %%
sensitive = [t.shortcut.predictivity for t in shortcut_grid(base, [1], p.predictivities) if abs(t.bayes_reliance()) < 1]


def unbiased(runs):
    linear = runs[runs.activation == "linear"]
    exposed = linear[linear.shortcut_predictivity.isin(sensitive) & (linear.ratio > 1)]
    parts = {"the grid": linear, "the sensitive cells": exposed}
    return [within(f"Linear bias over {name}", effects.mean(part, over=cells), 0.1) for name, part in parts.items()]


def biased(runs, name):
    gain = effects.contrast(runs[runs.ratio > 1], "activation", name, "linear", over=cells)
    return [above(f"Bias of {name} minus linear, ratios above 1", gain, 0.05)]


needs = {"no layer normalisation, which is not linear": p.norm != "layer"}
chapter.claim(
    "linear-unbiased", "Fig. 3C", "A linear network has next to no bias.", unbiased(thin), chosen, needs=needs
)
chapter.claim("one-relu-layer", "Fig. 3C", "One ReLU layer is enough to add bias.", biased(thin, "relu"), chosen)
chapter.claim("one-tanh-layer", "Fig. B.1", "One tanh layer is enough to add bias.", biased(thin, "tanh"), chosen)

# %% [markdown] tags=["appendix"]
# ## Does it rest on our choice of scale?
#
# The paper states the ratio of the amplifications and not their size, on the ground that only the ratio
# matters. Our default for the core's amplification was chosen because pilots with it matched the text's account of
# the paper's Fig. 3C, so the verdicts above are not a blind test. {numref}`fig-rescaled` repeats the grid at other sizes.
# If only the ratio mattered, its lines would be level.

# %%
tables = {alpha: plan.run() for alpha, plan in rescaled.items()}
scales = pd.concat([thin[main], *tables.values()])
scales = scales.groupby(["activation", "core_amplification", "seed"], as_index=False).bias.mean()
figure = sc.plots.means(scales, "core_amplification", by="activation", ax=sc.plots.panels(height=3)[1][0])
caption = f"Bias with one hidden layer, averaged over the grid's runs that did not diverge: {show.spread(p.seeds)}."
alt = "Bias of a linear and a nonlinear network against the core's amplification."
show.figure(figure, "fig-rescaled", caption, alt)
straight = scales[scales.activation == "linear"].groupby("core_amplification").bias.mean()
readings = " and ".join(
    f"{straight[a]:z.2f} with the core amplified by {a:g}" for a in straight.index[[0, -1]].unique()
)
show.say(f"The ratios are the same throughout. The linear network's bias is {readings}.")

# %%
for alpha, table in tables.items():
    statement = (
        f"With the core amplified by {alpha:g}, a linear network has next to no bias and one nonlinear layer adds some."
    )
    tests = unbiased(table) + biased(table, nonlinear[0] if nonlinear else "relu")
    chapter.claim(f"one-layer-at-{alpha:g}", "Fig. 3C", statement, tests, needs=needs)
    show.say(f"The tests leave out the runs that diverged: {(table.status == 'diverged').sum()} of {len(table):,}.")

# %% [markdown] tags=["appendix"]
# ## Other activations, and accuracy
#
# The grid of {numref}`fig-one-layer` follows for any other activation, and is read in the same way.

# %%
if not main.all():
    figure = sc.plots.heatmaps(thin[~main], title="one {activation} layer")
    caption = "Mean bias with one hidden layer of another activation. After the paper's Fig. B.1."
    show.figure(figure, "fig-one-layer-others", caption, "Bias by shortcut predictivity and amplification ratio.")

# %% [markdown]
# A biased network need not be an inaccurate one, since the features seldom disagree on data like those of training.
# {numref}`fig-architecture-accuracy` gives the accuracy in each of the three experiments.

# %%
figure, axes = sc.plots.panels(3, columns=3, height=3, sharey=True)
for ax, (x, runs) in zip(axes, {"depth": deep, "activation": activated, "ratio": thin}.items(), strict=True):
    splits = material.by_split(runs).groupby([x, "split", "seed"], as_index=False, sort=False).accuracy.mean()
    sc.plots.means(splits, x, "accuracy", "split", ax)
caption = f"Accuracy in the experiments on depth, on activations and on one hidden layer, averaged over their other settings: {show.spread(p.seeds)}. After the paper's Fig. B.5."
alt = "Training and validation accuracy against depth, activation and amplification ratio."
show.figure(figure, "fig-architecture-accuracy", caption, alt)
accuracy = deep.groupby("depth").val_accuracy.mean()
show.say(
    f"Across depths, validation accuracy lies between {accuracy.min():.1%} and {accuracy.max():.1%}, while the bias lies between {at_depth.min():z.2f} and {at_depth.max():z.2f}."
)

# %% [markdown]
# ## What follows
#
# These experiments change the network and keep its recipe: one step size, one length of training. But depth and the size
# of the inputs also change how fast a network learns, and how near its steps come to being unstable. So a difference
# between two networks here may be a difference in how they were trained, and not in what they can represent.
# [The kernel theory](kernels.py) is the paper's account of it, and [the chapter on causes](causes.py) varies the recipe.

# %%
chapter.offer_runs()
