# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What makes a background available?
#
# If the background wins because it is [available](#term-availability), then making it harder to use should hand the
# decision back to the bird, at the same [predictivity](#term-predictivity). Which changes do so? {cite:t}`hermann2024`
# paste birds on backgrounds and try six: a larger bird, and a background that is cut away, grey, blurred, or under one
# of two kinds of noise (their §7 and C.5).

# %% tags=["parameters"]
# None leaves a value to the scale; the next cell lists those values.
scale: str = "standard"  # quick, standard or paper
seeds: int = None  # Runs in each cell
least_runs: int = None  # Add seeds until each manipulation has this many runs, unless seeds is given
cub: str = ""  # Folder of CUB-200-2011 with its masks; with none, stored runs or the stand-in
backgrounds: str = ""  # Folder of Places, or one with land/ and water/
resnet50: str = ""  # Folder of the pretrained weights, or microsoft/resnet-50 to download them
backbone: str = ""  # In its place, the folder or hub name of another image model
background_predictivities: list[float] = None  # Predictivities of the background
bird_predictivity: float = None  # Predictivity of the bird
bird_size: float = None  # The bird's longer side over the image's, in the other five manipulations
bird_sizes: list[float] = None  # Levels of bird size
patch_counts: list[int] = None  # Levels of patch removal, out of 8
cutoffs: list[float] = None  # Levels of the low-pass filter, in cycles an image
noise_levels: list[float] = None  # Levels of both noises, out of 255
probe_size: int = None  # Congruent probes, and incongruent ones
readout_epochs: int = None  # Epochs of the pretrained network's readout
readout_augment: bool = None  # Crop and flip for it too, which rules out reusing its features
readout_input_size: int = None  # Side to which its images are resized
image_size: int = None  # Side of an image, in pixels
train_size: int = None  # Training images
val_size: int = None  # Validation images
base_width: int = None  # Channels in the ResNet-18's first stage
optimizer: str = None  # sgd, adam or adamw
loss: str = "mse"  # mse or cross_entropy
learning_rate: float = None  # Step size
weight_decay: float = None  # Weight decay
batch_size: int = None  # Images in a step
epochs: int = None  # Passes over the training set
device: str = "auto"  # auto, cpu, cuda or mps
store: str = ""  # Folder for new runs; by default .shortcut/runs
fresh: bool = False  # Ignore the recorded runs
train: bool = True  # Train the runs that are missing

# %% tags=["design"]
import math
from dataclasses import replace
from functools import partial
from itertools import product, zip_longest

import shortcut as sc
from shortcut.book.author import (
    DRAWN_BIRDS,
    DRAWN_SCENES,
    RECIPES,
    Chapter,
    Part,
    above,
    effects,
    material,
    show,
    with_epochs,
)

paper = vars(RECIPES["augmented"]) | {"seeds": 10, "least_runs": 500, "image_size": 224, "base_width": 64}
paper |= {"train_size": 1000, "val_size": 100, "probe_size": 400, "bird_predictivity": 0.99, "bird_size": 0.4}
paper |= {"background_predictivities": [0.5, 0.6, 0.7, 0.8, 0.9], "bird_sizes": [0.05, 0.2, 0.4, 0.6, 0.8, 0.95]}
paper |= {"patch_counts": list(range(9)), "cutoffs": [2, 4, 8, 16, 32, 64, 224]}
paper |= {"noise_levels": [0, 32, 64, 128, 192, 255]}
paper |= {"readout_epochs": 15, "readout_augment": True, "readout_input_size": 224}
standard = {"seeds": 5, "least_runs": 0, "image_size": 64, "base_width": 16, "epochs": 20, "train_size": 800}
standard |= {"val_size": 20, "probe_size": 200, "background_predictivities": [0.7, 0.9], "bird_sizes": [0.2, 0.4, 0.8]}
standard |= {"patch_counts": [0, 4, 8], "cutoffs": [2, 8, 224], "noise_levels": [0, 128, 255]}
standard |= {"readout_augment": False, "readout_input_size": 96}
quick = {"seeds": 3, "image_size": 32, "base_width": 8, "epochs": 6, "train_size": 256, "probe_size": 100}
quick |= {"bird_sizes": [0.4, 0.8], "patch_counts": [0, 8], "cutoffs": [2, 224], "noise_levels": [0, 255]}
quick |= {"readout_input_size": 64}
chapter = Chapter("manipulations", globals(), paper, quick, standard)
p = chapter.settings
training = chapter.make(sc.Training)
model = chapter.make(sc.ResNet, recipe="augmented", training=training)
low, high = min(p.background_predictivities), max(p.background_predictivities)
# Each manipulation's levels, from the most available background to the least.
LEVELS = {
    "bird_size": p.bird_sizes,
    "patches_removed": p.patch_counts,
    "greyscale": [False, True],
    "cutoff": p.cutoffs[::-1],
    "uniform_noise": p.noise_levels,
    "perlin_noise": p.noise_levels,
}


def composite(cub, backgrounds):
    return chapter.make(sc.Composites, birds=cub, backgrounds=backgrounds, core_predictivity=p.bird_predictivity)


def at_levels(base, name, levels):
    cells = product(levels, p.background_predictivities)
    return [replace(base, shortcut_predictivity=rho, **{name: level}) for level, rho in cells]


def design(learner, base):
    for name, levels in LEVELS.items():
        tasks = at_levels(base, name, levels)
        seeds = p.seeds if "seeds" in chapter.changed else max(p.seeds, math.ceil(p.least_runs / len(tasks)))
        yield Part(tasks, learner, seeds, {"manipulation": name})


def readout(weights, input_size):
    return with_epochs(sc.Pretrained(weights, input_size, p.readout_augment, training), p.readout_epochs)


def readout_design(resnet50):
    return design(readout(resnet50, p.readout_input_size), composite(*scratch.assets))


def larger_design(resnet50):
    """Both networks, on images in which a small bird can be seen."""
    side = 128 if p.scale == "standard" and "image_size" not in chapter.changed else p.image_size
    base = replace(composite(*scratch.assets), image_size=side, shortcut_predictivity=high)
    tasks = [replace(base, bird_size=size) for size in p.bird_sizes]
    return [(tasks, [model, readout(resnet50, max(side, p.readout_input_size))])]


def ends(name):
    tasks = at_levels(composite(*scratch.assets), name, [LEVELS[name][0], LEVELS[name][-1]])
    return [Part(tasks, model, labels={"manipulation": name})]


stand_in = {"cub": DRAWN_BIRDS, "backgrounds": DRAWN_SCENES}
assets = material.given(chapter, *stand_in)
scratch = material.plan(chapter, lambda **data: design(model, composite(**data)), assets, stand_in)
pretrained = material.plan(chapter, readout_design, material.given(chapter, "resnet50"))
larger = material.plan(chapter, larger_design, material.given(chapter, "resnet50"), name="larger")
again = {name: chapter.second_sample(ends(name), n, name) for name, n in {"greyscale": 50, "perlin_noise": 18}.items()}
small_task, small_model = material.example_sized(composite(**stand_in), model, epochs=8)
example = chapter.plan([replace(small_task, patches_removed=n) for n in (0, 8)], small_model, seeds=[0], live=True)


# %%
def with_mean(runs):
    return runs.eval("mean_accuracy = (congruent_accuracy + incongruent_accuracy) / 2")


def change(runs, name, measure="incongruent_accuracy"):
    part, levels = runs[runs.manipulation == name], LEVELS[name]
    return effects.contrast(part, name, levels[-1], levels[0], measure, ["shortcut_predictivity"])


RISES = {"incongruent_accuracy": ("incongruent accuracy", 0.02), "mean_accuracy": ("the mean of both", 0)}


def rise(runs, name, measure):
    span = f"from “{level_words(name, LEVELS[name][0])}” to “{level_words(name, LEVELS[name][-1])}”"
    words, least = RISES[measure]
    return above(f"Rise in {words}, {span}", change(with_mean(runs), name, measure), least)


def shifts(runs, name, second=None):
    tests = [partial(rise, name=name, measure=measure) for measure in RISES]
    return [second.settle(test, runs) if second else test(runs) for test in tests]


# %%
def level_words(name, level):
    if name == "greyscale":
        return "Grey" if level else "In colour"
    if name == "cutoff":
        return "Sharp" if level >= p.image_size else f"Blur to {level:g} cycles"
    forms = {"bird_size": "Bird at {:.0%}", "patches_removed": "{:g} of 8 removed"}
    forms |= {"uniform_noise": "Uniform noise {:g}", "perlin_noise": "Perlin noise {:g}"}
    return forms[name].format(level)


WORDS = {
    "bird_size": ("Fig. 6C", "a larger bird"),
    "patches_removed": ("Fig. 6C", "removing patches of the background"),
    "greyscale": ("Fig. 6C", "a grey background"),
    "cutoff": ("Fig. B.9", "blurring the background"),
    "uniform_noise": ("Fig. B.9", "uniform noise on the background"),
    "perlin_noise": ("Fig. B.9", "Perlin noise on the background"),
}


# %%
shown = composite(*material.at_hand(scratch, stand_in))
candidates = shown.rows(seed=0)[2][:8]
picked = candidates[[shown.render(candidates, 0)[0].std(axis=(2, 3)).sum(axis=1).argmax()]]  # blur needs some detail


def picture(name, level):
    return replace(shown, **{name: level}).render(picked, 0)[0][0]


def visible(*names):
    differ = all((picture(name, LEVELS[name][0]) != picture(name, LEVELS[name][-1])).any() for name in names)
    return {"a first and a last level that give different images": differ}


def reading(shifted):
    groups = {"These hand decisions back to the bird": [], "These do not": [], "The runs leave these open": []}
    held, refuted, undecided = groups.values()
    for name, (_, words) in WORDS.items():
        tests = shifted[name]
        outcomes = {test.given(visible(name)).outcome for test in tests}
        if outcomes == {"pass"}:
            held.append(f"{words} ({100 * tests[0].effect.mean:.0f} points)")
        else:
            (refuted if "fail" in outcomes else undecided).append(words)
    return " ".join(f"**{lead}:** {'; '.join(names)}." for lead, names in groups.items() if names)


runs = scratch.run()
shifted = {name: shifts(runs, name, again.get(name)) for name in LEVELS}
caveat = (
    "These runs use drawn birds as a stand-in, and say nothing of photographs. " if scratch.assets[0].stands_in else ""
)
show.say(f"{caveat}{reading(shifted)} The gains are in accuracy, on images where bird and background disagree.")

# %%
chapter.show_settings()

# %% [markdown]
# ## The six manipulations
#
# {numref}`fig-manipulations` shows each manipulation at rising levels. The last five leave every
# pixel of the bird as it was. Uniform noise differs from pixel to pixel, and Perlin noise comes in smooth clouds; both
# are measured on a scale of 255. Blurring keeps only the waves with up to so many cycles across the image.
#
# The [probes](#term-probe) are manipulated as the training images are, and use birds and backgrounds that training never
# saw. Unless you give the data, the pictures here are of our drawn [stand-in](#term-stand-in). The recorded runs use 927 of CUB's birds,
# cut from Waterbirds' composites with model-labelled masks (SAM 2.1), and forest and sea photographs of the Intel Image
# Classification set in place of Places.

# %%
rows = list(zip_longest(*([(name, level) for level in levels] for name, levels in LEVELS.items())))
pictures = {f"Level {n}": [picture(*cell) if cell else None for cell in row] for n, row in enumerate(rows, 1)}
titles = [[level_words(*cell) if cell else "" for cell in row] for row in rows]
figure = sc.plots.gallery(pictures, titles)
caption = f"Each level of each manipulation, on {shown.birds} over {shown.backgrounds} at {p.image_size} px. After the paper's Fig. B.8."
alt = "Six columns of one composite image, with the background less and less available down each."
show.figure(figure, "fig-manipulations", caption, alt)

# %%
whole, cut = example.run().incongruent_accuracy
show.say(
    f"As a worked example on the stand-in, removing all eight patches takes one small network's incongruent accuracy from {whole:.2f} to {cut:.2f}."
)

# %% [markdown]
# ## A network trained from scratch
#
# The paper plots accuracy on [incongruent](#term-congruent) probes. That can rise for a poor reason: a network that is merely
# confused drifts towards one half on both kinds of probe. So we draw congruent accuracy too, and a claim
# holds only if the mean of the two rises as well, which takes real use of the bird. In {numref}`fig-from-scratch`, then,
# look for a solid line that rises by more than its dotted partner falls.

# %%
AXES = {"bird_size": "Size of the bird", "greyscale": "Colour", "cutoff": "Blur (cycles kept)"}
AXES |= {"patches_removed": "Patches removed", "uniform_noise": "Uniform noise", "perlin_noise": "Perlin noise"}


def panel(runs, name, ax):
    part = runs[runs.manipulation == name]
    sc.plots.means(part, name, "incongruent_accuracy", "shortcut_predictivity", ax)
    for line, (_, cell) in zip(ax.containers, part.groupby("shortcut_predictivity"), strict=False):
        ax.plot(cell.groupby(name).congruent_accuracy.mean().to_numpy(), ":", color=line[0].get_color())
    ax.set(ylim=(0, 1), xlabel=AXES[name], ylabel="Accuracy", xinverted=name == "cutoff")
    if name == "greyscale":
        ax.set(xticklabels=["in colour", "grey"])
    if name == "cutoff":
        ax.set(xticklabels=["all" if level >= p.image_size else f"{level:g}" for level in sorted(set(p.cutoffs))])


# %%
def draw(plan, runs, label, source):
    figure, axes = sc.plots.panels(6, columns=3, height=2.7, sharey=True)
    for ax, name in zip(axes, LEVELS, strict=True):
        panel(runs, name, ax)
        ax.get_legend().remove()
        ax.yaxis.label.set_visible(ax in axes[::3])
    title = "Predictivity of the background"
    figure.legend(*ax.get_legend_handles_labels(), title=title, loc="outside upper center", ncols=6, frameon=False)
    caption = f"Incongruent accuracy (solid: single runs and their means, with 95% intervals where there are several) and mean congruent accuracy (dotted). The background is less available towards the right. After {source}. {material.credit(plan)}"
    alt = (
        "Six panels of probe accuracy against the level of each manipulation, for each predictivity of the background."
    )
    show.figure(figure, label, caption, alt)


draw(scratch, runs, "fig-from-scratch", "the paper's Fig. 6C and the top row of its Fig. B.9")


# %%
for name, (source, words) in WORDS.items():
    statement = f"{words[0].upper()}{words[1:]} makes the network rely more on the bird."
    chapter.claim(name.replace("_", "-"), source, statement, shifted[name], on=scratch, needs=visible(name))

# %% [markdown] tags=["appendix"]
# ## Level by level
#
# {numref}`fig-levels` puts each level's image beside its place in {numref}`fig-from-scratch`.

# %%
STOPS = {(AXES[name], level_words(name, level)): (name, level) for name in LEVELS for level in LEVELS[name]}


def frame(*stop):
    name, level = STOPS[stop]
    drawn, (left, right) = sc.plots.panels(2, height=3.2, width_ratios=[1, 1.5])
    left.imshow(picture(name, level).transpose(1, 2, 0), interpolation="none")
    left.set_axis_off()
    panel(runs, name, right)
    place = sorted(LEVELS[name]).index(level)
    right.axvspan(place - 0.3, place + 0.3, color="0.9", zorder=0)
    return drawn


# %%
show.slider(
    frame,
    STOPS,
    ["Manipulation", "Level"],
    "fig-levels",
    f"One level, on {shown.birds} over {shown.backgrounds}, and the runs of that manipulation, with the level shaded. {material.credit(scratch)}",
    "A manipulated image beside a plot of incongruent accuracy against the level of the manipulation.",
)

# %% [markdown]
# ## Is predictivity all of it?
#
# If only the statistics mattered, the lines of {numref}`fig-from-scratch` would be flat, and if only availability did,
# they would coincide. The first test is of the gap between them, and the second of a slope.

# %%
cells = [*LEVELS, "shortcut_predictivity"]
distinct = runs.drop_duplicates([*cells, "seed"])  # the untouched cell belongs to every manipulation
gap = effects.contrast(distinct, "shortcut_predictivity", low, high, "incongruent_accuracy", list(LEVELS))
slope = change(runs[runs.shortcut_predictivity == high], "bird_size")
tests = [above(f"Incongruent accuracy at {low:g} minus {high:g}, over all levels", gap, 0.02)]
tests += [above(f"Its rise with bird size, at {high:g}", slope, 0.02)]
statement = "The background's predictivity matters, and at one predictivity its availability still does."
chapter.claim("predictivity-in-part", "Fig. B.9", statement, tests, on=scratch)

# %% [markdown] tags=["appendix"]
# ## A pretrained network
#
# The same images now go to a frozen network, by default a ResNet-50 trained on ImageNet, and only a linear [readout](#term-readout) learns.
# It differs from the first network in size as well as in pretraining, here as in the paper.

# %%
moves = []
if pretrained:
    frozen = pretrained.run()
    draw(pretrained, frozen, "fig-pretrained", "the bottom row of the paper's Fig. B.9")
    frozen_shifts = {name: shifts(frozen, name) for name in LEVELS}
    show.say(reading(frozen_shifts))
    moves = [test for own in frozen_shifts.values() for test in own]
else:
    show.say("No stored runs match these settings. This part needs [the weights and the data](../book/guide/data.md).")

# %%
statement = "The manipulations move the pretrained network too."
chapter.claim("pretrained-manipulations", "Fig. B.9", statement, moves, on=pretrained, needs=visible(*LEVELS))

# %% [markdown] tags=["appendix"]
# ## Does pretraining help?
#
# That may depend on whether the bird can be seen at all, and a mean over sizes would hide a gain at one behind a loss at
# another. So we set the two networks side by side at each size of the bird, and each size is a
# test. At the standard scale the images here have 128 px a side, since at 64 px the smallest bird is only 13 px long.

# %%
gains = []
if larger:
    both = with_mean(larger.run())
    both = both.assign(network=both.learner.map({"resnet": "from scratch", "pretrained": "pretrained"}))
    figure, axes = sc.plots.panels(2, height=3, sharey=True)
    for ax, measure in zip(axes, RISES, strict=True):
        sc.plots.means(both, "bird_size", measure, "network", ax)
    axes[1].set_ylabel("Mean of both accuracies")
    caption = f"The two networks at a background predictivity of {high:g}: {show.spread(both.seed.nunique())}. The pretrained one is a {larger.runs[-1].learner.described()}. {material.credit(larger)}"
    show.figure(figure, "fig-pretraining", caption, "Two accuracies against the bird's size, for each network.")
    for (size, part), (measure, (words, least)) in product(both.groupby("bird_size"), RISES.items()):
        gain = effects.contrast(part, "learner", "pretrained", "resnet", measure)
        gains.append(above(f"Pretrained minus from scratch, at size {size:g}: {words}", gain, least))
    means = both.pivot_table("incongruent_accuracy", "bird_size", "learner", dropna=False)
    moved = [f"{row.pretrained - row.resnet:+z.2f} at size {size:g}" for size, row in means.dropna().iterrows()]
    if moved:
        show.say(f"Pretraining changes incongruent accuracy by {', '.join(moved).replace('-', '−')}.")
statement = "Pretraining helps the network to follow the bird, whatever its size."
chapter.claim("pretraining", "Fig. B.9", statement, gains, on=larger)

# %% [markdown]
# ## What follows
#
# Any change that moves these lines does so with the labels and the predictivities untouched, so it is availability at
# work. The test on the mean matters in practice too: a change that merely spoils the image also raises incongruent
# accuracy, and is no remedy. [The audit](audit.py#does-availability-foretell-what-a-network-learns) asks whether the six
# could have been ranked without training, and [the attribution maps](attribution.py) ask where the network looks.

# %%
chapter.offer_runs()
