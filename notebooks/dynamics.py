# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Time, scale and regularisation
#
# Does the [bias](#term-bias) go with longer training? {cite:t}`hermann2024` measure it at one moment, epoch 100. Here we
# let the clock run, and test two of their statements away from that moment: that only the [ratio](#term-ratio) of the
# amplifications matters (their §4), and that a linear network is unbiased (their §6). This chapter is in neither paper.

# %% tags=["parameters"]
# None leaves a value to the scale; the next cell lists those values.
scale: str = "standard"  # quick, standard or paper
seeds: int = None  # Runs in each cell
shortcut_predictivity: float = None  # Predictivity of the shortcut
shallow_ratio: float = None  # Scale and decay experiments: amplification ratio
durations: list[int] = None  # Scale experiment: epochs
other_amplifications: list[float] = None  # Scale experiment: other core amplifications
weight_decays: list[float] = None  # Decay experiment: weight decays
decay_epochs: int = None  # Decay experiment: epochs
depths: list[int] = None  # Floor experiment: hidden layers
floor_width: int = None  # Floor experiment: units in a hidden layer
depth_ratio: float = None  # Floor experiment: amplification ratio
long_durations: list[int] = None  # Floor experiment: epochs
ratios: list[float] = None  # Exchange rate: amplification ratios
predictivities: list[float] = None  # Exchange rate: predictivities of the shortcut
depth: int = None  # Hidden layers of the deep network
width: int = None  # Units in a hidden layer, outside the floor experiment
activation: str = "relu"  # Activation of the nonlinear networks
correlation: float = 0.6  # Correlation of the two features within a class
core_predictivity: float = 0.9  # Predictivity of the core feature
core_amplification: float = 0.1  # Amplification of the core feature
dimension: int = 100  # Length of an input vector
train_size: int = 3200  # Training examples
optimizer: str = "sgd"  # sgd, adam or adamw
loss: str = "mse"  # mse or cross_entropy
learning_rate: float = 0.01  # Step size
weight_decay: float = 0.0  # Weight decay, outside the decay experiment
batch_size: int = 64  # Examples in a step
epochs: int = 100  # Passes over the training set, where they are not varied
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
from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import minimize

import shortcut as sc
from shortcut.book.author import Chapter, Part, above, effects, shortcut_grid, show, spelt, with_epochs, within

paper = {"seeds": 10, "shortcut_predictivity": 0.85, "depth": 8, "width": 128, "shallow_ratio": 16}
paper |= {"durations": [25, 50, 100, 200, 400], "other_amplifications": [0.05, 0.2]}
paper |= {"weight_decays": [0, 0.003, 0.01, 0.03], "decay_epochs": 200}
paper |= {"depths": [1, 2, 4, 8], "floor_width": 64, "depth_ratio": 64, "long_durations": [25, 100, 400, 1600]}
paper |= {"ratios": [1, 2, 4, 8, 16, 32, 64], "predictivities": [0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9]}
quick = {"seeds": 3, "depth": 4, "width": 32, "durations": [25, 100, 400], "weight_decays": [0, 0.03]}
quick |= {"decay_epochs": 100, "depths": [1, 4], "floor_width": 32, "long_durations": [25, 100, 400]}
quick |= {"ratios": [1, 4, 16], "predictivities": [0.55, 0.75, 0.9]}
chapter = Chapter("dynamics", globals(), paper, quick, ours=True)
p, OURS = chapter.settings, "Ours: dynamics"


def task_at(ratio, amplification=p.core_amplification):
    base = chapter.vectors(core=sc.Feature(p.core_predictivity, amplification))
    return shortcut_grid(base, [ratio], [p.shortcut_predictivity])[0]


def by_network(tasks, models):
    return [Part(tasks, m, labels={"network": f"{m.activation}, depth {m.depth}"}) for m in dict.fromkeys(models)]


def narrow(depths, durations):
    return [with_epochs(chapter.mlp(depth=depth, width=p.floor_width), n) for depth in depths for n in durations]


sizes = sorted({p.core_amplification, *p.other_amplifications})
task, scaled = task_at(p.shallow_ratio), [task_at(p.shallow_ratio, alpha) for alpha in sizes]
thin = {name: chapter.mlp(depth=1, activation=name) for name in ("linear", p.activation)}
deep, grid = chapter.mlp(), shortcut_grid(chapter.vectors(), p.ratios, p.predictivities)
recipes = [chapter.make(sc.Training, weight_decay=decay, epochs=p.decay_epochs) for decay in p.weight_decays]
decaying = [chapter.mlp(depth=1, activation=name, training=recipe) for name in thin for recipe in recipes]
by_time = chapter.plan(scaled, [with_epochs(model, n) for model in thin.values() for n in p.durations], name="time")
by_scale = chapter.combine(by_network(scaled, [*thin.values(), deep]), name="scale")
by_decay = chapter.plan(task, decaying, name="decay")
by_depth = chapter.plan(task_at(p.depth_ratio), narrow(p.depths, p.long_durations), name="floor")
compared = [*thin.values(), chapter.mlp(depth=1, activation="tanh"), deep]
by_grid = chapter.combine(by_network(grid, compared), name="exchange")
example = chapter.plan(task, [with_epochs(thin["linear"], n) for n in p.durations[:3]], seeds=[0], live=True)

# Second samples, for the tests that the first seeds left open.
loudest, longest = task_at(p.depth_ratio), p.long_durations[-1:]
remains_again = chapter.second_sample([Part(loudest, narrow([2], longest))], 19, "bias remains")
grows_again = chapter.second_sample([Part(loudest, narrow([1, 8], longest))], 23, "floor by depth")
last_stretch = Part(loudest, narrow(p.depths, longest), checkpoints=p.long_durations[-2:])
floor_again = chapter.second_sample([last_stretch], 99, "floor")
stable = [task for task in grid if task.ratio <= 32]
rate_again = chapter.second_sample(by_network(stable, thin.values()), 93, "exchange")

# %%
timed = by_time.run().eval("clock = epochs * core_amplification ** 2").round({"clock": 10})
long = by_depth.run()
straight = timed[(timed.activation == "linear") & (timed.core_amplification == p.core_amplification)]
loud = {"a ratio above 1": p.shallow_ratio > 1, "no layer normalisation, which is not linear": p.norm != "layer"}
nonlinear = {"a nonlinear activation": p.activation != "linear"}
lasting = nonlinear | {"hidden layers": p.depths[0] > 0, "400 epochs or more": p.long_durations[-1] >= 400}
gone = within("", effects.mean(straight[straight.epochs == p.durations[-1]]), 0.1).given(loud)
stays = above("", effects.mean(long[long.epochs == p.long_durations[-1]], over=["depth"]), 0.05).given(lasting)


def course(runs):
    by_epoch = runs.groupby("epochs").bias.mean()
    return " and ".join(f"{by_epoch[n]:z.2f} at epoch {n:,}" for n in by_epoch.index[[0, -1]].unique()).replace(
        "-", "−"
    )


lead = "These runs do not show that a linear network's bias goes."
if gone.outcome == "pass":
    lead = "A linear network's bias goes."
if stays.outcome == "pass":
    lead += " A nonlinear network's does not, in the time that we gave it."
show.say(
    f"**{lead}** At ratio {p.shallow_ratio:g}, a linear network's bias is {course(straight)}. At ratio {p.depth_ratio:g}, the mean over {spelt(p.activation)} networks of each depth is {course(long)}."
)

# %%
chapter.show_settings()

# %% [markdown]
# ## What to expect
#
# Gradient descent on squared error learns each direction of a linear model's input at a rate in proportion to its
# variance. So the loud shortcut arrives first and the core follows, after a time in proportion to $1/\alpha_c^2$, where
# $\alpha_c$ is the core's amplification. The end point, least squares, is the [optimal classifier](#term-bayes) at any
# amplification. Three predictions follow.
#
# 1. A linear network is biased early and unbiased late.
# 2. Halving both amplifications does what quartering the epochs does, though the ratio has not changed.
# 3. Weight decay moves the end point. A faint feature needs large weights, so the bias stays.
#
# That argument does not cover ReLU networks. Pilots suggested that their bias falls and then levels off.
#
# ## One linear network, over time
#
# A seed fixes the order of the batches, so at a constant learning rate, runs that differ only in their epochs are
# moments of one run. If the first prediction is right, the boundary in {numref}`fig-dynamics-example` starts upright and
# turns towards the dashed line.

# %%
figure = sc.plots.networks(example.run(), task, "Epoch {epochs}")
caption = f"Decisions of a linear network with one hidden layer, at ratio {p.shallow_ratio:g}. The dashed line is the Bayes boundary."
alt = "The latent plane shaded by one network's decisions at successive epochs."
show.figure(figure, "fig-dynamics-example", caption, alt)

# %% [markdown]
# ## Is scale only time?
#
# We now change both amplifications together. If only their ratio matters, the curves against epochs in
# {numref}`fig-scale-is-time` coincide. If the second prediction is right, those on the rescaled clock do.

# %%
figure, axes = sc.plots.panels(2 * len(thin), height=2.7, sharey=True)
for name, left, right in zip(thin, axes[::2], axes[1::2], strict=True):
    part = timed[timed.activation == name]
    sc.plots.curves(part, "epochs", "bias", "core_amplification", left, f"One {name} layer", "x", legend=False)
    sc.plots.curves(part, "clock", "bias", "core_amplification", right, "The same, rescaled", "x", legend=False)
    for ax, column in ((left, part.epochs), (right, part.clock)):
        ax.set_xlim(column.min() / 1.2, column.max() * 1.2)  # a log axis needs limits even if every run diverged
    left.set_xticks(p.durations, map(str, p.durations))
    left.minorticks_off()
    right.set(xlabel=r"Epochs × $\alpha_c^2$", ylabel="")
axes[0].legend(title=r"Core amplification $\alpha_c$", frameon=False)
caption = f"Bias at ratio {p.shallow_ratio:g} and predictivity {p.shortcut_predictivity:g}: {show.spread(p.seeds)}."
alt = "Bias against epochs, and against epochs times the squared core amplification, for each amplification."
show.figure(figure, "fig-scale-is-time", caption, alt)
curves = timed[timed.activation == "linear"]
gaps = [curves.groupby([x, "core_amplification"]).bias.mean().groupby(x).agg(np.ptp).max() for x in ("epochs", "clock")]
show.say("The linear network's curves lie up to {:.2f} apart, and up to {:.2f} once rescaled.".format(*gaps))

# %%
rescaled, tests = by_scale.run(), []
for name, part in rescaled.groupby("network", sort=False):
    change = effects.contrast(part, "core_amplification", sizes[0], sizes[-1])
    tests += [within(rf"{name}: bias at $\alpha_c$ = {sizes[0]:g} minus {sizes[-1]:g}, epoch {p.epochs}", change, 0.1)]
apart = {"a ratio above 1": p.shallow_ratio > 1, "amplifications at least twofold apart": sizes[-1] >= 2 * sizes[0]}
statement = "Only the ratio of the two amplifications matters."
chapter.claim("only-the-ratio", "§4", statement, tests, needs=apart)

# %%
linear, first, last = timed[timed.activation == "linear"], p.durations[0], p.durations[-1]
ends = linear[linear.epochs == last].groupby("core_amplification")
tests = [within(rf"Bias at epoch {last}, $\alpha_c$ = {alpha:g}", effects.mean(part), 0.1) for alpha, part in ends]
progress = p.learning_rate * last * p.train_size / p.batch_size * sizes[0] ** 2
needs = {r"time to finish: learning rate × steps × $\alpha_c^2$ of 0.4 or more": progress >= 0.4}
needs |= loud | {"no weight decay, dropout or noise": p.weight_decay == p.dropout == p.noise == 0}
statement = "A linear network that has finished learning is unbiased."
chapter.claim("linear-in-the-end", "§6", statement, tests, needs=needs)

# %%
early = effects.mean(linear[linear.epochs == first], over=["core_amplification"])
statement = f"A linear network that is stopped early, here at epoch {first}, is biased."
chosen = ["`core_amplification`", "`durations`"]
chapter.claim("linear-early", OURS, statement, [above("Bias, over amplifications", early, 0.05)], chosen, needs=loud)

# %%
tests = []
for alpha in sorted(set(sizes) - {p.core_amplification}):
    change = effects.contrast(linear, "core_amplification", alpha, p.core_amplification, over=["clock"])
    tests += [within(rf"Bias at $\alpha_c$ = {alpha:g} minus {p.core_amplification:g}, at equal clocks", change, 0.1)]
statement = "At one ratio, a linear network's bias depends on scale and time only through the epochs times the square of the core's amplification."
chapter.claim("scale-is-time", OURS, statement, tests, chosen, needs=loud | apart)

# %% [markdown]
# The second prediction is exact only for a single layer of weights. With a hidden layer, a faint input makes both
# layers grow, and each then speeds the other's learning. We have not measured how much of any gap that explains.
#
# ## Is there a floor?
#
# By default these networks are narrower than the paper's, so that they can train far longer. A finite run cannot
# show that a bias never goes. We call it a floor if bias remains, and the last stretch of training no longer moves it.
# In {numref}`fig-floor` that would be a line that levels off above zero.

# %%
figure = sc.plots.means(long, "epochs", by="depth", ax=sc.plots.panels(height=3.6)[1][0])
caption = f"Bias of {spelt(p.activation)} networks of width {p.floor_width}, at ratio {p.depth_ratio:g}: {show.spread(p.seeds)}. Of {show.count(len(long), 'run')}, {(long.status == 'diverged').sum()} diverged."
show.figure(figure, "fig-floor", caption, "Bias against epochs, for each depth.")
before, end = p.long_durations[-2:][0], p.long_durations[-1]


def fall(runs):
    time = "epoch" if "epoch" in runs else "epochs"  # the second sample has checkpoints of one training
    return effects.contrast(runs, time, before, end, over=["depth"])


fallen = fall(floor_again.run() if floor_again.runs else long)
if fallen.known:
    sample = f"On {fallen.seeds} fresh seeds, and over" if floor_again.runs else "Over"
    show.say(f"{sample} all depths, bias at epoch {before} exceeds that at {end} by {fallen}.")


# %%
def remains(runs, depth):
    found = effects.mean(runs[(runs.depth == depth) & (runs.epochs == end)])
    return above(f"Depth {depth}: bias at epoch {end}", found, 0.05)


def steady(runs, depth):
    return within(f"Depth {depth}: bias at epoch {before} minus {end}", fall(runs[runs.depth == depth]), 0.1)


def grows(runs):
    found = effects.contrast(runs[runs.epochs == end], "depth", p.depths[-1], p.depths[0])
    return above(f"Bias at depth {p.depths[-1]} minus depth {p.depths[0]}, at epoch {end}", found, 0.05)


# %%
chosen = ["`core_amplification`", "`long_durations`"]
needs = dict(lasting)
statement = "Nonlinear networks are still biased after long training."
tests = [remains_again.settle(partial(remains, depth=2), long) if d == 2 else remains(long, d) for d in p.depths]
chapter.claim("bias-remains", OURS, statement, tests, chosen, needs=needs)
statement = "The bias that remains after long training grows with depth."
chapter.claim("floor-depth", OURS, statement, [grows_again.settle(grows, long)], chosen, needs=needs)
statement = "After long training, nonlinear networks' bias has stopped falling."
needs |= {"a last stretch that at least doubles the training": end >= 2 * before}
needs |= {"a bias that remains": chapter.holds("bias-remains")}  # or a network with none would pass
tests = [floor_again.settle(partial(steady, depth=depth), long) for depth in p.depths]
chapter.claim("bias-floor", OURS, statement, tests, chosen, needs=needs)

# %% [markdown]
# ## Weight decay
#
# A linear network with one hidden layer computes $w \cdot x$, for an input $x$ and some vector $w$. The least that its two layers' squared weights can
# sum to is $2\|w\|$, so a decay $\lambda$ adds $\lambda\|w\|$ to the loss. For orthogonal embeddings, a weight $v$
# on a latent takes a weight $v/\alpha$ on the input. That gives the end point, with nothing fitted.
# In {numref}`fig-decay` the linear network's marks should lie on its black bars.


# %% tags=["show-input"]
def end_point(decay):
    mu, alpha = np.array(task.latents.means), [task.shortcut.amplification, task.core.amplification]
    moment = task.latents.covariance + np.outer(mu, mu)
    v = minimize(lambda v: v @ moment @ v - 2 * v @ mu + decay * np.linalg.norm(v / alpha), mu, method="Nelder-Mead").x
    ours, bayes = (task.latents.probe_scores(weights) for weights in (v, task.latents.bayes_weights()))
    reliance = sc.measures.absolute_reliance if p.reliance_form == "absolute" else sc.measures.reliance
    return reliance(ours, task.latents.probe_grid()) - reliance(bayes, task.latents.probe_grid())


# %%
predicted = {decay: end_point(decay) for decay in p.weight_decays}
decayed = by_decay.run().assign(end_point=lambda runs: runs.weight_decay.map(predicted))
figure, (ax,) = sc.plots.panels(height=3)
sc.plots.means(decayed, "weight_decay", by="activation", ax=ax)
ax.plot(list(predicted.values()), "k_", ms=26, label="linear, in theory")
ax.legend(fontsize=8, frameon=False, handlelength=3.5)
caption = f"Bias with one hidden layer after {p.decay_epochs} epochs, at ratio {p.shallow_ratio:g}: {show.spread(p.seeds)}. The theory is for squared error and a penalty in the loss."
alt = "Bias against weight decay for a linear and a nonlinear network, with the predicted end points."
show.figure(figure, "fig-decay", caption, alt)
strongest = decayed[(decayed.activation == "linear") & (decayed.weight_decay == p.weight_decays[-1])]
show.say(
    f"At a decay of {p.weight_decays[-1]:g}, the linear network's bias is {strongest.bias.mean():z.2f}, and the theory gives {strongest.end_point.mean():z.2f}."
)

# %%
least, most = p.weight_decays[0], p.weight_decays[-1]
rises = {name: effects.contrast(decayed[decayed.activation == name], "weight_decay", most, least) for name in thin}
tests = [above(f"{name}: bias at decay {most:g} minus {least:g}", rise, 0.05) for name, rise in rises.items()]
chapter.claim("decay-adds-bias", OURS, "Weight decay adds bias, even to a linear network.", tests, needs=loud)
parts = decayed[decayed.activation == "linear"].eval("excess = bias - end_point").groupby("weight_decay")
tests = [within(f"Measured minus predicted, at decay {d:g}", effects.mean(part, "excess"), 0.1) for d, part in parts]
statement = "The penalised end point gives a linear network's bias."
chapter.claim("decay-end-point", OURS, statement, tests, needs=loud | {"a decay above 0": most > 0})

# %% [markdown]
# ## The exchange rate
#
# How much predictivity does one doubling of availability buy? Take the Bayes boundary at the chapter's one predictivity.
# For each network, ratio and seed, we interpolate the *equivalent predictivity*: the one at which the network's
# boundary has that [angle](#term-angle). The further a line of {numref}`fig-exchange` falls, the worse a shortcut that
# network will accept. The rate is its fall for each doubling of the ratio, by least squares, and
# so an average wherever the curve bends. For an optimal classifier it is 0. The default runs were made for
# earlier chapters, before this measure was defined.


# %%
def equivalents(runs):
    cells = runs.groupby(["network", "ratio", "seed"], sort=False)[["shortcut_predictivity", "angle"]]
    return cells.apply(lambda cell: 100 * sc.measures.crossing(*cell.to_numpy().T, task.bayes_angle()))


traded = by_grid.run()
found = equivalents(traded)
networks = found.reset_index(name="equivalent").groupby("network", sort=False)
figure, axes = sc.plots.panels(len(networks), height=2.4, sharey=True)
for ax, (name, part) in zip(axes, networks, strict=True):
    sc.plots.means(part, "ratio", "equivalent", ax=ax, title=name)
    ax.axhline(100 * p.shortcut_predictivity, color="black", ls="--", lw=1)
    ax.set_ylabel("Equivalent\npredictivity (%)")
caption = f"The shortcut's predictivity at which each network leans on it as the Bayes classifier does at {p.shortcut_predictivity:g} (dashed), at epoch {p.epochs}: {show.spread(p.seeds)}. A point is missing where runs diverged or it lies off the grid."
show.figure(figure, "fig-exchange", caption, "Equivalent predictivity against amplification ratio, for each network.")
show.download(found.reset_index(name="equivalent"), "dynamics-exchange")

# %%
complete = found.unstack("ratio").dropna(axis="columns").columns  # the ratios that every network and seed has


def rates(runs):
    whole = equivalents(runs).unstack("ratio")[complete].dropna()
    slopes = np.polyfit(np.log2(complete.to_numpy(float)), whole.T, 1)[0] if len(complete) > 1 else np.nan
    return pd.Series(-slopes, whole.index).reset_index(name="rate")


if len(complete) > 1:
    rate = {spelt(name): str(effects.mean(part, "rate")) for name, part in rates(traded).groupby("network")}
    show.say(f"Over the ratios at which no point is missing ({show.plain(list(complete))}):")
    show.table(pd.DataFrame(rate.items(), columns=["Network", "Points of predictivity a doubling [95% interval]"]))
else:
    show.say("A rate needs two ratios at which no point is missing, and these runs have fewer.")


# %%
def buys_more(runs, name):
    gain = effects.contrast(rates(runs), "network", name, "linear, depth 1", "rate")
    return above(f"Rate of {name} minus linear, depth 1", gain, 0.1)


tests = [
    rate_again.settle(partial(buys_more, name=name), traded) if name == "relu, depth 1" else buys_more(traded, name)
    for name in traded.network.unique()
    if name != "linear, depth 1"
]
statement = "A doubling of availability buys more predictivity from a nonlinear network than from a linear one."
needs = nonlinear | {"hidden layers": p.depth > 0}
chapter.claim("exchange-rate", OURS, statement, tests, ["`core_amplification`"], needs=needs)

# %% [markdown]
# ## What follows
#
# A bias that is quoted without its length of training, its weight decay and the size of its inputs cannot be compared
# with another.

# %%
second = [plan.run() for plan in (remains_again, grows_again, floor_again, rate_again) if plan.runs]
chapter.offer_runs(timed, rescaled, long, decayed, traded, *second)
