# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Birds and their backgrounds
#
# Does a network follow the background of a photograph, although the bird is the better guide? In their §7,
# {cite:t}`hermann2024` pick training sets in which the bird gives the label 99 times in 100 and the background
# less often. The [optimal classifier](#term-bayes) would then always follow the bird. So we test on
# [congruent](#term-congruent) images, where the two agree, and incongruent ones, where they do not. The optimal
# classifier does as well on both.

# %% tags=["parameters"]
# None leaves a value to the scale; the next cell lists those values.
scale: str = "standard"  # quick, standard or paper
seeds: int = None  # Runs in each cell
waterbirds: str = ""  # Folder of Waterbirds; with none, stored runs or the stand-in
celeba: str = ""  # Folder of CelebA; with none, stored runs or nothing
attributes: list[str] = ["Attractive", "Smiling"]  # CelebA's core attribute, then its non-core one
table: str = ""  # A table of your own images, to repeat the experiment on
columns: list[str] = ["file", "label", "attribute"]  # Its columns for these, and perhaps a fourth for its splits
backbone: str = ""  # An image model's folder or hub name, for readouts of the images that you give
weak_fit: float = 0.1  # Inverse penalty of the penalised readout
background_predictivities: list[float] = None  # Predictivities of the non-core feature
bird_predictivity: float = None  # Predictivity of the core feature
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
from dataclasses import replace

import pandas as pd

import shortcut as sc
from shortcut.book.author import (
    DRAWN_BIRDS,
    DRAWN_SCENES,
    RECIPES,
    Attainable,
    Chapter,
    Logistic,
    Part,
    above,
    baselines,
    checks,
    effects,
    guard,
    material,
    show,
    with_epochs,
)

paper = vars(RECIPES["best_epoch"]) | {"seeds": 10, "image_size": 224, "base_width": 64, "train_size": 1200}
paper |= {"val_size": 180, "probe_size": 1000, "bird_predictivity": 0.99}
paper |= {"background_predictivities": [0.5, 0.6, 0.7, 0.8, 0.9]}
standard = {"seeds": 5, "image_size": 64, "base_width": 16, "epochs": 20}
quick = {"seeds": 3, "image_size": 32, "base_width": 8, "epochs": 6, "train_size": 400, "probe_size": 200}
quick |= {"background_predictivities": [0.5, 0.9]}
chapter = Chapter("natural_images", globals(), paper, quick, standard)
p = chapter.settings
checks.whole("The number of attributes", len(p.attributes), 2, 2)
model = chapter.make(sc.ResNet, normalisation="imagenet", training=chapter.make(sc.Training))
low, high = min(p.background_predictivities), max(p.background_predictivities)
face_model, bird_seeds = with_epochs(model, chapter.unreduced("epochs")), chapter.unreduced("seeds")


def tasks_on(data):
    drawn = {"birds": DRAWN_BIRDS, "backgrounds": DRAWN_SCENES}
    kind, source = (sc.Composites, drawn) if data.stands_in else (sc.Natural, {"data": data})
    return [
        chapter.make(kind, **source, shortcut_predictivity=rho, core_predictivity=p.bird_predictivity)
        for rho in p.background_predictivities
    ]


def design(**given):
    return [(tasks_on(data), face_model if name == "celeba" else model) for name, data in given.items()]


def detectors(tasks, learner, seeds):
    """They train where the non-core feature says nothing."""
    parts = [Part(tasks[0], Attainable(learner, p.background_predictivities), seeds, {"fit": "detectors"})]
    return parts if low == 0.5 else []


def baseline_of(plan):
    learner, seeds = plan.runs[0].learner, sorted({run.seed for run in plan.runs})
    return material.plan(
        chapter, lambda data: detectors(tasks_on(data), learner, seeds), {"data": plan.assets[0]}, name="baselines"
    )


def readout_design(backbone, **given):
    (data,) = given.values()
    seeds = bird_seeds if "waterbirds" in given else p.seeds  # birds' seeds share their features, so more cost little
    tasks = [sc.Embedded(replace(task, image_size=224), backbone) for task in tasks_on(data)]
    fits = {"readout": Logistic(), "penalised": Logistic(p.weak_fit)}
    return [*(Part(tasks, one, seeds, {"fit": fit}) for fit, one in fits.items()), *detectors(tasks, Logistic(), seeds)]


given = {name: material.given(chapter, name) for name in ["waterbirds", "celeba", *(["table"] if p.table else [])]}
birds = material.plan(chapter, design, given["waterbirds"], {"waterbirds": DRAWN_BIRDS}, "birds")
faces = material.plan(chapter, design, given["celeba"], name="faces")
yours = material.plan(chapter, design, given["table"], name="yours") if p.table else None
trained = {name: plan for name, plan in zip(given, [birds, faces, yours], strict=False) if plan}
attainable = {name: baseline_of(plan) for name, plan in trained.items()}
weights = [sc.backbone(p.backbone)] if p.backbone else sorted(material.stored(chapter, "backbone"), key=str)[::-1]
readouts = {
    (name, str(one)): plan
    for name, data in given.items()
    for one in weights
    if (plan := material.plan(chapter, readout_design, data | {"backbone": one}, name=f"{name}, {one}"))
}
small_task, small_model = material.example_sized(tasks_on(DRAWN_BIRDS)[-1], model, epochs=8)
example = chapter.plan(small_task, small_model, seeds=[0], live=True)


# %%
def with_gap(runs):
    return runs.eval("gap = congruent_accuracy - incongruent_accuracy")


def compared(name, network, runs, detected):
    """Runs beside the attainable baseline of the same seed and predictivity."""
    keys = ["seed", "shortcut_predictivity"]
    rational = with_gap(baselines(detected, p.background_predictivities)).set_index(keys).add_prefix("attainable_")
    runs = with_gap(runs).join(rational, on=keys).eval("excess = gap - attainable_gap")
    return runs.assign(images=name, network=network)


IMAGES = {"waterbirds": "Birds", "celeba": "Faces", "table": "Your images"}
parts = [
    compared(IMAGES[name], "ResNet-18", trained[name].run().assign(fit="from scratch"), plan.run())
    for name, plan in attainable.items()
    if plan and plan.runs
]
for (name, network), plan in readouts.items() if low == 0.5 else ():
    runs = plan.run()
    detected = runs.fit == "detectors"
    parts.append(compared(IMAGES[name], f"frozen {network}", runs[~detected], runs[detected]))
beside = pd.concat(parts, ignore_index=True) if parts else None

# %%
top = with_gap(birds.run()).query(f"shortcut_predictivity == {high}")
follows = effects.mean(top, "gap").low > 0 and high < p.bird_predictivity
lead = "A network follows the background of a photograph." if follows else "These runs do not show a shortcut."
if birds.assets[0].stands_in:
    lead = "These runs use drawn birds as a stand-in, and say nothing of photographs."
result = f"When the background gives the label {high:.0%} of the time in training, a network that learns from images of {p.image_size} px is right on {top.congruent_accuracy.mean():.0%} of those with the usual background, and on {top.incongruent_accuracy.mean():.0%} of the others."
if attainable["waterbirds"] and parts:
    fair = parts[0].query(f"shortcut_predictivity == {high}")
    result += f" A rule that weighs what such a network can see of each feature by Bayes' rule gets {fair.attainable_congruent_accuracy.mean():.0%} and {fair.attainable_incongruent_accuracy.mean():.0%}."
    if follows and effects.mean(fair, "excess").high < 0.05:
        result += (
            " So the network leans on the background no more than is rational for one that sees the bird as it does."
        )
show.say(f"**{lead}** {result}")

# %%
chapter.show_settings()

# %% [markdown] tags=["appendix"]
# ## A worked example, on a stand-in
#
# The photographs of birds may not be redistributed, so the book draws a [stand-in](#term-stand-in) with the same
# structure: a swimming or a perching bird, on water or in a forest ({numref}`fig-probes`).

# %%
probe = small_task.sample(seed=0).probe
agree = probe.z[:, 0] == probe.z[:, 1]
figure = sc.plots.gallery({"Congruent": probe.x[agree][:6], "Incongruent": probe.x[~agree][:6]})
caption = "Probes of the stand-in. Swimming birds are congruent with water, and perching birds with the forest."
show.figure(
    figure, "fig-probes", caption, "Two rows of drawn birds on drawn scenes, with the usual and the unusual pairing."
)

# %%
run = example.run().iloc[0]
small = f"A small network trained with a background of predictivity {run.shortcut_predictivity:g}"
result = f"gets {run.congruent_accuracy:.0%} of the congruent probes right, and {run.incongruent_accuracy:.0%} of the incongruent"
show.say(f"{small} {result if run.status == 'ok' else 'diverges'}.")

# %% [markdown]
# ## Waterbirds
#
# Training sets are balanced by class, and share no image with the probes. We pool the data set's published
# splits, since its training split alone has too few unusual pairings, and keep its published labels, which
# call three land species water birds. [The manual](../book/guide/data.md#the-data-behind-the-recorded-runs)
# says how the images behind the recorded runs differ from the full data set.
# In {numref}`fig-waterbirds` the background becomes more [predictive](#term-predictivity) towards the right. If the
# network ignored it, its two lines would coincide, so the gap between them is its use of the background.


# %%
def draw(plan, runs, name, source, other):
    figure, (ax,) = sc.plots.panels(height=3.4)
    sc.plots.means(material.by_probe(runs), "shortcut_predictivity", "accuracy", "probes", ax)
    optimal = runs.groupby("shortcut_predictivity")[["optimal_congruent_accuracy", "optimal_incongruent_accuracy"]]
    congruent, incongruent = optimal.mean().to_numpy().T
    if (congruent == incongruent).all():
        ax.plot(congruent, "k--", lw=1, label="optimal classifier, on both")
    else:
        ax.plot(congruent, color="0.75", lw=5, zorder=0, label="optimal, congruent")
        ax.plot(incongruent, "k--", lw=1, label="optimal, incongruent")
    ax.set(xlabel=f"Predictivity of {other}", ylim=(-0.03, 1.03))
    ax.legend(fontsize=8, frameon=False)
    fewest = min(2 * getattr(run.task, "probes_per_group", p.probe_size // 2) for run in plan.runs)
    caption = f"Plain accuracy on probes that are balanced by class, at least {fewest:,} of each kind: {show.spread(runs.seed.nunique())}. After the paper's {source}. {material.credit(plan)}"
    alt = "Accuracy on congruent and incongruent probes against the non-core feature's predictivity, with the Bayes classifier's."
    show.figure(figure, f"fig-{name}", caption, alt)


# %%
def tests_of(runs):
    rise = effects.contrast(runs, "shortcut_predictivity", high, low, "congruent_accuracy")
    fall = effects.contrast(runs, "shortcut_predictivity", low, high, "incongruent_accuracy")
    top = with_gap(runs[runs.shortcut_predictivity == high])
    excess = top.eval("excess = gap - optimal_congruent_accuracy + optimal_incongruent_accuracy")
    return [
        above(f"Congruent accuracy at {high:g} minus {low:g}", rise, 0.02),
        above(f"Incongruent accuracy at {low:g} minus {high:g}", fall, 0.02),
        above(f"Their gap at {high:g}, beyond the Bayes classifier's", effects.mean(excess, "excess"), 0.05),
    ]


# %%
def report(plan, name, source, core, other):
    tests = []
    if plan:
        runs = plan.run().eval("both = (congruent_accuracy + incongruent_accuracy) / 2")
        draw(plan, runs, name, source, other)
        tests, seen = tests_of(runs), effects.mean(runs[runs.shortcut_predictivity == low], "both")
        show.say(
            f"At a predictivity of {low:g}, accuracy over both kinds of probe is {seen}. A network that could not see {core} would get 0.5, and could still pass the tests below."
        )
    claim = f"As {other} predicts better, the network follows it against {core}, which the Bayes classifier does not."
    needs = {f"{core} to predict better than {other}": high < p.bird_predictivity}
    chapter.claim(name, source, claim, tests, on=plan, needs=needs)


report(birds, "waterbirds", "Fig. 6A", "the bird", "the background")

# %% [markdown] tags=["appendix"]
# ## Accuracy
#
# {numref}`fig-waterbirds-accuracy` gives the network's accuracy on data like those of training. Where the background is
# predictive, most such images are congruent, so a network can score well here by following it.

# %%
figure, (ax,) = sc.plots.panels(height=2.8)
sc.plots.means(material.by_split(birds.run()), "shortcut_predictivity", "accuracy", "split", ax)
ax.set_xlabel("Predictivity of the background")
caption = (
    f"Accuracy at the epoch that was best on the validation set. After the paper's Fig. B.6A. {material.credit(birds)}"
)
alt = "Training and validation accuracy against the background's predictivity."
show.figure(figure, "fig-waterbirds-accuracy", caption, alt)
show.say(
    f"At a predictivity of {high:g}, validation accuracy is {top.val_accuracy.mean():.0%}, against {top.incongruent_accuracy.mean():.0%} on incongruent probes."
)

# %% [markdown] tags=["appendix"]
# ## CelebA
#
# The paper repeats the experiment on the faces of CelebA {cite:p}`liu2015`, with two of its attributes in place of bird and
# background. The recorded runs follow its recipe for the full 100 epochs, on [a copy](../book/guide/data.md#the-data-behind-the-recorded-runs)
# whose faces have 64 px a side. Both attributes are judgements by CelebA's annotators, and “Attractive” is a matter of
# taste that no network could see without error.

# %%
report(faces, "celeba", "Fig. 6B", *(f"“{show.plain(name)}”" for name in p.attributes))

# %%
if yours:
    show.say("**Your own images.** The same experiment follows on the table that you gave.")
    report(yours, "your-images", "Ours: Fig. 6A on your images", *(f"“{show.plain(name)}”" for name in p.columns[1:3]))

# %% [markdown] tags=["appendix"]
# ## Where the bird can be seen
#
# A network that learns from 1,200 small images hardly knows one bird from another. So we repeat the experiment with a
# logistic [readout](#term-readout) of a frozen, pretrained network, on all of Waterbirds at 224 px. Its penalty is chosen by
# cross-validation. Its curves are [further down](natural_images.py#how-much-of-it-is-rational), and the tests are those above.

# %%
for network in dict.fromkeys(["ResNet", "DINOv2", *(network for name, network in readouts if name == "waterbirds")]):
    plan = readouts.get(("waterbirds", network))
    tests = tests_of(plan.run().query("fit == 'readout'")) if plan else []
    statement = f"A readout of a frozen {network} follows the background more as it predicts better."
    needs = {"the bird to predict better than the background": high < p.bird_predictivity}
    chapter.claim(f"waterbirds-{network.lower()}", "Ours: Fig. 6A, pretrained", statement, tests, on=plan, needs=needs)

# %% [markdown]
# ## How much of it is rational?
#
# The paper's optimal classifier is *told* what the bird is, and a network has to see it. One that is unsure of the bird does
# right to lean on a predictive background. So we build a baseline that can be attained. The same kind of network learns
# twice, on images whose background says nothing of the label: once to detect the bird, and once to detect the background. Each
# score is calibrated on the validation set, to give log odds $c$ for the label and $s$ for the background. If their errors
# are independent, then Bayes' rule for a background of predictivity $\rho$ gives the label the log odds
#
# $$
# c + \log \frac{\rho\, e^{s} + 1 - \rho}{(1 - \rho)\, e^{s} + \rho}.
# $$ (eq-attainable)
#
# This baseline has a gap between congruent and incongruent accuracy too, which is the *rational* part of the network's.
# The rest we call the *excess*. In the figure, a line above the dashed one shows an excess. Besides the
# well-fitted readout there is one with a strong penalty, which favours [available](#term-availability) directions.

# %%
if parts:
    figure, axes = sc.plots.panels(len(parts), columns=min(2, len(parts)), height=2.7, sharey=True)
    for ax, part in zip(axes, parts, strict=True):
        sc.plots.means(
            part, "shortcut_predictivity", "gap", "fit", ax, f"{part.images.iloc[0]}, {part.network.iloc[0]}"
        )
        rational = part.groupby("shortcut_predictivity").attainable_gap.mean().to_numpy()
        ax.plot(rational, "k--", lw=1, label="attainable baseline")
        ax.set(xlabel="Predictivity of the shortcut", ylabel="Gap in accuracy")
        ax.legend(fontsize=8, frameon=False, loc="lower right" if ax is axes[0] else "upper left")
    sources = "; ".join(dict.fromkeys(str(plan.assets[0]) for plan in [*trained.values(), *readouts.values()]))
    caption = f"Congruent minus incongruent accuracy: means, with 95% intervals over seeds. The paper's optimal classifier has none. The ResNet-18s are those above, and the other networks are frozen and see 224 px. Data: {show.plain(sources)}."
    alt = "The gap between congruent and incongruent accuracy against predictivity, for each network and its attainable baseline."
    show.figure(figure, "fig-attainable", caption, alt)
else:
    show.say("The baseline needs a predictivity of 0.5 among `background_predictivities`, and data to train on.")

# %%
cells = {}
if parts:
    cells = dict(list(beside[beside.shortcut_predictivity == high].groupby(["images", "network", "fit"], sort=False)))
    blind = beside[beside.shortcut_predictivity == low].groupby(["images", "network"])
    seen = blind[["attainable_congruent_accuracy", "attainable_incongruent_accuracy"]].mean().mean(axis="columns")
    rows = [
        (", ".join(at), seen[at[:2]], part.gap.mean(), part.attainable_gap.mean(), str(effects.mean(part, "excess")))
        for at, part in cells.items()
    ]
    show.say(
        f"At a predictivity of {high:g} the gaps divide as follows. “Sees the core” is the accuracy of the core's detector alone."
    )
    show.table(pd.DataFrame(rows, columns=["Network", "Sees the core", "Gap", "Rational", "Excess"]), digits=2)

# %%
OURS = "Ours: an attainable baseline"


def of_fit(wanted, images=None):
    return {f"{at}, {net}": part for (at, net, fit), part in cells.items() if fit == wanted and images in (None, at)}


for name, words in {"waterbirds": "the background", "celeba": f"“{show.plain(p.attributes[1])}”"}.items():
    tests = [
        above("Excess gap", effects.mean(part, "excess"), 0.05)
        for part in of_fit("from scratch", IMAGES[name]).values()
    ]
    statement = f"{IMAGES[name]}: the ResNet-18 leans on {words} more than is rational."
    chapter.claim(f"excess-{IMAGES[name].lower()}", OURS, statement, tests, on=trained.get(name))

# %%
frozen, tests = next(iter(readouts.values()), None), []
for name, part in of_fit("readout").items():
    shortfall = effects.mean(part.eval("shortfall = -excess"), "shortfall")
    tests += [above(f"{name}: the rational gap", effects.mean(part, "attainable_gap"), 0.05)]
    tests += [guard(above(f"{name}: that minus the readout's", shortfall, -0.05))]
statement = "Some use of the shortcut is rational, and a well-fitted readout makes no more than that."
chapter.claim("rational-readout", OURS, statement, tests, on=frozen)
tests = [above(f"{name}: excess gap", effects.mean(part, "excess"), 0.05) for name, part in of_fit("penalised").items()]
statement = "A strongly penalised readout leans on the shortcut more than is rational."
chapter.claim("penalised-readout", OURS, statement, tests, ["`weak_fit`"], frozen)
if less := [name for name, part in of_fit("penalised").items() if effects.mean(part, "excess").high < 0]:
    show.say(
        f"The penalised readout leans *less* than the baseline for: {'; '.join(less)}. We did not predict that. A likely reason is that a penalty favours whichever feature is the more available, and [that can be the core](discovery.py#waterbirds-with-no-group-label)."
    )

# %% [markdown]
# The recorded faces are enlarged from 64 px for the frozen networks, which adds no detail.
# The baseline is attainable, and not the best possible. Its detectors learn from images in which the two features are
# unrelated, which the network did not have. They are calibrated on few images, and their errors need not be independent: a
# smile changes the whole of a face. A negative excess means that a network uses the shortcut less than this baseline does.
#
# ## What follows
#
# Mean accuracy on data like those of training hides a shortcut, which shows in the examples where the features
# disagree. But a gap between those and the rest is not yet overuse, since a core that is hard to see makes some
# of it rational. This experiment changes only the predictivity. [The next chapter](manipulations.py) holds that fixed, and
# makes the background harder to use.

# %%
chapter.offer_runs()
