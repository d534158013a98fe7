# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Which remedy removes the bias?
#
# Most remedies for shortcuts were designed to make a model ignore a feature. A [bias](#term-bias) that comes from
# [availability](#term-availability) asks for something else: that the feature be used as much as it deserves. Which remedy
# does that? On the vectors we know how much it deserves, so a remedy can be seen to overshoot. This chapter is in neither paper.

# %% tags=["parameters"]
# None leaves a value to the scale; the next cell lists those values.
scale: str = "standard"  # quick, standard or paper
seeds: int = None  # Runs in each cell
waterbirds: str = ""  # Folder of Waterbirds; with none, stored runs or the stand-in
resnet50: str = ""  # Folder of the pretrained weights, or microsoft/resnet-50 to download them
backbone: str = ""  # In its place, the folder or hub name of another image model
published_splits: bool = False  # With waterbirds and backbone, run the comparison on the published splits too
longer: int = 4  # How many times longer the long training is
step_sizes: list[float] = None  # GroupDRO's step sizes to choose from
upweights: list[float] = None  # JTT's weights on mistakes to choose from
remedy_ratios: list[float] = [1, 64]  # Vectors: amplification ratios
shortcut_predictivity: float = 0.85  # Vectors: predictivity of the shortcut
depth: int = None  # Vectors: hidden layers
width: int = None  # Vectors: units in a hidden layer
activation: str = "relu"  # Vectors: hidden activation
correlation: float = 0.6  # Vectors: correlation of the two features within a class
core_predictivity: float = 0.9  # Vectors: predictivity of the core feature
core_amplification: float = 0.1  # Vectors: amplification of the core feature
dimension: int = 100  # Vectors: length of an input
train_size: int = 3200  # Vectors: training examples
optimizer: str = "sgd"  # Vectors: sgd, adam or adamw
loss: str = "mse"  # Vectors: mse or cross_entropy
learning_rate: float = 0.01  # Vectors: step size
weight_decay: float = 0.0  # Vectors: weight decay
batch_size: int = 64  # Vectors: examples in a step
epochs: int = 100  # Vectors: passes over the training set
momentum: float = 0.0  # Vectors: momentum of SGD
schedule: str = "constant"  # Vectors: constant, cosine or warmup_cosine
norm: str = None  # Vectors: layer or batch, before each activation
residual: bool = False  # Vectors: add each hidden layer's input to its output
dropout: float = 0.0  # Vectors: share of units dropped in training
init_scale: float = 1.0  # Vectors: factor on the initial weights
bias: bool = True  # Vectors: give the layers bias terms
noise: float = 0.0  # Vectors: noise on the inputs; LDA sees none, so some bias is then rational
input_noise: float = 0.05  # Whitening: noise on the inputs in the harder test
buried_layers: int = 8  # Whitening: layers that hide the core in the other harder test
background_predictivity: float = 0.9  # Birds: predictivity of the background
image_size: int = None  # Birds: side of an image, in pixels; the stand-in's is 16
training_images: int = None  # Birds: training images
validation_images: int = None  # Birds: validation images
probe_size: int = 400  # Birds: congruent probes, and incongruent ones
readout_epochs: int = 20  # Birds: epochs of the readout
readout_decays: list[float] = None  # Birds: weight decays to choose from
shrinkages: list[float] = [0, 0.01]  # Birds: shrinkages of the whitening to choose from
reliance_form: str = "signed"  # signed, or absolute as in the paper's later version
device: str = "auto"  # auto, cpu, cuda or mps
store: str = ""  # Folder for new runs; by default .shortcut/runs
fresh: bool = False  # Ignore the recorded runs
train: bool = True  # Train the runs that are missing

# %% tags=["design"]
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.special import ndtr

import shortcut as sc
from shortcut.book.author import (
    DRAWN_BIRDS,
    DRAWN_SCENES,
    ByGroup,
    Chapter,
    Part,
    above,
    best,
    checks,
    effects,
    material,
    shortcut_grid,
    show,
    spelt,
    with_epochs,
    within,
)

paper = {"seeds": 10, "depth": 8, "width": 128, "step_sizes": [0.01, 0.1], "upweights": [2, 5, 20]}
paper |= {"image_size": 224, "training_images": 1200, "validation_images": 800, "readout_decays": [1e-4, 0.01, 0.1]}
quick = {"seeds": 3, "depth": 2, "width": 32, "step_sizes": [0.01], "upweights": [2, 5]}
quick |= {"image_size": 64, "training_images": 400, "validation_images": 400, "readout_decays": [0.01]}
chapter = Chapter("mitigations", globals(), paper, quick, standard={"seeds": 6, "image_size": 128}, ours=True)
p = chapter.settings
OURS = "Ours: remedies"
LABELS = {  # where each remedy needs group labels, its tuning included
    **dict.fromkeys(["Plain", "Whitening", "Longer"], "none"),
    **dict.fromkeys(["Balancing", "GroupDRO"], "training, validation"),
    **dict.fromkeys(["JTT", "DFR"], "validation"),
}


def candidates(models, shrinkages):
    """Each remedy's name, with every learner that its tuning tries."""
    length = models[0].training.epochs
    return {
        "Plain": models,
        "Whitening": [sc.Whitened(model, shrinkage) for model in models for shrinkage in shrinkages],
        "Longer": [with_epochs(model, checks.whole("longer", p.longer, 2, 1000) * length) for model in models],
        "Balancing": [sc.Balanced(model) for model in models],
        "GroupDRO": [sc.GroupDRO(model, step) for model in models for step in p.step_sizes],
        "JTT": [sc.JTT(model, max(1, length // 10), weight) for model in models for weight in p.upweights],
        "DFR": [sc.DFR(models[0])],  # the readouts differ only in the layer that it replaces
    }


def parts(tasks, tried):
    return [Part(tasks, learners, labels={"remedy": name}) for name, learners in tried.items()]


recipes = [sc.Training("adam", "cross_entropy", 0.001, decay, 32, p.readout_epochs) for decay in p.readout_decays]
readouts = candidates([sc.MLP(0, training=recipe) for recipe in recipes], p.shrinkages)


def bird_design(waterbirds, resnet50=None):
    sizes = {"train_size": p.training_images, "val_size": p.validation_images, "probe_size": p.probe_size}
    shared = {"shortcut_predictivity": p.background_predictivity, "core_predictivity": 1, **sizes}
    if waterbirds.stands_in:
        return parts(sc.Composites(DRAWN_BIRDS, DRAWN_SCENES, image_size=16, bird_size=0.5, **shared), readouts)
    frozen = {name: [sc.OnFeatures(one, resnet50, p.image_size) for one in readouts[name]] for name in readouts}
    return parts(sc.Natural(waterbirds, image_size=p.image_size, **shared), frozen)


def published_design(waterbirds, backbone):
    compared = {name: [*map(ByGroup, readouts[name])] for name in readouts if name not in ("Whitening", "Longer")}
    return parts(sc.Embedded(waterbirds, backbone), compared)


tasks = shortcut_grid(chapter.vectors(), p.remedy_ratios, [p.shortcut_predictivity])
remedies = candidates([chapter.mlp()], [0])
vectors = chapter.combine(parts(tasks, remedies), name="vectors")
OPEN = {  # the tasks, remedies and fresh seeds of each test that the first seeds left open
    "JTT": (tasks[-1], ["Plain", "JTT"], 10),
    "Longer": (tasks[-1], ["Plain", "Longer"], 12),
    "Whitening": (tasks, ["Whitening"], 34),
    "DFR": (tasks, ["DFR"], 60),
}
again = {
    test: chapter.second_sample(parts(cells, {name: remedies[name] for name in names}), seeds, test)
    for test, (cells, names, seeds) in OPEN.items()
}
nested = chapter.vectors(core=sc.Feature(p.core_predictivity, p.core_amplification, p.buried_layers), gain=100)
HARDER = {
    "Noise": replace(tasks[-1], noise=p.input_noise),
    "Nesting": shortcut_grid(nested, [1], [p.shortcut_predictivity]),
}
pairs = [(obstacle, task, name) for obstacle, task in HARDER.items() for name in ("Plain", "Whitening")]
harder = [Part(task, remedies[name], labels={"obstacle": obstacle, "remedy": name}) for obstacle, task, name in pairs]
harder = chapter.combine(harder, name="harder")
assets = material.given(chapter, "waterbirds") | material.given(chapter, "resnet50")
birds = material.plan(chapter, bird_design, assets, {"waterbirds": DRAWN_BIRDS}, "birds")
if p.published_splits and not (p.waterbirds and p.backbone):
    raise ValueError("published_splits needs waterbirds and backbone")
published = material.published(chapter, published_design, "published", own=p.published_splits)
small = chapter.mlp(depth=1)
shown = {"Plain": small, "Whitening": sc.Whitened(small), "Balancing": sc.Balanced(small)}
example = chapter.combine([Part(tasks[-1], one, [0], {"remedy": name}) for name, one in shown.items()], live=True)


# %%
def with_choice(runs, by=()):
    """Every run, and whether it is the one `chosen` on validation data."""
    by_group = runs.get("val_worst_group_accuracy", np.nan)
    runs = runs.assign(merit=runs.val_accuracy.where(runs.remedy.map(LABELS) == "none", by_group))
    return runs.assign(chosen=best(runs, "merit", ["remedy", *by]))


def tuned(runs, accuracies, shares, by=()):
    found = np.array([np.full(4, np.nan) if d is None else accuracies(d) for d in runs.decisions])
    return with_choice(runs.assign(mean_accuracy=found @ shares, worst_group_accuracy=found.min(axis=1)), by)


latents = tasks[-1].latents
loud = tasks[-1].ratio
z, y = latents.draw(200_000, np.random.default_rng(0))
group = sc.measures.groups(y, z[:, 0])
nearest = KDTree(latents.probe_grid()).query(z)[1]
shares = np.bincount(group, minlength=4) / len(y)
bayes = sc.measures.group_accuracies(latents.probe_scores(latents.bayes_weights())[nearest], y, z[:, 0])


def on_vectors(runs):
    runs = tuned(
        runs, lambda decisions: sc.measures.group_accuracies(decisions[nearest], y, z[:, 0]), shares, ["ratio"]
    )
    return runs.assign(gain=runs.worst_group_accuracy - bayes.min(), price=bayes @ shares - runs.mean_accuracy)


tried = on_vectors(vectors.run())
runs = tried[tried.chosen]

# %%
kind = material.probes(birds)
usual = np.array([0, 1, 1, 0]) / 2 + np.array([1, -1, -1, 1]) * p.background_predictivity / 2
on_birds = tuned(birds.run(), lambda decisions: sc.measures.group_accuracies(decisions, kind[:, 1], kind[:, 0]), usual)

# %%
biases = runs[runs.ratio == loud].groupby("remedy").bias.mean()
bird_biases = on_birds[on_birds.chosen].groupby("remedy").bias.mean()
cures = biases["Whitening"] < biases["Plain"] / 2 and bird_biases["Whitening"] - bird_biases["Balancing"] > 0.1
lead = (
    "The right remedy depends on the cause." if cures else "These runs do not tell the remedies apart as we predicted."
)
images = "the stand-in for birds" if DRAWN_BIRDS in birds.assets else "Waterbirds"
answer = f"**{lead}** Where the shortcut is merely scaled up, whitening the inputs takes the bias from {biases['Plain']:z.2f} to {biases['Whitening']:z.2f}, and balancing the groups leaves it at {biases['Balancing']:z.2f}. On {images}, where the bias is {bird_biases['Plain']:z.2f}, whitening gives {bird_biases['Whitening']:z.2f} and balancing {bird_biases['Balancing']:z.2f}. Refitting the last layer with group labels gives {biases['DFR']:z.2f} and {bird_biases['DFR']:z.2f}."
show.say(answer)
show.say(answer, excerpt="remedies")

# %%
chapter.show_settings()

# %% [markdown]
# ## Path or target
#
# A remedy can change the *path* of training, or its *target*. Availability acts on
# the path, since the loss is least at the Bayes rule whatever the amplification. Hence these predictions, which
# were written down before the runs were made. A [group](#term-worst-group) is a label together with a sign of the shortcut, and the
# two groups in which they disagree are rare.
#
# | Remedy | What it does | Prediction |
# |---|---|---|
# | Whitening | Gives all directions of the input one variance | Path. It undoes amplification exactly, so the bias goes |
# | Longer training | More epochs | Path. The bias shrinks |
# | Balancing | Shows the groups equally often | Target. The shortcut's sign now says nothing, so the model uses it less than Bayes does, loud or not |
# | GroupDRO {cite:p}`sagawa2020` | Minimises the worst group's loss | Target. As balancing |
# | JTT {cite:p}`liu2021` | Just Train Twice: trains again, repeating an early model's mistakes | Target. Under a loud shortcut those mistakes are the rare groups, so the bias falls |
# | DFR {cite:p}`kirichenko2023` | Deep feature reweighting: refits the last layer on balanced validation data | Target. As balancing, if the last layer still sees the core |

# %% [markdown] tags=["appendix"]
# ## One network, two remedies
#
# Each remedy is a learner around another, such as `sc.Whitened(sc.MLP())`, and [can be swept](../book/guide/mitigations.md).
# Balancing takes a constant from the log odds where the shortcut $z_s$ is positive and adds one where it is negative, so the boundary that a
# flexible network aims for has a step at $z_s = 0$. {numref}`fig-remedy-example` shows two remedies at work.

# %%
figure = sc.plots.networks(example.run(), tasks[-1], "{remedy}")
caption = f"Decisions of a network with one hidden layer, at ratio {tasks[-1].ratio:g}. The dashed line is the Bayes boundary."
alt = "The latent plane shaded by the decisions of a plain network, a whitened one and a balanced one."
show.figure(figure, "fig-remedy-example", caption, alt)

# %% [markdown]
# ## Where the answer is known
#
# Each seed picks a remedy's settings on its own validation set: by worst-group accuracy if the remedy uses group
# labels, and by plain accuracy if not. Reweighted training takes as many steps as plain training, so that it is not
# longer training in disguise. To score a model, we draw fresh points and give each its nearest probe's decision.
# In {numref}`fig-remedies` a remedy that removes the bias lies on the dashed lines. In the first two panels, a mark above the line
# uses the shortcut too much, and one below it too little. The others show what each does to accuracy.

# %%
root = shares[group] ** -0.5  # least squares with the groups balanced: the target of a linear rule
target = sc.measures.weight_angle(np.linalg.lstsq(z * root[:, None], y * root)[0]) - tasks[0].bayes_angle()
figure, axes = sc.plots.panels(4, height=2.9, sharex=True)
marks = {"bias": 0, "angle_bias": 0, "mean_accuracy": bayes @ shares, "worst_group_accuracy": bayes.min()}
for ax, (measure, mark) in zip(axes, marks.items(), strict=True):
    sc.plots.means(runs, "remedy", measure, "ratio", ax)
    ax.axhline(mark, color="black", ls="--", lw=1)
    ax.tick_params("x", rotation=30)
    ax.set_xlabel("")
    ax.get_legend().set_visible(ax is axes[0])
axes[1].axhline(target, color="black", ls=":", lw=1)
caption = f"The remedies on a {spelt(p.activation)} network of depth {p.depth}, for a shortcut of predictivity {p.shortcut_predictivity:g}: {show.spread(p.seeds)}. Dashed: the optimal classifier. Dotted: the best linear rule on balanced groups."
alt = (
    "Bias, excess boundary angle, mean accuracy and worst-group accuracy for each remedy, at each amplification ratio."
)
show.figure(figure, "fig-remedies", caption, alt)


# %%
def row(name, tried):
    tried = tried.assign(cost=(tried.epochs + tried.first_epochs.fillna(0)) / tried.plain_epochs)
    kept = tried[tried.chosen]
    found = (effects.mean(kept, measure) for measure in ("bias", "mean_accuracy", "worst_group_accuracy"))
    cells = (f"{e.mean:z.3f}&nbsp;±&nbsp;{e.half:.3f}".replace("-", "−") for e in found)
    searched = [s for s in ("weight_decay", "shrinkage", "step_size", "upweight") if tried[s].nunique() > 1]
    usual = ", ".join(f"{s.replace('_', ' ')} {kept[s].mode()[0]:g}" for s in searched)
    return [name, *cells, LABELS[name], f"{kept.cost.mean():.3g} ({tried.cost.sum() / len(kept):.3g})", usual or "–"]


# %%
def report(tried):
    groups = tried.assign(plain_epochs=tried.epochs.min()).groupby("remedy", sort=False)
    header = ["Remedy", "Bias", "Mean accuracy", "Worst group", "Group labels", "Cost", "Chosen most often"]
    show.table(pd.DataFrame([row(name, part) for name, part in groups], columns=header))
    show.say(
        f"Means and half their 95% intervals; {(tried.status[tried.chosen] == 'diverged').sum()} of these runs diverged. Cost counts training steps, "
        "with a plain run as 1, and in brackets those of every setting tried. It leaves out whitening's one SVD and DFR's logistic fits. "
        "Where a choice is at the end of its list, a wider search might do better."
    )


show.say(
    f"The Bayes rule's accuracy is {bayes @ shares:.3f}, and its worst group's {bayes.min():.3f}. At ratio {loud:g}:"
)
report(tried[tried.ratio == loud])


# %%
def settled(name, test, *arguments):
    return again[name].settle(lambda runs: test(on_vectors(runs), *arguments), runs)


def lowers(runs, name):
    fall = effects.contrast(runs[runs.chosen & (runs.ratio == loud)], "remedy", "Plain", name)
    return above(f"Bias, plain minus {name}, ratio {loud:g}", fall, 0.05)


def unbiased(runs, ratio):
    return within(
        f"Bias at ratio {ratio:g}", effects.mean(runs.query("remedy == 'Whitening' and ratio == @ratio")), 0.1
    )


ratios = [task.ratio for task in tasks]
plain = effects.mean(runs.query("remedy == 'Plain' and ratio == @loud"))
needs = {"a ratio above 1": loud > 1, "a plain network that is shown to be biased": plain.low > 0.05}
tests = [lowers(runs, "Whitening"), *(settled("Whitening", unbiased, ratio) for ratio in ratios)]
chapter.claim(
    "whitening", OURS, "On vectors, whitening removes the bias, and does not overshoot.", tests, on=vectors, needs=needs
)
tests = [settled("Longer", lowers, "Longer")]
chapter.claim("longer-training", OURS, "Longer training lowers the bias.", tests, ["`longer`"], vectors, needs=needs)
tests = [settled("JTT", lowers, "JTT")]
chapter.claim("jtt", OURS, "JTT lowers the bias towards a loud shortcut.", tests, on=vectors, needs=needs)


# %%
def too_little(runs, name, ratio):
    found = effects.mean(runs.query("remedy == @name and ratio == @ratio").eval("shortfall = -bias"), "shortfall")
    return above(f"{name}: LDA's reliance minus the network's, ratio {ratio:g}", found, 0.05)


BY_GROUP = ["Balancing", "GroupDRO", "DFR"]
tests = [too_little(runs, name, ratio) for name in ("Balancing", "GroupDRO") for ratio in ratios]
tests += [settled("DFR", too_little, "DFR", ratio) for ratio in ratios]
statement = "Remedies that equalise the groups use the shortcut too little, whether it is loud or not."
needs = {"a ratio above 1, and one that is not": ratios[0] <= 1 < loud}
chapter.claim("over-correction", OURS, statement, tests, on=vectors, needs=needs)

# %%
tests = [
    above(f"{name}: {words}, over ratios", effects.mean(runs[runs.remedy == name], measure, ["ratio"]), least)
    for name in BY_GROUP
    for words, measure, least in (("worst group above Bayes'", "gain", 0.02), ("mean below Bayes'", "price", 0.005))
]
statement = "Remedies that equalise the groups beat the Bayes rule on the worst group, and pay in mean accuracy."
chapter.claim("worst-group-price", OURS, statement, tests, on=vectors)

# %% [markdown]
# Bias counts every probe alike, out to corners where there is little data, and accuracy counts
# where the data are. So the two can disagree, and a remedy judged by its worst group alone can leave a bias unseen.

# %%
for ratio, part in runs.groupby("ratio"):
    found = {name: effects.mean(cell) for name, cell in part.groupby("remedy", sort=False)}
    over = ", ".join(name for name, effect in found.items() if effect.low > 0)
    under = ", ".join(name for name, effect in found.items() if effect.high < 0)
    if shown := [f"too {how} with {names}" for how, names in {"much": over, "little": under}.items() if names]:
        show.say(f"At ratio {ratio:g}, the intervals show that the shortcut is used {', and '.join(shown)}.")

# %% [markdown]
# ## Two harder tests of whitening
#
# Whitening undoes a linear amplification by construction, so its success above was cheap. With noise on the inputs, it
# enlarges the noise along with the faint core. Some reliance on the loud shortcut is then rational, since it is the
# cleaner of the two, so we measure bias against the Bayes rule for the noisy inputs. And a core that is
# [nested](nesting.py) is hidden by no linear map at all. We predict that whitening still helps in the first case, and
# leaves a bias in the second.

# %%
noisy = HARDER["Noise"]
blur = np.diag([(noisy.noise / feature.amplification) ** 2 for feature in (noisy.shortcut, noisy.core)])
weights = np.linalg.solve(latents.covariance + blur, latents.means)
probes = latents.probe_grid()
votes = 2 * ndtr(probes @ weights / max(np.sqrt(weights @ blur @ weights), 1e-12)) - 1  # the probes are noisy too
sides = votes @ np.sign(probes) / len(probes)
rational = np.subtract(*(np.abs(sides) if p.reliance_form == "absolute" else sides))
hard = harder.run()
hard["excess"] = hard.bias.where(hard.obstacle == "Nesting", hard.reliance - rational)

# %%
cells = hard.groupby(["obstacle", "remedy"], sort=False)
rows = [
    (*names, *(str(effects.mean(part, measure)) for measure in ("excess", "val_accuracy"))) for names, part in cells
]
show.table(pd.DataFrame(rows, columns=["Obstacle", "Remedy", "Bias beyond the rational", "Validation accuracy"]))
show.say(f"The noise is {p.input_noise:g} at ratio {loud:g}, and the nesting {p.buried_layers} at ratio 1.")
fall = effects.contrast(hard[hard.obstacle == "Noise"], "remedy", "Plain", "Whitening", "excess")
needs = {"a ratio above 1": loud > 1, "some noise": p.input_noise > 0}
statement = "Under input noise, whitening still lowers the bias."
chapter.claim(
    "whitening-noise", OURS, statement, [above("Bias, plain minus whitened", fall, 0.05)], on=harder, needs=needs
)
left = effects.mean(cells.get_group(("Nesting", "Whitening")), "excess")
statement = "Whitening does not remove the bias against a nested core."
tests = [above("Bias after whitening", left, 0.05)]
needs = {"some nesting": p.buried_layers > 0}
chapter.claim("whitening-nesting", OURS, statement, tests, on=harder, needs=needs)

# %% [markdown]
# ## Waterbirds
#
# The learner is now a logistic [readout](#term-readout), of a frozen network or of the stand-in's pixels. It trains by Adam,
# and every remedy but DFR also picks a weight decay. Here the bird always gives the label, so the Bayes rule ignores
# the background and no remedy can overshoot. But the readout sees the bird imperfectly, and given *its* features the
# background is real evidence. Much of the bias then lies in the target,
# and we predict that remedies of the path do less than balancing. In {numref}`fig-remedies-birds`, the gap between a
# remedy's two marks is what the mean hides.

# %%
runs = on_birds[on_birds.chosen]
kinds = {"mean_accuracy": "mean, weighted by the training groups", "worst_group_accuracy": "worst group"}
long = runs.rename(columns=kinds).melt(["remedy", "seed"], list(kinds.values()), "probes", "accuracy")
figure = sc.plots.means(long, "remedy", "accuracy", "probes", sc.plots.panels(height=3.2)[1][0])
caption = f"Accuracy on {len(kind) // 4} probes a group: {show.spread(p.seeds)}. {material.credit(birds)}"
show.figure(figure, "fig-remedies-birds", caption, "Mean and worst-group accuracy for each remedy on the images.")
if DRAWN_BIRDS in birds.assets:
    show.say("No stored runs match these settings, so this is the stand-in. Birds need `waterbirds` and `resnet50`.")
report(on_birds)


# %%
def beats(name, other):
    gain = effects.contrast(runs, "remedy", name, other, "worst_group_accuracy")
    return above(f"Worst group, {name} minus {other}", gain, 0.02)


needs = {"a background that predicts the label": p.background_predictivity > 0.5}
statement = "On Waterbirds, remedies that change the target raise the worst group."
tests = [beats(name, "Plain") for name in [*BY_GROUP, "JTT"]]
chapter.claim("birds-target", OURS, statement, tests, on=birds, needs=needs)
statement = "On Waterbirds, whitening and longer training do less than balancing."
tests = [beats("Balancing", name) for name in ("Whitening", "Longer")]
chapter.claim("birds-path", OURS, statement, tests, on=birds, needs=needs)

# %% [markdown]
# Those splits are drawn anew for each seed from [the pooled images](../book/guide/data.md#the-data-behind-the-recorded-runs),
# with a validation set as skewed as the training set, as yours may be. That leaves DFR and all tuning few rare examples.

# %% [markdown] tags=["appendix"]
# ## On the published splits
#
# To compare with the literature, we repeat this on all of Waterbirds at 224 px. Its validation split has as many birds on
# the unusual background as on the usual one, and every setting is chosen there. The published figures, which we quote at second hand, come from a
# ResNet-50 that is fine-tuned, and ours is frozen.
# [The manual](../book/guide/mitigations.md#against-the-originals) says where else each method departs from its original.

# %%
LITERATURE = {"JTT": "0.867", "GroupDRO": "0.914", "DFR": "0.929"}
whole = {}
for plan in sorted(published, key=lambda plan: str(plan.assets[1]), reverse=True):
    runs = plan.run()
    (data, network) = plan.assets
    right = runs.reindex(columns=[f"group_{n}_accuracy" for n in range(4)])
    counts = np.array(data.splits[:4])
    runs = runs.assign(mean_accuracy=right.to_numpy() @ counts / counts.sum(), worst_group_accuracy=right.min(axis=1))
    whole[str(network)] = with_choice(runs), plan

# %%
rows = {}
for network, (runs, _) in whole.items():
    for name, part in runs[runs.chosen].groupby("remedy", sort=False):
        worst = effects.mean(part, "worst_group_accuracy")
        cell = f"{worst.mean:.3f}&nbsp;±&nbsp;{worst.half:.3f} ({part.mean_accuracy.mean():.2f})"
        rows.setdefault(name, {"Remedy": name, "Published": LITERATURE.get(name, "–")})[f"Frozen {network}"] = cell
if rows:
    show.table(pd.DataFrame(rows.values()))
    show.say(
        f"The worst group's test accuracy, with half its 95% interval over {show.count(p.seeds, 'seed')}; in brackets, the mean weighted by the training groups. A seed changes the training and not the images, so the intervals leave out the error of the test split, about ±0.03."
    )
else:
    show.say("No stored runs match these settings. This part needs `waterbirds`, `backbone` and `published_splits`.")

# %%
for network in ("ResNet", "DINOv2"):
    runs, plan = whole.get(network, (None, None))
    found = [effects.mean(runs[runs.remedy == "DFR"], "worst_group_accuracy")] if plan else []
    statement = f"On Waterbirds' published splits, DFR on frozen {network} features gives a worst group above 0.85."
    tests = [above("Worst group's test accuracy", one, 0.85) for one in found]
    chapter.claim(f"published-{network.lower()}", OURS, statement, tests, on=plan)

# %% [markdown]
# ## What follows
#
# Decide first what you want. If the data at test time will be like those of training, the aim is the optimal use of the
# shortcut, and a remedy that equalises the groups aims elsewhere. If the shortcut may change, even its optimal use is too
# much, and those remedies are the ones to try. Either way you need to know that the model takes a shortcut, which
# [the audit](audit.py) can tell you.

# %%
second = [on_vectors(plan.run()) for plan in again.values() if plan.runs]
chapter.offer_runs(tried, hard, on_birds, *(runs for runs, _ in whole.values()), *second)
