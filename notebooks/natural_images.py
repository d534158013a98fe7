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
import shortcut as sc
from shortcut.book.author import DIGITS, RECIPES, Chapter, above, checks, effects, material, show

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


def tasks_on(data):
    kind, source = (sc.Composites, {}) if data.stands_in else (sc.Natural, {"data": data})
    return [
        chapter.make(kind, **source, shortcut_predictivity=rho, core_predictivity=p.bird_predictivity)
        for rho in p.background_predictivities
    ]


def design(**given):
    return [(tasks_on(data), model) for data in given.values()]


birds = material.plan(chapter, design, material.given(chapter, "waterbirds"), {"waterbirds": DIGITS}, "birds")
faces = material.plan(chapter, design, material.given(chapter, "celeba"), name="faces")
yours = material.plan(chapter, design, material.given(chapter, "table"), name="yours") if p.table else None
small_task, small_model = material.example_sized(tasks_on(DIGITS)[-1], model, epochs=8)
example = chapter.plan(small_task, small_model, seeds=[0], live=True)

# %%
low, high = min(p.background_predictivities), max(p.background_predictivities)
top = birds.run().query(f"shortcut_predictivity == {high}").eval("gap = congruent_accuracy - incongruent_accuracy")
follows = effects.mean(top, "gap").low > 0 and high < p.bird_predictivity
lead = "A network follows the background of a photograph." if follows else "These runs do not show a shortcut."
if birds.assets[0].stands_in:
    lead = "These runs use digits as a stand-in, and say nothing of birds."
result = f"When the background gives the label {high:.0%} of the time in training, a network that learns from images of {p.image_size} px is right on {top.congruent_accuracy.mean():.0%} of those with the usual background, and on {top.incongruent_accuracy.mean():.0%} of the others."
show.say(f"**{lead}** {result}")

# %%
chapter.show_settings()

# %% [markdown] tags=["appendix"]
# ## A worked example, on a stand-in
#
# The photographs of birds may not be redistributed, so the book carries a [stand-in](#term-stand-in) with the same structure: a
# handwritten digit, low or high, on a crop of one of two photographs ({numref}`fig-probes`).

# %%
probe = small_task.sample(seed=0).probe
agree = probe.z[:, 0] == probe.z[:, 1]
figure = sc.plots.gallery({"Congruent": probe.x[agree][:6], "Incongruent": probe.x[~agree][:6]})
caption = "Probes of the stand-in. Digits up to 4 are congruent with the temple, and the others with the flower."
show.figure(figure, "fig-probes", caption, "Two rows of digits on photographs, with the usual and the unusual pairing.")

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
    caption = f"Plain accuracy on probes that are balanced by class, at least {fewest:,} of each kind: {show.spread(p.seeds)}. After the paper's {source}. {material.credit(plan)}"
    alt = "Accuracy on congruent and incongruent probes against the non-core feature's predictivity, with the Bayes classifier's."
    show.figure(figure, f"fig-{name}", caption, alt)


# %%
def tests_of(runs):
    rise = effects.contrast(runs, "shortcut_predictivity", high, low, "congruent_accuracy")
    fall = effects.contrast(runs, "shortcut_predictivity", low, high, "incongruent_accuracy")
    top = runs[runs.shortcut_predictivity == high].eval("gap = congruent_accuracy - incongruent_accuracy")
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

# %% [markdown]
# The Bayes classifier is told what the bird is, and the network has to see it. Part of their gap is therefore
# the plain difficulty of recognising birds from few, small images, which is one form of low [availability](#term-availability).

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
# The paper repeats the experiment on faces, with two of the data set's attributes in place of bird and
# background. This needs [your own copy](../book/guide/data.md) of CelebA.

# %%
report(faces, "celeba", "Fig. 6B", *(f"“{show.plain(name)}”" for name in p.attributes))

# %%
if yours:
    show.say("**Your own images.** The same experiment follows on the table that you gave.")
    report(yours, "your-images", "Ours: Fig. 6A on your images", *(f"“{show.plain(name)}”" for name in p.columns[1:3]))

# %% [markdown]
# ## What follows
#
# A validation set that is drawn like the training set cannot reveal a shortcut: it takes examples in which the features
# disagree. Nor does this experiment show *why* a background would win, since it changes only the predictivity.
# [The next chapter](manipulations.py) holds that fixed, and makes the background harder to use.

# %%
chapter.offer_runs()
