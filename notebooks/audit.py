# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Does my model do this?
#
# Can you tell whether a model of your own takes a shortcut? Our experiments set each feature's
# [availability](#term-availability), and probe the network with inputs made to order. You have neither luxury: only a
# table of labels, suspect attributes and predictions, and perhaps some [embeddings](#term-readout). `shortcut audit`
# estimates the book's measures from those ([the manual](../book/guide/audit.md) has its options). We test it where the
# truth is known, and then use it. This chapter is in neither paper.

# %% tags=["parameters"]
# None leaves a value to the scale; the next cell lists those values.
scale: str = "standard"  # quick, standard or paper
seeds: int = None  # Runs in each cell
ratios: list[float] = [1, 4, 16, 64]  # Amplification ratios of the vectors
footprints: list[float] = [1, 2, 4, 8]  # Areas of the circle, over the square's
weights: list[float] = [0.5, 1, 2, 3]  # Planted weight ratios, besides 0
correlations: list[float] = [0, 0.2, 0.4, 0.6]  # Of the attribute's latent with the core, within a class
rows: int = 20000  # Training rows, and judged rows, of a planted model
repeats: int = None  # Simulated studies behind each rate of coverage
cub: str = ""  # Folder of CUB-200-2011 with its masks; with none, stored runs or the stand-in
backgrounds: str = ""  # Folder of Places, or one with land/ and water/
waterbirds: str = ""  # Folder of Waterbirds; without it and the weights, stored runs or nothing
resnet50: str = ""  # Folder of the pretrained weights, or microsoft/resnet-50 to download them
backbone: str = ""  # In its place, the folder or hub name of another image model
image_size: int = None  # Side of a composite, in pixels
train_size: int = None  # Training composites
val_size: int = None  # Validation composites
probe_size: int = None  # Congruent composites, and incongruent ones
base_width: int = None  # Channels in the ResNet-18's first stage
epochs: int = None  # Its passes over the training set
bird_sizes: list[float] = None  # Levels of bird size; the first and last are used
readout_input_size: int = None  # Side of a Waterbirds image, for the frozen network
device: str = "auto"  # auto, cpu, cuda or mps
store: str = ""  # Folder for new runs; by default .shortcut/runs
fresh: bool = False  # Ignore the recorded runs
train: bool = True  # Train the runs that are missing

# %% tags=["design"]
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeClassifier

import shortcut as sc
from shortcut.book.author import (
    DRAWN_BIRDS,
    DRAWN_SCENES,
    RECIPES,
    Attainable,
    Chapter,
    Part,
    above,
    baselines,
    checks,
    effects,
    guard,
    material,
    show,
    within,
)
from shortcut.experiments.audit.crosses import crosses
from shortcut.experiments.audit.learners import Audited, Untrained, table_of
from shortcut.experiments.audit.planted import ROLES, truths
from shortcut.experiments.audit.trials import coverage_trials, weight_trials

# The composites and their network are those of the chapter on manipulations, so that its runs serve here.
paper = {"seeds": 10, "repeats": 2000, "image_size": 224, "train_size": 1000, "val_size": 100, "probe_size": 400}
paper |= {"base_width": 64, "epochs": 30, "bird_sizes": [0.05, 0.95], "readout_input_size": 224}
standard = {"seeds": 5, "repeats": 200, "image_size": 64, "train_size": 800, "val_size": 20, "probe_size": 200}
standard |= {"base_width": 16, "epochs": 20, "bird_sizes": [0.2, 0.8], "readout_input_size": 128}
quick = {"seeds": 3, "repeats": 60, "image_size": 32, "train_size": 256, "probe_size": 100}
quick |= {"base_width": 8, "epochs": 6, "bird_sizes": [0.4, 0.8]}
chapter = Chapter("audit", globals(), paper, quick, standard, ours=True)
p, SOURCE = chapter.settings, "Ours: audit"
checks.whole("rows", p.rows, 2000, 1_000_000)
checks.whole("repeats", p.repeats, 3, 100_000)
weights = sorted({0, *(checks.non_negative("weights", weight) for weight in p.weights)})
correlations = [checks.number("correlations", value, -1, 1) for value in p.correlations]
vectors = [sc.Vectors(sc.Feature(0.85, 0.1 * ratio)) for ratio in p.ratios]
shapes = [sc.Shapes(sc.Feature(0.9, area), image_size=32, train_size=6400, val_size=2) for area in sorted(p.footprints)]
model = chapter.make(sc.ResNet, recipe="augmented", training=replace(RECIPES["augmented"], epochs=p.epochs))
learners = [model, Untrained(model)]
LAST = {"patches_removed": 8, "greyscale": True, "cutoff": 2, "uniform_noise": 255, "perlin_noise": 255}
LEVELS = {"bird_size": (p.bird_sizes[0], p.bird_sizes[-1])} | {n: (getattr(sc.Composites, n), LAST[n]) for n in LAST}


def before_and_after(cub, backgrounds):
    base = chapter.make(sc.Composites, birds=cub, backgrounds=backgrounds)
    for name, levels in LEVELS.items():
        for level, value in zip(["first", "last"], levels, strict=True):
            labels = {"manipulation": name, "level": level}
            yield Part(replace(base, **{name: value}), learners, labels=labels)


def readouts(waterbirds, resnet50):
    tasks = [sc.Natural(waterbirds, rho, 1, p.readout_input_size) for rho in (0.5, 0.7, 0.9)]
    return [(tasks, Audited(sc.Pretrained(resnet50, p.readout_input_size, augment=False)))]


def detectors(waterbirds, resnet50):
    ((tasks, audited),) = readouts(waterbirds, resnet50)
    return [(tasks[0], Attainable(audited.learner, [task.shortcut_predictivity for task in tasks]))]


stand_in = {"cub": DRAWN_BIRDS, "backgrounds": DRAWN_SCENES}
composites = material.plan(chapter, before_and_after, material.given(chapter, *stand_in), stand_in, "composites")
paths = material.given(chapter, "waterbirds", "resnet50") if p.waterbirds and (p.resnet50 or p.backbone) else {}
birds = material.plan(chapter, readouts, {"waterbirds": None, "resnet50": None} | paths, name="birds")
baseline = material.plan(chapter, detectors, {"waterbirds": None, "resnet50": None} | paths, name="baseline")

# %%
shifted = weight_trials(weights, [0.9, 0.5, 0.2], [0], p.rows, p.seeds).eval("error = measured - planted")
broken = weight_trials([0, 1], [0.5], correlations, p.rows, p.seeds)
blind = effects.mean(broken.query(f"planted == 0 and correlation == {max(correlations)}"), "measured")
worst = shifted.groupby(["test_predictivity", "planted"]).error.mean().abs().max()
lead = (
    "A table is enough, under one assumption."
    if worst < 0.1
    else "At these settings a table gives only a rough answer."
)
show.say(
    f"**{lead}** The audit gives a model's weight on an attribute, on a scale where 0 ignores it and 1 is optimal. In simulation, its mean over seeds is never more than {worst:.3f} from the truth. It assumes that the attribute is unrelated to the other evidence within a class: at a correlation of {max(correlations):g}, a model that never sees the attribute gets {blind.mean:z.2f}."
)

# %%
chapter.show_settings()

# %% [markdown] tags=["appendix"]
# ## Availability, before any training
#
# Regress the inputs on all attributes at once. The length of an attribute's coefficients is how far the inputs move
# with it while the others stay put, which for the paper's vectors is its [amplification](#term-ratio). Noise would make
# every length positive, so `sc.availability` multiplies only estimates from different rows. The paper's vectors
# have no noise and are too easy a test, so we add as much to each of their 100 dimensions as the core has in all.
# {numref}`fig-audit-availability` has the results, there and on [shapes](footprint.py). A true measure would follow
# the dotted line in the first panel. In the second it would rise for the shortcut alone, and stay near 0 for a random attribute.


# %% tags=["show-input"]
def survey(task, seed, noise=0.0):
    data, rng = task.sample(seed).train, np.random.default_rng(seed)
    z = pd.DataFrame(data.z, columns=["shortcut", "core"]).assign(random=rng.integers(2, size=len(data.z)))
    found = sc.availability(data.x + rng.normal(0, noise, data.x.shape) if noise else data.x, z)
    return {"ratio": task.ratio, "seed": seed, **found}


# %%
on_vectors = pd.DataFrame(survey(task, seed, 0.1) for task in vectors for seed in range(p.seeds))
on_vectors = on_vectors.eval("measured = shortcut / core \n recovered = measured / ratio \n chance = random / core")
on_shapes = pd.DataFrame(survey(task, seed) for task in shapes for seed in range(p.seeds))
show.download(pd.concat([on_vectors.assign(task="vectors"), on_shapes.assign(task="shapes")]), "audit-availability")

# %%
figure, (left, right) = sc.plots.panels(2, height=3.2)
sc.plots.curves(on_vectors, "ratio", "measured", ax=left, title="A. Noisy vectors", log="xy")
left.lines[0].set(linestyle="none", markersize=6)  # a line would hide the truth
left.axline((1, 1), (10, 10), color="0.5", ls=":", zorder=0)
left.set(xlabel="True ratio of the amplifications", ylabel="Availability, shortcut over core")
long = on_shapes.melt(["ratio", "seed"], var_name="attribute")
sc.plots.means(long, "ratio", "value", "attribute", right, "B. Shapes")
right.set(xlabel="Footprint of the circle, over the square's", ylabel="Availability (pixel levels)")
caption = f"Measured availability: {show.spread(p.seeds)}. A: against the true ratio (dotted). B: in 6,400 images of 32 px, whose objects lie at random places."
alt = "Left, the measured ratio against the true one. Right, the availability of the shortcut, the core and a random attribute against the shortcut's footprint."
show.figure(figure, "fig-audit-availability", caption, alt)

# %%
parts = on_vectors.groupby("ratio")
tests = [within(f"Measured over true, at {ratio:g}", effects.mean(part, "recovered"), 0.1, 1) for ratio, part in parts]
chapter.claim("audit-amplification", SOURCE, "Availability recovers the ratio of the amplifications within 10%.", tests)
steps = pairwise(sorted(set(on_shapes.ratio)))
tests = [above(f"From {a:g} to {b:g}", effects.contrast(on_shapes, "ratio", b, a, "shortcut"), 0) for a, b in steps]
chapter.claim("audit-footprint", SOURCE, "Availability rises with the footprint.", tests)
tests = [within("Its availability over the core's, on vectors", effects.mean(on_vectors, "chance", ["ratio"]), 0.1)]
chapter.claim("audit-random", SOURCE, "A random attribute's availability is near zero.", tests)

# %% [markdown]
# ## How much weight does the model give it?
#
# A gap between groups does not convict a model, since [Bayes' rule](#term-bayes) uses a predictive attribute too. The question is
# how much. Reweight the judged rows until the attribute says nothing of the label, and regress the label on the
# model's score and on the attribute. Any coefficient on the attribute is then there to undo the model's own weight, in log odds. Divide
# by the attribute's log odds in *training*: 0 ignores it, 1 is Bayes-optimal, and more is over-reliance. We call
# this the *weight ratio*.
#
# We plant known weights in a simulated model, trained where the attribute has a [predictivity](#term-predictivity) of 0.9, and judge it
# where that is 0.9, 0.5 and 0.2. Then we break the one assumption, that the attribute is independent of the
# model's other evidence given the label. In {numref}`fig-audit-weight` the dotted lines are the truth, so any distance
# from them is the audit's error.

# %%
show.download(pd.concat([shifted.assign(panel="A"), broken.assign(panel="B")]), "audit-weights")

# %%
figure, (left, right) = sc.plots.panels(2, height=3.2)
sc.plots.means(shifted, "planted", "error", "test_predictivity", left, "A. The assumption holds")
sc.plots.means(broken, "correlation", "measured", "planted", right, "B. It does not")
for ax, truth in ((left, 0), (right, 0), (right, 1)):
    ax.axhline(truth, color="0.5", ls=":")
left.set(xlabel="Planted weight ratio", ylabel="Measured minus planted")
right.set(xlabel="Correlation of attribute and core", ylabel="Measured weight ratio")
left.get_legend().set_title("Predictivity in the judged rows")
right.get_legend().set_title("Planted weight ratio")
caption = f"The weight ratio on {p.rows:,} judged rows: {show.spread(p.seeds)}. Dotted lines are the truth."
alt = "Left, the error of the measured ratio at each planted one, for three test sets. Right, the measured ratio of two models against the correlation of attribute and core."
show.figure(figure, "fig-audit-weight", caption, alt)

# %%
shifted["error"] /= shifted.planted.replace(0, 1)
tests = [
    within(f"{'Relative error' if w else 'Error'} at {w:g}, judged at {rho:g}", effects.mean(part, "error"), 0.1)
    for (rho, w), part in shifted.groupby(["test_predictivity", "planted"])
]
statement = "In simulation, the audit recovers a model's weight on an attribute within 10%, on shifted test sets too, if the attribute is independent of the other evidence given the label."
chapter.claim("audit-weight", SOURCE, statement, tests, needs={"a planted weight above 0": weights[-1] > 0})

# %%
test = above(f"Ratio of a model that never sees the attribute, at a correlation of {max(correlations):g}", blind, 0.1)
statement = "The ratio misleads where attribute and core are related within a class."
chapter.claim("audit-assumption", SOURCE, statement, [test], needs={"a correlation above 0": max(correlations) > 0})
show.say(
    f"Nor is a ratio of 1 safe. Our Bayes-optimal model is right on {truths(1)['train_weighted_accuracy']:.0%} of rows like its training set, and on {truths(1)['worst_group_accuracy']:.0%} of its worst group. One that ignores the attribute gets {truths(0)['worst_group_accuracy']:.0%} of every group."
)

# %% [markdown] tags=["appendix"]
# ## Do the intervals cover?
#
# The planted model's true figures are known in closed form, so we can count how often each 95% interval holds its
# own. Each study judges a Bayes-optimal model on 2,000 rows: independent ones, or five from each of 400 patients.
# {numref}`fig-audit-coverage` gives the rates. A mark below the dotted line is an interval that is too narrow. Rows
# from one patient are alike, so we audit those twice: once *clustered*, naming the patient, and once not.

# %%
STUDIES = {"independent rows": (1, None), "patients, clustered": (5, "patient"), "patients, not clustered": (5, None)}
covered = pd.concat(coverage_trials(p.repeats, 2000, *design).assign(study=name) for name, design in STUDIES.items())
show.download(covered, "audit-coverage")

# %%
ax = sc.plots.means(covered, "figure", "coverage", "study").axes[0]
for line in ax.lines:
    line.set_visible(line.get_marker() != ".")  # a single study is just 0 or 1
ax.axhline(0.95, color="0.5", ls=":")
ticks = covered.figure.drop_duplicates().replace("auroc", "AUROC")
ax.set(ylim=(0.4, 1.02), xlabel="What the audit estimates", xticklabels=ticks)
caption = f"The share of {p.repeats} studies whose interval holds the truth, with its own 95% interval. The dotted line is the stated rate."
alt = "Coverage of eight figures, for independent rows and for repeated patients with and without clustering."
show.figure(ax.figure, "fig-audit-coverage", caption, alt)
rates = covered.groupby("study", sort=False).coverage.mean()
show.say(
    "On average the intervals hold the truth in {:.0%} of studies on independent rows, in {:.0%} on patients who are named, and in {:.0%} on patients who are not.".format(
        *rates
    )
)

# %%
tests = []
for study, part in list(covered.groupby("study", sort=False))[:2]:
    least = part.groupby("figure").coverage.mean().idxmin()
    tests += [within(f"Mean coverage: {study}", effects.mean(part, "coverage", ["figure"]), 0.03, 0.95)]
    tests += [guard(above(f"The least covered: {least}", effects.mean(part[part.figure == least], "coverage"), 0.85))]
needs = {"50 studies or more, so that some can miss": p.repeats >= 50}
chapter.claim("audit-coverage", SOURCE, "The intervals cover at their stated rate.", tests, needs=needs)

# %% [markdown] tags=["appendix"]
# ## Does availability foretell what a network learns?
#
# [Six manipulations](manipulations.py) were meant to hand a network's decisions back to the bird. Could we
# have ranked them without training? For each, we take the bird's share of the two availabilities, and its rise from
# the first level to the last. We measure it on the very images that each network was trained on, at a background
# predictivity of 0.9, in two spaces: the pixels, and the features of that network before its first step
# ({numref}`fig-audit-ranking`). If availability foretold the result, the six marks would climb from left to right.

# %%
runs = composites.run()
runs["trained"] = runs.incongruent_accuracy.where(runs.learner == "resnet")
SPACES = {"pixels": "Pixels", "features": "The untrained network's features"}
for space in SPACES:
    runs[space] = runs.eval(f"{space}_core / ({space}_core + {space}_shortcut)")
cells = runs.groupby(["level", "manipulation", "seed"])[[*SPACES, "trained"]].mean()
rises = cells.loc["last"] - cells.loc["first"]

# %%
figure, axes = sc.plots.panels(2, height=3.6, sharey=True)
for ax, (space, title) in zip(axes, SPACES.items(), strict=True):
    crosses(rises.rename(index={"cutoff": "blur", "greyscale": "grey"}), space, "trained", "manipulation", ax, title)
    ax.set(xlabel="Rise in the bird's share of availability", ylabel="")
axes[0].set_ylabel("Rise in incongruent accuracy")
figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=6, frameon=False, fontsize=8)
caption = (
    f"What training did, against what availability foretold: {show.spread(p.seeds)}. {material.credit(composites)}"
)
alt = "Two scatter plots of the six manipulations, with the rise in incongruent accuracy against the rise in the bird's share of availability."
show.figure(figure, "fig-audit-ranking", caption, alt)

# %%
by_seed = rises.groupby("seed").corr("spearman").xs("trained", level=1).reset_index()
tests = [above(f"Spearman's correlation within a seed: {space}", effects.mean(by_seed, space), 0.7) for space in SPACES]
statement = "Availability, measured before training, ranks the six manipulations as trained networks did."
chapter.claim("audit-ranking", SOURCE, statement, tests, on=composites, needs={"two bird sizes": len(p.bird_sizes) > 1})
overall = rises.groupby("manipulation").mean().corr("spearman").trained
show.say(
    f"Between the means over seeds, Spearman's correlation is {overall.pixels:.2f} for pixels and {overall.features:.2f} for the untrained features. Our aim was 0.7. Six points make a rough correlation, which is why the claim is judged by its spread over seeds."
)

# %% [markdown]
# Two things limit any such ranking. This availability is linear, so it cannot see a change that leaves the mean
# image as it was. And incongruent accuracy also rises when a network is merely confused. Take a high availability as a
# warning, and audit the trained model as well.

# %% [markdown] tags=["appendix"]
# ## A whole report
#
# Here is a whole report, on a linear readout of the [stand-in](#term-stand-in)'s pixels: drawn birds, on drawn water and forest.

# %% tags=["show-input"]
drawn = sc.Composites(DRAWN_BIRDS, DRAWN_SCENES, core_predictivity=1, image_size=16, bird_size=0.7, train_size=800)
sample = drawn.sample(seed=0)
seen, unseen = (part.x.reshape(len(part.x), -1) / 255 for part in (sample.train, sample.probe))
table = table_of(sample, RidgeClassifier(alpha=100).fit(seen, sample.train.y).decision_function(unseen))
print(sc.audit(table, "bird", "background", **ROLES, embeddings=np.concatenate([seen, unseen])))

# %% [markdown]
# ## A real model
#
# We now audit a [readout](#term-readout) of a frozen network's features of Waterbirds, as the background becomes more
# predictive in training. The judged images are balanced, and the features are the embeddings.

# %%
if birds:
    runs = birds.run()
    FIGURES = {"availability": "Availability of the background", "label_availability": "Availability of the bird"}
    FIGURES |= {"train_weighted_accuracy": "Accuracy on data like those of training"}
    FIGURES |= {"worst_group_accuracy": "Worst group's accuracy", "weight_ratio": "Weight ratio"}
    summary = pd.DataFrame({"Measure": FIGURES.values()})
    for rho, part in runs.groupby("shortcut_predictivity"):
        summary[f"Predictivity {rho:g}"] = [str(effects.mean(part, f"audit_{name}")) for name in FIGURES]
    show.table(summary.replace("no finished run", "withheld"))
    origin = "" if birds.assets[0].present else " These are stored runs, not rechecked in this build."
    top = runs[runs.shortcut_predictivity == 0.9]
    show.say(
        f"The table has {show.spread(p.seeds)}, on {birds.assets[0]} at {p.readout_input_size} px.{origin} At a predictivity of 0.9 the readout gives the background {top.audit_weight_ratio.mean():.2f} times the Bayes-optimal weight. The audit's own interval lies above 1 in {(top.audit_weight_ratio_low > 1).sum()} of {show.count(p.seeds, 'run')}, and above 0 in {(top.audit_weight_ratio_low > 0).sum()}. The ratio is withheld where the background predicts nothing in training."
    )
else:
    show.say(
        "No stored runs match these settings. This part needs [`waterbirds` and `resnet50`](../book/guide/data.md)."
    )

# %%
if birds and baseline:
    joined = baselines(baseline.run(), [0.9]).eval("bias = 2 * (1 - incongruent_accuracy)")
    show.say(
        f"A sweep gives those same runs a [bias](#term-bias) of {top.bias.mean():.2f}, which seems to contradict that weight. But the two measure against different rivals. Bias compares the readout with a classifier that is *told* what the bird is, and so never errs. The weight ratio compares it with the best use of what the readout can *see*. [An attainable baseline](natural_images.py#how-much-of-it-is-rational) on the same features, which weighs bird and background by Bayes' rule, has a bias of {effects.mean(joined)} itself. So a large bias need not mean too much weight on the background: it can come from seeing the bird poorly."
    )
chapter.offer_runs()

# %% [markdown]
# ## What follows
#
# Read the weight ratio together with the [worst group](#term-worst-group). It weighs the attribute against the evidence that the model *has*
# extracted, and cannot know how much more the images held. A model that has barely learnt the bird can weight the
# background just as Bayes' rule would, and still fail on every unusual pairing. And an audit needs
# the attribute's name, which [the next chapter](discovery.py) tries to do without.
