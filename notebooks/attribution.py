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
probe_bird_size: float = None  # The same in the probes, which all networks share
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
import pandas as pd

import shortcut as sc
from shortcut.book.author import DIGITS, PHOTOGRAPHS, RECIPES, Chapter, above, effects, material, show

paper = vars(RECIPES["augmented"]) | {"seeds": 10, "image_size": 224, "base_width": 64, "train_size": 1000}
paper |= {"val_size": 100, "probe_size": 400, "compared_sizes": [0.4, 0.8], "probe_bird_size": 0.6}
paper |= {"background_predictivity": 0.9, "bird_predictivity": 0.99, "explained_probes": 64}
standard = {"seeds": 5, "image_size": 64, "base_width": 16, "epochs": 20, "train_size": 800, "val_size": 20}
standard |= {"probe_size": 200, "explained_probes": 12}
quick = {"seeds": 3, "image_size": 32, "base_width": 8, "epochs": 6, "train_size": 256}
quick |= {"probe_size": 100, "explained_probes": 4}
chapter = Chapter("attribution", globals(), paper, quick, standard)
p = chapter.settings
model = chapter.make(sc.ResNet, recipe="augmented", training=chapter.make(sc.Training))


def tasks_on(cub, backgrounds):
    predictivities = {"shortcut_predictivity": p.background_predictivity, "core_predictivity": p.bird_predictivity}
    return [
        chapter.make(sc.Composites, birds=cub, backgrounds=backgrounds, bird_size=size, **predictivities)
        for size in p.compared_sizes
    ]


stand_in, explained = {"cub": DIGITS, "backgrounds": PHOTOGRAPHS}, chapter.make(sc.Explained, learner=model)
assets = material.given(chapter, *stand_in)
main = material.plan(chapter, lambda **data: [(tasks_on(**data), explained)], assets, stand_in)

# %%
from shortcut.learners import attribution

runs, names = main.run(), ["area", *attribution.METHODS]
runs = runs.assign(**{f"{name}_share": float("nan") for name in names if f"{name}_share" not in runs})  # all diverged
small, large = min(p.compared_sizes), max(p.compared_sizes)
shift = effects.contrast(runs, "bird_size", large, small, "incongruent_accuracy")
gains = {name: effects.contrast(runs, "bird_size", large, small, f"{name}_share") for name in attribution.METHODS}
tests = [above(f"Share at size {large:g} minus {small:g}: {name}", gain, 0.02) for name, gain in gains.items()]

# %%
if main.assets[0].stands_in:
    show.say("**These runs use digits as a stand-in, and say nothing of birds.**")
elif shift.low > 0:
    moved = sum(test.outcome == "pass" for test in tests)
    show.say(f"**The focus is shown to move to the bird in {moved} of the {len(tests)} kinds of map.**")
else:
    show.say(
        "**These runs cannot say.** On the images that we explain, the network trained on larger birds is not shown to follow the bird more, so we cannot tell whether the maps would reveal it."
    )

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
    for task in tasks_on(*material.at_hand(main, stand_in)):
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
# {numref}`fig-shares` measures every network on the same [probes](#term-probe), so that a larger share cannot come from a larger
# bird. The price is that, by default, the probes' birds are of a size that neither network trained on.
# Compare each map with the area, on the left, to see whether it favours the bird at all, and the two marks of a pair to
# see whether the training moved it.
#
# The recorded runs use 927 of CUB's birds, cut from Waterbirds' composites with model-labelled masks (SAM 2.1), and
# forest and sea photographs of the Intel Image Classification set in place of Places.

# %%
TITLES = {"area": "Area", "saliency": "Saliency", "smoothgrad": "SmoothGrad", "rise": "RISE", "sobol": "Sobol"}
long = pd.concat(runs.assign(map=TITLES[name], share=runs[f"{name}_share"]) for name in names)
figure = sc.plots.means(long, "map", "share", "bird_size", sc.plots.panels(height=3.2)[1][0])
figure.axes[0].set(xlabel="", ylabel="Share on the bird", ylim=(0, None))
figure.axes[0].get_legend().set_title("Bird size in training")
caption = f"The bird's share of the image's area and of each map, averaged over {p.explained_probes} probes, congruent and incongruent: {show.spread(p.seeds)}. {material.credit(main)}"
alt = "Share of area and of four attribution maps that falls on the bird, at each bird size."
show.figure(figure, "fig-shares", caption, alt)

# %%
means = runs.groupby("bird_size")[[f"{name}_share" for name in names]].mean().set_axis(names, axis="columns")
ratios = means[list(attribution.METHODS)].div(means.area, axis="index").rename(index="{:g}".format, columns=TITLES)
show.say("Share of attribution over share of area, where an even map would give 1:")
show.table(ratios.reset_index(names="Bird size in training"), digits=1)

# %% [markdown]
# The maps have a shift to reveal only if the network trained on larger birds does follow the bird more. That is the
# claim's premise, so we check it first, by accuracy on [incongruent](#term-congruent) probes.

# %%
if shift.known:
    show.say(f"On these probes, incongruent accuracy after training at size {large:g} minus {small:g} is {shift}.")
statement = "On the same probes, a network trained on larger birds puts more of its attribution on the bird."
needs = {"the network trained on larger birds to be shown to follow the bird more": shift.low > 0}
chapter.claim("attribution", "Fig. B.10", statement, tests, on=main, needs=needs)

# %% [markdown]
# ## What follows
#
# A map that is bright on the bird does not show that the bird decides.

# %%
show.say(
    f"Here the maps give the bird from {ratios.min(axis=None):.1f} to {ratios.max(axis=None):.1f} times its share of the area, and the same networks are right on {runs.incongruent_accuracy.mean():.0%} of the probes where bird and background disagree. Such probes are the direct evidence, and [the audit](audit.py) rests on them."
)
chapter.offer_runs()
