# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Can a shortcut be found unaided?
#
# [An audit](audit.py) needs the shortcut's name, and the shortcuts that do harm are those that nobody thought of. Can
# one be found, and repaired, with no label for it? {cite:t}`hermann2024` leave that to future work. The results of
# {cite:t}`xu2023` suggest a method: a learner so biased that it sees little but the most [available](#term-availability)
# feature is a detector of that feature. We derive `sc.discover` from this, test it where the truth is known, and then use
# it on photographs and on text. This chapter is in neither paper; [the manual](../book/guide/discovery.md) has its commands.

# %% tags=["parameters"]
# None leaves a value to the scale; the next cell lists those values.
scale: str = "standard"  # quick, standard or paper
seeds: int = None  # Runs in each cell
repeats: int = 20  # Studies of each kind that has no shortcut
amplifications: list[float] = [1, 2, 3, 5]  # Of a planted shortcut, where the core's is 1
rows: int = 2000  # Rows in a simulated study
predictivities: list[float] = [0.7, 0.9]  # Of the planted phrase
repetitions: list[int] = [1, 2, 4, 8]  # Times that the phrase occurs in a review
waterbirds: str = ""  # Folder of Waterbirds; without it and a backbone, stored runs or nothing
backbone: str = ""  # An image model's folder or hub name, such as microsoft/resnet-50
reviews: str = ""  # Folder of the IMDb reviews; without it and an encoder, stored runs or nothing
encoder: str = ""  # A text model's folder, or sentence-transformers/all-MiniLM-L6-v2 to download it
device: str = "auto"  # auto, cpu, cuda or mps
store: str = ""  # Folder for new runs; by default .shortcut/runs
fresh: bool = False  # Ignore the recorded runs
train: bool = True  # Train the runs that are missing

# %% tags=["design"]
import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression

import shortcut as sc
from shortcut.book.author import Chapter, Part, above, agrees, checks, effects, material, show
from shortcut.experiments.discovery.refitted import Refitted
from shortcut.experiments.discovery.simulated import NULLS, null, planted, recovery, slanted_null

chapter = Chapter("discovery", globals(), paper={"seeds": 5}, quick={"seeds": 3}, ours=True)
p, SOURCE = chapter.settings, "Ours: discovery"
checks.whole("rows", p.rows, 200, 1_000_000)
checks.whole("repeats", p.repeats, 1, 10_000)
amplifications = sorted({checks.number("amplifications", value, 0) for value in p.amplifications})
repetitions = sorted({checks.whole("repetitions", count, 1, 32) for count in p.repetitions})
predictivities = sorted({checks.number("predictivities", value, 0.5, 1) for value in p.predictivities})
PILOTS = ["the rules by which a candidate counts"]
FIRST = 1000  # the seeds below this shaped those rules, and so cannot test them
SEEDS = range(FIRST, FIRST + p.seeds)


def bird_design(waterbirds, backbone):
    balanced = [Refitted(groups, used) for groups in ("classes", "discovered", "true") for used in (True, False)]
    layers = [Refitted(), *balanced]
    return [Part(sc.Embedded(waterbirds, backbone), layers, labels={"network": str(backbone)})]


def text_design(reviews, encoder):
    tasks = [sc.Phrased(reviews, encoder, rho, count) for count in repetitions for rho in predictivities]
    untouched = sc.Phrased(reviews, encoder, repetitions=0)
    return [Part(tasks, [Refitted(), Refitted("discovered")]), Part(untouched, Refitted("discovered"), p.repeats)]


birds = material.published(chapter, bird_design, "birds", own=bool(p.waterbirds and p.backbone))
texts = material.plan(chapter, text_design, material.given(chapter, "reviews", "encoder"), name="texts")

# %%
tables = [plan.run() for plan in birds]
simulated = chapter.combine([])  # what a claim rests on if it uses no data set
repairs = {one.network.iloc[0]: one.groupby(["validation", "groups"]).worst_group_accuracy.mean() for one in tables}
if not repairs:
    lead = "The search for unlabelled shortcuts was tried only in simulation, at these settings."
elif all(worst[used, "discovered"] > worst[used, "classes"] for worst in repairs.values() for used in (True, False)):
    lead = "A shortcut that nobody labelled can be found, and repairing it helps."
else:
    lead = "The search finds what is most available, and a repair by it does not always beat a plain refit."
results = [
    f"On {network} features it takes the worst group's accuracy from {worst[True, 'none']:.0%} to {worst[True, 'discovered']:.0%}, where the true groups give {worst[True, 'true']:.0%} and the same refit with no groups {worst[True, 'classes']:.0%}."
    for network, worst in sorted(repairs.items(), reverse=True)
]
setting = "Our repair of a classifier of Waterbirds is never told the backgrounds." if repairs else ""
alone = " and ".join(
    f"{worst[False, 'discovered']:.0%} against {worst[False, 'classes']:.0%} on {network}"
    for network, worst in sorted(repairs.items(), reverse=True)
)
if alone:
    results += [
        f"Those refits use a validation split that is rich in rare pairings. On the training split alone, discovered groups against none give {alone}."
    ]
show.say(" ".join([f"**{lead}**", setting, *results]))

# %%
chapter.show_settings()

# %% [markdown]
# ## From the soft SVM to a detector
#
# A support vector machine (SVM) is a linear classifier, and is *soft* when the penalty on its weights is large.
# [The chapter on subspaces](subspace.py) shows that its weights are then $u = \mathbb E[xy]$, up to a factor, for an
# [embedding](#term-readout) $x$ and a label $y = \pm 1$. With the classes weighted equally, $u$ is half the line from one
# class's centre to the other's. Let $x$ hold each feature $z_k$ along its own direction, with [amplification](#term-ratio)
# $\alpha_k$ and with mean $\pm\mu_k$ in the two classes. The SVM's score is then
#
# $$
# u \cdot x = \sum_k \alpha_k^2 \, \mu_k \, z_k + \text{noise}.
# $$ (eq-detector)
#
# A feature that is three times as available gets nine times the weight. That makes a poor classifier and a good
# detector: cut the score in two, and the sides follow the most available feature, even in the rows where it
# *disagrees* with the label. Here is that SVM beside `sc.discover`, on a shortcut that neither is told about.

# %% tags=["show-input"]
x, y, (shortcut,) = planted([3], seed=0, rows=p.rows)
svm = sc.theory.soft_svm(x, (y == 1) / np.sum(y == 1), (y == 0) / np.sum(y == 0), penalty=1000)
found = sc.discover(x, y, metadata={"planted": shortcut})
print(found)

# %%
figure, axes = sc.plots.panels(2, height=2.8, sharey=True)
scores = dict(
    zip(["A. The soft SVM", "B. The first candidate"], [1000 * x @ svm.weights, *found.scores.T], strict=False)
)
for ax, (title, values) in zip(axes, scores.items(), strict=False):
    kinds = {"Shortcut agrees with the label": shortcut == y, "Shortcut disagrees": shortcut != y}
    ax.hist(
        [np.where(y, values, -values)[rows] for rows in kinds.values()],
        40,
        histtype="stepfilled",
        stacked=True,
        label=list(kinds),
    )
    ax.axvline(0, color="0.3", ls=":")
    ax.set_title(title, fontsize=10, loc="left")
    ax.set(xlabel="Score, towards the row's own label")
axes[0].set(ylabel="Rows")
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, fontsize=8, frameon=False)
show.figure(
    figure,
    "fig-discovery-scores",
    f"Both scores on {p.rows:,} simulated rows, in which the shortcut is three times as available as the core and agrees with the label nine times in ten. The dotted line is the cut.",
    "Two histograms of scores. The rows where the shortcut disagrees form a small cluster of their own, on the wrong side of the cut.",
)

# %% [markdown]
# {numref}`fig-discovery-scores` shows the rare rows, where the shortcut disagrees with the label, standing apart on the left
# of the cut. Three more steps turn the score into a method.
#
# 1. **Shed the other features.** Within a class the label is fixed, so the difference between the two sides points
#    along the shortcut alone. We turn the direction that way, and keep the result if it shows two clusters.
#    Otherwise the soft SVM's own direction stands.
# 2. **Ask what else there is.** Any classifier is wrong somewhere. A candidate counts only if, on the rows where it
#    disagrees, the rest of the embedding still tells the label. With one feature and even noise, Equation
#    {eq}`eq-detector` is already Bayes' rule, and nothing remains. Uneven noise does leave something, since it can
#    be cancelled. So a candidate without two clusters must also stand out from the noise. A class must vary along
#    it more than along most directions. And it must either be by far the loudest direction, or have a long tail
#    towards the other class, as a second cluster that is half hidden would give it. Wrong labels make such a tail too,
#    so if the best readout flatly contradicts many labels, those rows are left out of it.
# 3. **Project it out and look again,** for a second shortcut that the first was hiding.
#
# Directions are fitted on half of the rows, and every test and figure comes from the other half. Near-copies of a
# row stay in its half.

# %% [markdown] tags=["appendix"]
# ## Planted shortcuts
#
# We measure *recovery*: how often the side names the shortcut's true value, averaged over the four groups of label
# and shortcut. Merely copying the label scores 0.5, and so does finding nothing. There are two plain rivals. One takes
# a readout's errors for the rare rows, as Just Train Twice does {cite:p}`liu2021`. The other splits each class into two clusters,
# and takes the smaller. {numref}`fig-discovery-planted` compares them, with and without a loud direction of noise.


# %% tags=["show-input"]
def by_discovery(x, y):
    found = sc.discover(x, y)
    return found.scores[:, 0] if len(found.table) else y


def by_errors(x, y):
    return LogisticRegression().fit(x, y).predict(x)


def by_clusters(x, y):
    sides = y.copy()
    for label in (0, 1):
        cluster = KMeans(2, n_init=3, random_state=0).fit_predict(x[y == label])
        sides[y == label] = np.where(cluster == np.bincount(cluster).argmax(), label, 1 - label)
    return sides


# %%
METHODS = {"Discovery": by_discovery, "A readout's errors": by_errors, "Clustering": by_clusters}
NOISES = {"A. Even noise": 1, "B. One direction ten times as loud": 10}


def trial(amplification, noise, seed):
    x, y, (shortcut,) = planted([amplification], seed, p.rows)
    x[:, -1] *= NOISES[noise]
    cell = {"experiment": "planted", "amplification": amplification, "noise": noise, "seed": seed}
    return [cell | {"method": name, "recovery": recovery(guess(x, y), y, shortcut)} for name, guess in METHODS.items()]


cells = [(amplification, noise, seed) for amplification in amplifications for noise in NOISES for seed in SEEDS]
single = pd.DataFrame(row for cell in cells for row in trial(*cell))

# %%
figure, axes = sc.plots.panels(2, height=3.2, sharey=True)
for ax, (noise, part) in zip(axes, single.groupby("noise"), strict=True):
    sc.plots.curves(part, "amplification", "recovery", "method", ax, noise, legend=False)
    ax.axhline(0.5, color="0.5", ls=":")
    ax.set(xlabel="The shortcut's amplification, over the core's", xticks=amplifications)
figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=3, fontsize=8, frameon=False)
show.figure(
    figure,
    "fig-discovery-planted",
    f"Recovery of a shortcut of predictivity 0.9, in {p.rows:,} rows of width 32: {show.spread(p.seeds)}. The dotted line is what copying the label gives.",
    "Recovery against amplification for discovery, a readout's errors and clustering, under even noise and under one loud direction.",
)

# %%
strong = single[single.amplification >= 3]
ours = strong[strong.method == "Discovery"].groupby("noise")
tests = [
    above(f"Recovery: {noise[3:].lower()}", effects.mean(part, "recovery", ["amplification"]), 0.9)
    for noise, part in ours
]
statement = "Discovery recovers a planted shortcut that is at least three times as available as the core."
chapter.claim("discovery-planted", SOURCE, statement, tests, PILOTS, simulated)
noisy = strong[strong.noise == list(NOISES)[1]]
leads = {
    rival: effects.contrast(noisy, "method", "Discovery", rival, "recovery", ["amplification"])
    for rival in list(METHODS)[1:]
}
tests = [above(f"Its lead over {rival.lower()}", lead, 0.05) for rival, lead in leads.items() if len(noisy)]
statement = "Beside loud noise, it recovers such a shortcut better than both rivals."
chapter.claim("discovery-rivals", SOURCE, statement, tests, PILOTS, simulated)

# %% [markdown]
# A readout errs only on those rare rows where the core is weak as well, so it misses the rest. Clustering follows
# whatever varies most, whether or not that predicts the label: it needs the shortcut to be the loudest thing there is.
# Discovery returns nothing for a shortcut that is too faint, which is the price of being able to say no.

# %% [markdown] tags=["appendix"]
# ## Two shortcuts at once
#
# Now plant two shortcuts, independent of each other given the label. Equation {eq}`eq-detector` mixes them, most of all
# when they are equally available. Each is credited with the candidate that recovers it best.


# %%
def competing(pair, seed):
    x, y, shortcuts = planted(pair, seed, p.rows)
    scores = sc.discover(x, y).scores.T
    first, second = (max((recovery(own, y, shortcut) for own in scores), default=0.5) for shortcut in shortcuts)
    cell = {"experiment": "two", "pair": "{} and {}".format(*pair), "seed": seed, "candidates": len(scores)}
    return cell | {"first": first, "second": second, "worse": min(first, second)}


double = pd.DataFrame(competing(pair, seed) for pair in [(5, 3), (3, 3)] for seed in SEEDS)
HEADS = {"pair": "Amplifications", "candidates": "Candidates", "first": "Recovery of one", "second": "Of the other"}
show.table(double[list(HEADS)].groupby("pair", as_index=False).mean().rename(columns=HEADS))
tests = [
    above(f"The lower recovery, at {pair}", effects.mean(part, "worse"), 0.9) for pair, part in double.groupby("pair")
]
chapter.claim("discovery-two", SOURCE, "Two competing shortcuts are told apart.", tests, PILOTS, simulated)

# %% [markdown] tags=["appendix"]
# ## When there is nothing to find
#
# Both rivals return groups whatever they are given. Discovery should return nothing when a single feature is all that
# predicts the label. We try several kinds of such data, and count the studies that raise an alarm.

# %%
nulls = pd.DataFrame(
    {"experiment": "null", "kind": kind, "seed": seed, "candidates": len(sc.discover(*null(kind, seed, p.rows)).table)}
    for kind in NULLS
    for seed in range(FIRST, FIRST + p.repeats)
)
alarms = (nulls.candidates > 0).groupby(nulls.kind).sum()
counts = [f"{alarms[kind]} of {p.repeats}" for kind in NULLS]
show.table(pd.DataFrame({"One feature, with": list(NULLS.values()), "False alarms": counts}))
tests = {kind: agrees(f"Share of alarms: {NULLS[kind]}", alarms[kind] / p.repeats, 0, 0.05) for kind in NULLS}
enough = {"20 or more studies of each kind": p.repeats >= 20}
mixed = tests.pop("mixed")
statement = "One feature raises at most one alarm in twenty, if the noise is unrelated to its direction."
chapter.claim("discovery-nulls", SOURCE, statement, list(tests.values()), PILOTS, simulated, needs=enough)
statement = "One feature raises at most one alarm in twenty, once a network has mixed it with its noise."
chapter.claim("discovery-mixed-null", SOURCE, statement, [mixed], PILOTS, simulated, needs=enough)

# %% [markdown]
# The last kind is the hard one. A layer stretches some directions more than others, the feature and the noise alike.
# One feature then looks like a loud part and a faint part, which is just how a shortcut and a core look. Only the last
# condition of step 2 tells them apart. We added it after a rule without it had failed on this kind, so the table is
# from fresh seeds. No rule can do so always: a Gaussian shortcut beside a Gaussian core *is* one feature with stretched
# noise. A candidate whose sides overlap may therefore be only the most available part of the real evidence.

# %% [markdown]
# ## Waterbirds, with no group label
#
# In Waterbirds {cite:p}`sagawa2020`, 95% of the training birds are on their usual background. We embed every image with
# a frozen network, discover a candidate in the training split, and use it to part the validation images into groups.
# Its score follows the bird as well as the background, so many rare images fall on their own label's side of the cut. To
# catch those, we also fit two Gaussians to each class's scores, and ask which one an image more likely came from.
# A new last layer is fitted there with the groups weighted equally, as in deep feature reweighting
# {cite:p}`kirichenko2023`, and its penalty is chosen by cross-validation on the same discovered groups. This is
# `shortcut repair`. The true backgrounds are used only to judge the result on the test split, and for one
# comparison. We judge by the [worst group](#term-worst-group).
#
# Waterbirds' validation split has as many rare pairings as usual ones, so *any* refit there should help. We therefore add a
# control that balances only the classes, and repeat everything with no validation image at all, as most users must. In
# the figure, the step from "Classes" to "Discovered" is what discovery gains, and the step from there
# to "True" is what the true backgrounds would add.

# %%
NAMES = {"none": "Nothing", "classes": "Classes", "discovered": "Discovered", "true": "True"}
FITS = {True: "A. Refitted on the validation split", False: "B. On the training split alone"}
if birds:
    runs = pd.concat(tables, ignore_index=True).sort_values("network", ascending=False, kind="stable")
    figure, axes = sc.plots.panels(2, height=3.2, sharey=True)
    for ax, (used, title) in zip(axes, FITS.items(), strict=True):
        part = runs[(runs.validation == used) | (runs.groups == "none")]
        sc.plots.means(
            part.assign(groups=part.groups.map(NAMES)), "groups", "worst_group_accuracy", "network", ax, title
        )
        ax.set(xlabel="What the last layer balances", ylabel="Worst group's test accuracy")
    axes[0].axhline(0.86, color="0.5", ls=":")
    axes[1].get_legend().remove()
    origin = "" if birds[0].assets[0].present else " These are stored runs, not rechecked in this build."
    caption = f"Last layers on frozen features of {birds[0].assets[0]}: {show.spread(p.seeds)}. The layer that balances nothing is fitted on the training split in both panels. The dotted line is the 0.86 that XRM's authors give for their own quick run on Waterbirds, with inferred groups and with true ones.{origin}"
    alt = "Worst-group accuracy with nothing, the classes, discovered groups and true groups balanced, for two splits."
    show.figure(figure, "fig-discovery-birds", caption, alt)
else:
    show.say(
        "No stored runs match these settings, so this part was not run. It needs `waterbirds` and `backbone`: see [the manual](../book/guide/data.md)."
    )

# %%
usual = [table[table.validation] for table in tables]
for table in usual:
    own = table[table.groups == "discovered"]
    penalties = table.groupby("groups").inverse_penalty.median()
    show.say(
        f"**{own.network.iloc[0]}.** The background's availability is {own.shortcut_availability.mean():.3g}, and the bird's is {own.core_availability.mean():.3g}; the method relies on the first being the larger. A candidate was found in {(own.candidates > 0).sum()} of {show.count(p.seeds, 'run')}, and it names the true background {own.recovery.mean():.0%} of the time, averaged over the four groups. Cross-validation on the discovered groups chose a median inverse penalty of {penalties['discovered']:g}, and on the true ones {penalties['true']:g}."
    )

# %%
TARGETS = [
    ("discovery-birds", "ResNet", "discovered", 0.84, "With no group label, ResNet-50 features give"),
    ("discovery-birds-true", "ResNet", "true", 0.85, "With the true groups, ResNet-50 features give"),
    ("discovery-birds-dino", "DINOv2", "discovered", 0.9, "With no group label, DINOv2 features give"),
]
for name, network, groups, target, words in TARGETS:
    parts = [table[table.groups == groups] for table in usual if table.network.iloc[0] == network]
    tests = [above("Worst group's test accuracy", effects.mean(part, "worst_group_accuracy"), target) for part in parts]
    plan = next((plan for plan in birds if str(plan.assets[1]) == network), None)
    chapter.claim(name, SOURCE, f"{words} a worst group above {target:g} on Waterbirds.", tests, PILOTS, on=plan)
for used, name in {True: "validation", False: "training"}.items():
    tests = [
        above(f"{table.network.iloc[0]}: worst group, discovered minus classes", gain, 0.02)
        for table in tables
        for gain in [
            effects.contrast(table[table.validation == used], "groups", "discovered", "classes", "worst_group_accuracy")
        ]
    ]
    statement = f"In a refit on Waterbirds' {name} split, discovered groups do better than balancing the classes alone."
    chapter.claim(f"discovery-{name}", SOURCE, statement, tests, PILOTS, on=next(iter(birds), None))

# %% [markdown]
# Read these figures with two cautions. A seed changes only how the rows are dealt, so the intervals leave out the
# error of the test split itself, which is about ±0.03 for a group of 642 images. And although no run sees a background
# label before it is judged, we did: the method was shaped on simulations, on these reviews, and on training and
# validation images whose backgrounds we knew. We added the two Gaussians after a repair without them had missed its
# targets on the test split, and tried there again. The rules on wrong labels and near-copies came later still,
# and we checked on training images that they keep the background. These runs are thus our third on the test split.
# The figure for XRM, another method that infers groups
# {cite:p}`pezeshki2024`, comes from other code and other weights, and is a landmark rather than a match.

# %% [markdown] tags=["appendix"]
# ## A phrase in film reviews
#
# The paper never tried text. We take the last 50 words of labelled IMDb reviews {cite:p}`kaushik2020`, and plant the
# sentence "Seen on a plane." in most positive reviews and a few negative ones. Repeating it leaves its predictivity
# as it was, and should raise its availability, since the encoder averages over words. If availability governs,
# then a plain readout will lean on the phrase more, and discovery will find it more easily. *Use* is the readout's
# accuracy on unseen reviews where the phrase agrees with the sentiment, minus that where it does not. The
# prediction is that the lines rise in all three panels of the figure.

# %%
if texts:
    tables.append(runs := texts.run().eval("use = congruent_accuracy - incongruent_accuracy"))
    plain, sought = (runs[(runs.groups == groups) & (runs.repetitions > 0)] for groups in ("none", "discovered"))
    plain = plain.eval("availability = shortcut_availability / core_availability")
    panels = {
        "availability": (plain, "A. Availability"),
        "use": (plain, "B. Use"),
        "recovery": (sought, "C. Discovery"),
    }
    figure, axes = sc.plots.panels(3, columns=3, height=3)
    for ax, (measure, (part, title)) in zip(axes, panels.items(), strict=True):
        sc.plots.curves(part, "repetitions", measure, "shortcut_predictivity", ax, title, legend=False)
        ax.set(xticks=repetitions)
    axes[0].set(ylabel="Phrase over sentiment")
    axes[2].set(ylim=(0.4, 1.02))  # a share cannot pass 1, though its interval can
    axes[0].legend(title="Predictivity", fontsize=8, title_fontsize=8, frameon=False)
    origin = "" if texts.assets[0].present else " These are stored runs, not rechecked in this build."
    caption = f"A phrase planted in {texts.assets[0]}: {show.spread(p.seeds)}.{origin}"
    show.figure(
        figure,
        "fig-discovery-text",
        caption,
        "The phrase's availability, its use by a readout and its recovery, each against its repetitions.",
    )
else:
    show.say(
        "No stored runs match these settings, so this part was not run. It needs `reviews` and `encoder`: see [the manual](../book/guide/data.md)."
    )

# %%
rises, untouched = [], []
if texts:
    for measure, (part, _) in panels.items():
        rise = effects.contrast(
            part, "repetitions", repetitions[-1], repetitions[0], measure, ["shortcut_predictivity"]
        )
        rises.append(above(f"Rise in {measure}, from {repetitions[0]} to {repetitions[-1]} repetitions", rise, 0.05))
    raised = runs[runs.repetitions == 0].candidates > 0
    untouched.append(agrees(f"Share of alarms in {p.repeats} draws of the reviews", raised.mean(), 0, 0.05))
statement = "At a fixed predictivity, repeating a phrase makes it more available, more used and more easily discovered."
chapter.claim("discovery-text", SOURCE, statement, rises, PILOTS, on=texts)
statement = "Reviews with no planted phrase raise at most one alarm in twenty."
chapter.claim("discovery-text-null", SOURCE, statement, untouched, PILOTS, on=texts, needs=enough)

# %% [markdown]
# Greater use is not by itself a bias: a phrase that is easier to detect also deserves more weight. And untouched
# reviews are no clean null, since they may hold shortcuts of their own, such as genre.

# %% [markdown]
# ## Where it fails

# %%
perfect = [sc.discover(*planted([5], seed, p.rows, predictivity=1)[:2]) for seed in range(p.seeds)]
narrow = [sc.discover(*null("mixed", seed, p.rows, width=8)) for seed in range(FIRST, FIRST + p.repeats)]
slanted = [sc.discover(*slanted_null(seed, p.rows)) for seed in range(FIRST, FIRST + p.repeats)]
faintest = single[(single.method == "Discovery") & (single.amplification == amplifications[0])]
show.say(
    f"- **A shortcut that never disagrees with the label** cannot be told from it. With a predictivity of 1 and an amplification of 5, a candidate was found in {sum(len(one.table) > 0 for one in perfect)} of {p.seeds} studies.\n"
    f"- **A shortcut must stand out.** At an amplification of {amplifications[0]:g}, its recovery was {faintest.recovery.mean():.2f}.\n"
    f"- **One feature can pass for two.** After a random layer of 32 units, {alarms['mixed']} of {p.repeats} studies raised a false alarm. With only 8 units, {sum(len(one.table) > 0 for one in narrow)} did. Under loud noise that runs at 26° to the feature, {sum(len(one.table) > 0 for one in slanted)} did.\n"
    "- **It cannot know which feature is the right one.** Call the planted shortcut the core, and the data and the report stay the same. Where the real evidence is the most available, that is what it finds, and a repair may then gain nothing, or work against it. This is why the report shows the examples at each candidate's two ends.\n"
    "- **It reads one direction at a time.** A shortcut that the embedding holds only nonlinearly is missed, and a repair cannot bring back a core that the embedding has lost."
)
chapter.offer_runs(single, double, nulls, *tables)

# %% [markdown]
# ## What follows
#
# Treat a candidate as a question and not as a finding: look at the examples at its two ends before you repair anything.
# Once you can name what it is, label that attribute, and use [the audit](audit.py) and [the remedies](mitigations.py)
# with the true groups.
