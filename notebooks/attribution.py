# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Where does the network look?
#
# An *attribution map* marks the pixels that move a network's score. Do such maps show a network turning from the
# background to the bird? {cite:t}`hermann2024` compare maps for networks trained on small and on large birds, and see
# the focus move (their C.5). They show examples. We add a number: the share of attribution that falls on the bird,
# against the bird's share of the image.

# %% tags=["parameters"]
# None leaves a value to the scale; the next cell lists those values.
scale: str = "standard"  # quick, standard or paper
seeds: int = None  # Runs at each bird size
cub: str = ""  # Folder of CUB-200-2011 with its masks; with none, stored runs or the stand-in
backgrounds: str = ""  # Folder of Places, or one with land/ and water/
compared_sizes: list[float] = None  # The bird's longer side over the image's, in training
probe_bird_size: float = None  # The same in probes that are strange to all networks
background_predictivity: float = None  # Predictivity of the background
bird_predictivity: float = None  # Predictivity of the bird
explained_probes: int = None  # Probes over which each run's shares are averaged
probe_size: int = None  # Congruent probes, and incongruent ones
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
from functools import partial

import shortcut as sc
from shortcut.book.author import DRAWN_BIRDS, DRAWN_SCENES, RECIPES, Chapter, above, effects, material, show

paper = vars(RECIPES["augmented"]) | {"seeds": 10, "image_size": 224, "base_width": 64, "train_size": 1000}
paper |= {"val_size": 100, "probe_size": 400, "compared_sizes": [0.4, 0.8], "probe_bird_size": 0.6}
paper |= {"background_predictivity": 0.9, "bird_predictivity": 0.99, "explained_probes": 64}
standard = {"image_size": 64, "base_width": 16, "epochs": 20, "train_size": 800, "val_size": 20}
standard |= {"probe_size": 200, "explained_probes": 12}
quick = {"seeds": 3, "image_size": 32, "base_width": 8, "epochs": 6, "train_size": 256}
quick |= {"probe_size": 100, "explained_probes": 4}
chapter = Chapter("attribution", globals(), paper, quick, standard)
p = chapter.settings
model = chapter.make(sc.ResNet, recipe="augmented", training=chapter.make(sc.Training))


def tasks_on(cub, backgrounds, probed=(*p.compared_sizes, p.probe_bird_size)):
    shared = {"birds": cub, "backgrounds": backgrounds}
    shared |= {"shortcut_predictivity": p.background_predictivity, "core_predictivity": p.bird_predictivity}
    return [
        chapter.make(sc.Composites, bird_size=size, probe_bird_size=shown, **shared)
        for size in p.compared_sizes
        for shown in sorted(set(probed))
    ]


stand_in, explained = {"cub": DRAWN_BIRDS, "backgrounds": DRAWN_SCENES}, chapter.make(sc.Explained, learner=model)
assets = material.given(chapter, *stand_in)
main = material.plan(chapter, lambda **data: [(tasks_on(**data), explained)], assets, stand_in)

# %%
from shortcut.experiments.attribution import maps as attribution

runs, names = main.run(), ["area", *attribution.METHODS]
runs = runs.assign(**{f"{name}_share": float("nan") for name in names if f"{name}_share" not in runs})  # all diverged
small, large = min(p.compared_sizes), max(p.compared_sizes)
own, shared = runs[runs.bird_size == runs.probe_bird_size], runs[runs.probe_bird_size == large]


def rises(part):
    """The change in following the bird, and a test of each map, between the two trainings."""
    change = partial(effects.contrast, part, "bird_size", large, small)
    tests = [above(f"Share, trained at {large:g} minus {small:g}: {n}", change(f"{n}_share"), 0.02) for n in names[1:]]
    return change("incongruent_accuracy"), tests


(own_shift, own_tests), (shift, tests) = rises(own), rises(shared)

# %%
apart, together = (sum(test.outcome == "pass" for test in part) for part in (own_tests, tests))
answer = f"**The focus is shown to move in {apart} of {len(tests)} kinds of map when each network sees birds of its own size, and in {together} when both see the same birds.** Only the second comparison is about the network and not the image."
if not own_shift.low > 0:
    answer += " On birds of its own size, the network trained on larger ones is not shown to follow the bird more, so the first comparison cannot tell."
if not shift.low > 0:
    answer += " But on the same birds, the network trained on larger ones is not shown to follow the bird more, so we cannot tell whether the maps would reveal it if it did."
if main.assets[0].stands_in:
    answer = "**These runs use drawn birds as a stand-in, and say nothing of photographs.**"
show.say(answer)

# %%
chapter.show_settings()

# %% [markdown]
# ## Four maps
#
# **Saliency** is the size of the score's gradient, and **SmoothGrad** averages the gradient over noisy copies of
# the image. The other two need no gradient. **RISE** covers the image with random masks and asks which pixels
# move the score, and **Sobol** divides the score's variance among the cells of a grid. We keep only magnitudes.
# A map that favours the bird is bright where the mask is.

# %%
if p.train:
    pictures = {}
    for task in tasks_on(*material.at_hand(main, stand_in), [p.probe_bird_size]):
        task, learner = material.example_sized(task, model, epochs=10)
        network, probe = sc.fit(task, learner, seed=0, device=p.device), task.sample(seed=0).probe
        for row in (1, 2):  # one incongruent probe of each class
            maps = attribution.maps(network, probe.x[row]).values()
            pictures[f"Trained on\nsize {task.bird_size:g}\n(probe {row})"] = [probe.x[row], probe.masks[row], *maps]
    figure = sc.plots.gallery(pictures, [["Probe", "Mask", "Saliency", "SmoothGrad", "RISE", "Sobol"]])
    caption = f"Maps for a small network trained just now at each size; brighter is more. After the paper's Fig. B.10. Data: {task.birds} over {task.backgrounds}, at {task.image_size} px. Network: ResNet-18 of base width {learner.base_width}, {learner.training.epochs} epochs, one seed."
    show.figure(figure, "fig-maps", caption, "Rows of an incongruent probe, its mask and four attribution maps.")
else:
    show.say("The maps need a network, and training is off.")

# %% [markdown]
# ## The bird's share
#
# A larger bird draws a larger share of any map, whatever the network. So we cross the two sizes: every network is
# measured on [probes](#term-probe) with birds of every size. In {numref}`fig-shares` the slope of a line is the
# effect of the image, and the distance between the two lines is the effect of the training. The first panel shows which
# network really follows the bird, by its accuracy on [incongruent](#term-congruent) probes.
#
# The recorded runs use 927 of CUB's birds, cut from Waterbirds' composites with model-labelled masks (SAM 2.1), and
# forest and sea photographs of the Intel Image Classification set in place of Places.

# %%
TITLES = {"area": "Area", "saliency": "Saliency", "smoothgrad": "SmoothGrad", "rise": "RISE", "sobol": "Sobol"}
figure, axes = sc.plots.panels(6, columns=3, height=2.5, sharey=True)
panels = {"incongruent_accuracy": "Incongruent accuracy"} | {f"{name}_share": TITLES[name] for name in names}
for ax, (measure, title) in zip(axes, panels.items(), strict=True):
    sc.plots.means(runs, "probe_bird_size", measure, "bird_size", ax, title)
    ax.set(xlabel="Bird size in the probes", ylabel="", ylim=(0, 1))
    ax.get_legend().remove()
title = "Bird size in training"
figure.legend(*ax.get_legend_handles_labels(), title=title, loc="outside upper center", ncols=6, frameon=False)
caption = f"Accuracy, then the bird's share of the image's area and of each map, averaged over {p.explained_probes} probes, congruent and incongruent: {show.spread(p.seeds)}. {material.credit(main)}"
alt = "Six panels against the size of the probes' birds, with a line for each size in training: accuracy, area and four maps."
show.figure(figure, "fig-shares", caption, alt)

# %%
means = own.groupby("bird_size")[[f"{name}_share" for name in names]].mean().set_axis(names, axis="columns")
ratios = means[list(attribution.METHODS)].div(means.area, axis="index").rename(index="{:g}".format, columns=TITLES)
show.say("On birds of a network's own size, this is the share of attribution over that of area. An even map gives 1.")
show.table(ratios.reset_index(names="Bird size"), digits=1)

# %% [markdown]
# The maps have a shift to reveal only if the network trained on larger birds does follow the bird more. That is each
# claim's premise. A network knows best the size that it was trained on, so the premise can hold on large probes and
# be reversed on small ones. We therefore compare the networks twice: each on its own size, as the paper does, and both
# on the largest birds.

# %%
premise = "the network trained on larger birds to be shown to follow the bird more"
statement = (
    "Each on birds of its own size, the network trained on larger ones puts more of its attribution on the bird."
)
chapter.claim("attribution-own-size", "Fig. B.10", statement, own_tests, on=main, needs={premise: own_shift.low > 0})
statement = "On the same probes, a network trained on larger birds puts more of its attribution on the bird."
chapter.claim("attribution", "Fig. B.10", statement, tests, on=main, needs={premise: shift.low > 0})

# %%
# The effect of the probes less that of the training is the difference between the two mismatched cells.
swapped = runs.query("bird_size != probe_bird_size and probe_bird_size in [@small, @large]")
leads = {name: effects.contrast(swapped, "bird_size", small, large, f"{name}_share") for name in attribution.METHODS}
tests = [above(f"The probes' effect minus the training's: {name}", lead, 0.02) for name, lead in leads.items()]
statement = "The bird's share of a map depends more on its size in the image than on its size in training."
chapter.claim("attribution-image", "Ours: attribution", statement, tests, on=main)

# %% [markdown]
# ## What follows
#
# A map that is bright on the bird does not show that the bird decides.

# %%
show.say(
    f"Here the maps give the bird from {ratios.min(axis=None):.1f} to {ratios.max(axis=None):.1f} times its share of the area, and the same networks are right on {own.incongruent_accuracy.mean():.0%} of the probes where bird and background disagree. Such probes are the direct evidence, and [the audit](audit.py) rests on them."
)
chapter.offer_runs()
