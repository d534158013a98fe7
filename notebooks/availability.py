# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Availability against predictivity
#
# Can a worse feature win just by being louder? We hold the [core](#term-core) feature fixed, and give the shortcut
# every pairing of a [predictivity](#term-predictivity) and an amplification [ratio](#term-ratio). The
# [optimal classifier](#term-bayes) responds to the first and is blind to the second, so any change along the ratio is the
# network's doing. This is the main experiment of {cite:t}`hermann2024`, in their §4.

# %% tags=["parameters"]
# None leaves a value to the scale; the next cell lists those values.
scale: str = "standard"  # quick, standard or paper
seeds: int = None  # Runs in each cell
ratios: list[float] = None  # Amplification of the shortcut over that of the core
predictivities: list[float] = None  # Predictivities of the shortcut
other_correlations: list[float] = None  # Correlations at which the grid is repeated
depth: int = 8  # Hidden layers
width: int = 128  # Units in a hidden layer
activation: str = "relu"  # Hidden activation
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
from dataclasses import replace

import pandas as pd

import shortcut as sc
from shortcut.book.author import Chapter, Part, above, effects, lda_scores, material, shortcut_grid, show

paper = {"seeds": 10, "ratios": [1, 2, 4, 8, 16, 32, 64], "other_correlations": [0.4, 0.8]}
paper |= {"predictivities": [0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9]}
quick = {"seeds": 3, "ratios": [1, 8, 64], "predictivities": [0.85, 0.9], "other_correlations": [0.4]}
chapter = Chapter("availability", globals(), paper, quick)
p, model = chapter.settings, chapter.mlp()
grid = shortcut_grid(chapter.vectors(), p.ratios, p.predictivities)
main = chapter.plan(grid, model, name="grid")
others = [chapter.vectors(correlation=sigma) for sigma in p.other_correlations if sigma != p.correlation]
repeats = [chapter.plan(shortcut_grid(base, p.ratios, p.predictivities), model, name="correlations") for base in others]
# The strongest rival to the core: the loudest shortcut, and the best one that is still worse, if any is.
loudest = max(p.ratios)
rival = max([rho for rho in p.predictivities if rho < p.core_predictivity] or p.predictivities[:1])
(task,) = shortcut_grid(chapter.vectors(), [loudest], [rival])
example = chapter.plan(task, model, seeds=[0], live=True)
again = chapter.second_sample([Part(task, model)], 29, "grid")
weakly_correlated = chapter.second_sample([Part(replace(task, correlation=0.4), model)], 41, "correlations")


# %%
def matched(runs):
    equal = runs[(runs.shortcut_predictivity == p.core_predictivity) & (runs.ratio > 1)]
    return above("Reliance at equal predictivity, ratios above 1", effects.mean(equal, "reliance", ["ratio"]), 0.05)


def preferred(runs):
    cell = runs.query("1 < ratio == @loudest and @rival == shortcut_predictivity < core_predictivity")
    return above(rf"Reliance at $\rho_s$ = {rival:g}, ratio {loudest:g}", effects.mean(cell, "reliance"), 0.05)


def rise(runs):
    weaker = runs[runs.shortcut_predictivity < p.core_predictivity]
    found = effects.contrast(weaker, "ratio", loudest, min(p.ratios), over=["shortcut_predictivity"])
    return above(rf"Bias at ratio {loudest:g} minus ratio {min(p.ratios):g}, over $\rho_s < \rho_c$", found, 0.05)


# %%
runs = main.run()
overrides = again.settle(preferred, runs)
LEADS = {"pass": "A worse feature can win by being louder.", "fail": "A worse feature does not win here."}
sides = (
    1
    + main.run("signed")
    .query("ratio == @loudest and shortcut_predictivity == @rival")[["reliance", "optimal_reliance"]]
    .mean()
) / 2
answer = f"**{LEADS.get(overrides.outcome, 'These runs do not settle whether a worse feature can win.')}** "
answer += f"Let the core give the label {p.core_predictivity:.0%} of the time and the shortcut {rival:.0%}, and scale the shortcut up {loudest:g}-fold. On a grid of inputs where the two disagree, a network with {show.count(model.depth, 'hidden layer')} then sides with the shortcut {sides.reliance:.0%} of the time, and the optimal classifier {sides.optimal_reliance:.0%}."
show.say(answer)
show.say(answer, excerpt="effect")

# %%
chapter.show_settings()

# %% [markdown] tags=["appendix"]
# ## One network
#
# {numref}`fig-inset` starts with a single run, at the grid's highest ratio. LDA is the
# optimal classifier as estimated from the same examples.

# %%
run, sample = example.run().iloc[0], task.sample(seed=0)
probes = pd.DataFrame(sample.probe.z, columns=["z_s", "z_c"])
examples = pd.DataFrame(sample.train.z, columns=["z_s", "z_c"]).assign(label=sample.train.y).head(300)
figure, (left, right) = sc.plots.panels(2)
sc.plots.decisions(probes.assign(decision=lda_scores(sample)), examples, left, "LDA")
sc.plots.decisions(
    probes.assign(decision=run.decisions), examples, right, "Network" if run.status == "ok" else "Diverged"
)
left.legend(fontsize=8, markerscale=2)
caption = f"Decisions on the probes, under {len(examples)} training examples, for a shortcut of predictivity {rival:g} at ratio {loudest:g}. A level boundary uses only the core, and an upright one only the shortcut. After the inset of the paper's Fig. 2."
alt = "Two plots of the latent plane, shaded by the decisions of LDA and of a trained network."
show.figure(figure, "fig-inset", caption, alt)
show.say(
    f"This network's reliance is {run.reliance:.2f} and LDA's is {run.optimal_reliance:.2f}, so its bias is {run.bias:.2f}. Its boundary stands at {run.angle:.0f}°, and LDA's at {run.optimal_angle:.0f}°.".replace(
        "-", "−"
    )
    if run.status == "ok"
    else "This network diverged, so it has no decisions to show."
)

# %% [markdown]
# ## The whole grid
#
# In {numref}`fig-availability` the shortcut grows louder upwards, and more predictive to the right. A pale cell has no
# [bias](#term-bias), and in a red one the network leans on the shortcut more than it should. If only the statistics
# mattered, each column would have one colour.

# %%
figure = sc.plots.heatmaps(runs, ["bias", "angle_bias"], height=3.8)
caption = f"Left: mean bias over {show.count(p.seeds, 'seed')}. After the paper's Fig. 2. Right: the same runs measured by boundary angle, which still moves where reliance has saturated."
alt = "Heat maps of bias and of excess boundary angle, by shortcut predictivity and amplification ratio."
show.figure(figure, "fig-availability", caption, alt)
peak = runs.groupby(["ratio", "shortcut_predictivity"]).bias.mean().dropna()
for (ratio, rho), largest in peak.nlargest(1).items():
    show.say(f"The largest mean bias is {largest:.2f}, at ratio {ratio:g} and predictivity {rho:g}.")
show.say(
    f"A bias of 0.1 or more appears in {(peak >= 0.1).sum()} of {show.count(len(peak), 'cell')}. Of {show.count(len(runs), 'run')}, {(runs.status == 'diverged').sum()} diverged."
)

# %% [markdown]
# Each cell of {numref}`fig-availability` sums up a decision boundary. {numref}`fig-explore` shows the boundary
# itself: the Bayes one turns only with predictivity, so watch the other as the ratio moves.

# %%
tasks = {(t.ratio, t.shortcut.predictivity): t for t in grid}
cells = dict(list(runs.groupby(["ratio", "shortcut_predictivity"])))


def boundary(ratio, rho, ax=None):
    latents, cell = tasks[ratio, rho].latents, cells[ratio, rho]
    title = f"Ratio {ratio:g}, predictivity {rho:g}: bias {effects.mean(cell)}" if ax is None else ""
    drawn = sc.plots.boundaries(latents.probe_grid(), cell, latents.bayes_weights(), ax, title)
    if ax is None:
        drawn.axes[0].set_box_aspect(1)
        drawn.legend(loc="outside right center", frameon=False)
    return drawn


# %%
show.slider(
    boundary,
    tasks,
    ["Amplification ratio", "Shortcut predictivity"],
    "fig-explore",
    f"The boundary of the majority of {show.count(p.seeds, 'network')}, beside the Bayes one. Shading is the share that decide +1 (orange) or −1 (blue). The title has the mean bias, and its 95% interval if it has one.",
    "The latent plane with the networks' decision boundary and the Bayes classifier's.",
    start=(loudest, rival),
)

# %%
# The picture on the book's first page.
shown = sorted({min(p.ratios), p.ratios[len(p.ratios) // 2], loudest})
figure, axes = sc.plots.panels(2 * len(shown), len(shown), height=2.3, height_ratios=[1, 1.5])
for above_it, ax, ratio in zip(axes, axes[len(shown) :], shown, strict=False):
    sc.plots.points(examples.assign(z_s=ratio * examples.z_s), ax=above_it, title=f"Shortcut amplified {ratio:g}×")
    above_it.set(xlabel="Shortcut, as amplified", ylabel="Core", xticks=[], yticks=[])
    above_it.set_aspect("equal", "datalim")
    boundary(float(f"{ratio:.10g}"), rho=rival, ax=ax)
    ax.set(xlabel="Shortcut", ylabel="Core")
figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
caption = f"**Availability.** The core feature gives the label {p.core_predictivity:.0%} of the time, and the shortcut {rival:.0%}. Amplifying the shortcut stretches the data, and adds no information. So the optimal boundary stays put, and any turn in the trained networks' boundary is the work of availability. A level boundary uses only the core, and an upright one only the shortcut. {show.count(p.seeds, 'network')} a panel."
alt = "Two classes of points, stretched further and further along the shortcut, above the decision boundaries of networks trained on each."
show.figure(figure, "fig-idea", caption, alt, excerpt="picture")

# %% [markdown]
# The paper draws two conclusions. To *prefer* the shortcut is to have a [reliance](#term-reliance), Equation {eq}`eq-reliance`,
# above zero: where the features disagree, the network sides with the shortcut more often than not. By default two tests
# of this chapter, which the first seeds left open, are each judged on a [second sample](../book/assumptions.md#second-samples).

# %%
chosen = ["`core_amplification`"]
statement = f"Of two equally predictive features, a network of depth {model.depth} prefers the more amplified."
chapter.claim("prefers-available", "Fig. 2", statement, [matched(runs)], chosen)
statement = f"Enough amplification, here {loudest:g}-fold, makes a network prefer a less predictive feature."
chapter.claim("overrides-predictivity", "Fig. 2", statement, [overrides, rise(runs)], chosen)

# %% [markdown] tags=["appendix"]
# ## How large is the bias?
#
# The paper's text gives one value of bias: 0.53, for the network in its inset. We take that network to
# come from the cell at ratio 64 and predictivity 0.85, which the paper singles out. One network cannot be set against
# the interval of a mean, so this gets no verdict. We ask only whether it would be unusual among ours.

# %%
cell = runs[(runs.ratio == 64) & (runs.shortcut_predictivity == 0.85)]
single = sc.measures.prediction_interval(cell.bias)
if single.n > 1:
    where = "inside" if single.low <= 0.53 <= single.high else "outside"
    show.say(
        f"The mean bias there is {effects.mean(cell)}. The 95% prediction interval for one more network runs from {single.low:.2f} to {single.high:.2f}, so 0.53 lies {where} it."
    )
else:
    show.say("Fewer than two runs finished in that cell, so there is nothing to compare it with.")

# %% [markdown] tags=["appendix"]
# ## Does the form of reliance matter?
#
# The paper's later version takes [absolute values](generator.py#reliance) in reliance. Each run's decisions are
# stored, so we can measure the same networks both ways.

# %%
signed, absolute = main.run("signed"), main.run("absolute")
moved = (absolute.bias - signed.bias).groupby([signed.ratio, signed.shortcut_predictivity]).mean()
differ = sum(test(signed).outcome != test(absolute).outcome for test in (matched, preferred, rise))
show.say(
    f"The later form moves a cell's mean bias by at most {moved.abs().max():.2f}. On the grid's runs it changes the outcome of {differ} of the three tests above."
)

# %% [markdown] tags=["appendix"]
# ## What lies behind the bias
#
# Bias is the network's reliance minus LDA's, and LDA's is the same at every ratio. {numref}`fig-availability-parts` shows
# the network's own, which is red only where it *prefers* the shortcut, and what it pays in accuracy.

# %%
figure, (left, right) = sc.plots.panels(2, width_ratios=[1.4, 1])
sc.plots.heatmap(runs, measure="reliance", ax=left)
splits = material.by_split(runs[runs.shortcut_predictivity == rival])
sc.plots.means(splits, "ratio", "accuracy", "split", right)
caption = f"Left: mean reliance in the same runs. Right: their accuracy at a predictivity of {rival:g}, {show.spread(p.seeds)}. After the paper's Fig. B.3."
alt = "A heat map of the network's reliance, and its training and validation accuracy against the ratio."
show.figure(figure, "fig-availability-parts", caption, alt)
cost = effects.contrast(runs[runs.shortcut_predictivity == rival], "ratio", loudest, min(p.ratios), "val_accuracy")
if cost.known:
    span = f"from ratio {min(p.ratios):g} to {loudest:g}"
    show.say(f"At a predictivity of {rival:g}, going {span} changes validation accuracy by {cost}.")

# %% [markdown] tags=["appendix"]
# ## Other correlations
#
# The correlation $\sigma_{sc}$ of the two features within a class moves the optimal boundary. Do the two conclusions survive the move?
# We repeat the grid at other correlations. Read its maps as the first one of {numref}`fig-availability`.

# %%
repeated = [plan.run() for plan in repeats]
if repeated:
    figure = sc.plots.heatmaps(pd.concat(repeated), title="correlation {correlation:g}", height=3.8)
    caption = "Bias at other correlations. After the paper's Fig. B.4."
    show.figure(figure, "fig-correlations", caption, "A heat map of bias for each other correlation.")

# %%
tests = []
for base, table in zip(others, repeated, strict=True):
    worse = weakly_correlated.settle(preferred, table) if base.correlation == 0.4 else preferred(table)
    found = [matched(table), worse, rise(table)]
    tests += [replace(test, name=rf"$\sigma_{{sc}}$ = {base.correlation:g}. {test.name}") for test in found]
chapter.claim(
    "any-correlation",
    "Fig. B.4",
    "The preference for the louder feature holds at other correlations of the two.",
    tests,
    chosen,
)

# %% [markdown]
# ## What follows
#
# Amplifying a feature adds no information, so any bias here is a failure to find the best rule. It is measured for one
# network, after one recipe of training. [The next chapter](architecture.py) changes the network.

# %%
chapter.offer_runs()
