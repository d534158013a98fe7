# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What makes a kernel good?
#
# A kernel is good when the features that it offers come close to the best possible feature. {cite:t}`xu2023` make
# that exact. They treat features as vectors, with the inner product $\mathbb E[f(X)\,g(X)]$, and show that one angle,
# between the best feature and a kernel's subspace, decides the loss of a support vector machine (SVM). Their view
# also [separates the two things that this book is about](#one-story): **a feature's predictivity is its angle to the
# best feature, and its availability is its eigenvalue.** A learner that stops early favours large eigenvalues, whatever
# the angle.
#
# We go through the results of their talk, test them on real data, and then apply them to the shortcut.
# Labels are $Y = \pm 1$ and equally likely. Each identity is checked on a small probability table and
# on random ones, some with impossible outcomes or dependent features.

# %% tags=["parameters"]
# None leaves a value to the scale; the next cell lists those values.
scale: str = "standard"  # quick, standard or paper
seeds: int = None  # Random tables, splits of the data set, and trained networks
p_pos: tuple = (0.3, 0.25, 0.2, 0.1, 0.1, 0.05)  # Probability of each outcome in the positive class
p_neg: tuple = (0.05, 0.15, 0.1, 0.3, 0.15, 0.25)  # And in the negative class
features: tuple = ((0, 0), (1, 2), (2, 0), (3, 3), (4, 1), (5, 1))  # A row for each outcome
penalty: float = 3.0  # The SVM's penalty on the table, in the soft regime
dataset: str = "breast_cancer"  # breast_cancer, or digits (odd against even)
ks: list[int] = [1, 2, 3, 5, 10, 20, 30, 60, 120]  # Eigenfunctions kept
sample_penalty: float = 20.0  # The SVM's penalty on the data set
ratios: list[float] = None  # Amplification ratios in the last section
example_predictivity: float = None  # Predictivity of the shortcut there
width: int = 128  # Hidden units of the networks there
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
device: str = "auto"  # auto, cpu, cuda or mps
store: str = ""  # Folder for new runs; by default .shortcut/runs
fresh: bool = False  # Ignore the recorded runs
train: bool = True  # Train the runs that are missing

# %% tags=["design"]
import numpy as np
import pandas as pd
import sympy as sp
from scipy.special import softmax
from sklearn import datasets
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import shortcut as sc
from shortcut import theory
from shortcut.book.author import Chapter, agrees, checks, shortcut_grid, show, spelt
from shortcut.experiments.subspace import solvers

paper = {"seeds": 10, "ratios": [1, 2, 4, 8, 16, 32], "example_predictivity": 0.85}
chapter = Chapter("subspace", globals(), paper, quick={"seeds": 3})
p = chapter.settings
ours = (np.reshape(p.features, (len(p.features), -1)), np.array(p.p_pos), np.array(p.p_neg))
svm = theory.soft_svm(*ours, p.penalty)
checks.number("The correlation of the features with the label", theory.subspace_quality(*ours), 1e-6)
checks.whole("The number of outcomes", len(p.p_pos), 2, solvers.MAX_DIRECT_OUTCOMES)
checks.choice("dataset", p.dataset, ["breast_cancer", "digits"])
checks.number("sample_penalty", p.sample_penalty, 0)
for k in p.ks:
    checks.whole("each of ks", k, 1, 1000)
tasks = shortcut_grid(chapter.vectors(), p.ratios, [p.example_predictivity])
networks = chapter.plan(tasks, [chapter.mlp(depth=1, activation=name) for name in ("linear", "relu")])

# %%
chapter.show_settings()


# %%
def random_table(seed):
    rng = np.random.default_rng(seed)
    tables = rng.random((2, 8))
    f = rng.normal(size=(8, 3))
    if seed % 2:
        tables[:, 0] = 0
        tables[0, 1] = 0
        f[:, 2] = f[:, 0] - 2 * f[:, 1]
    return f, *(tables / tables.sum(axis=1, keepdims=True))


cases = [ours, *map(random_table, range(p.seeds))]


def claim(id, topic, statement, compare, tolerance=1e-9):
    """`compare` maps a table to named pairs of values that should agree. Each test takes its worst table."""
    results = [compare(f, pos, neg, (pos + neg) / 2, theory.maximal_correlation(pos, neg)) for f, pos, neg in cases]
    worst = {name: [np.abs(np.subtract(*one[name], dtype=float)).max() for one in results] for name in results[0]}
    tests = [agrees(name, errors, 0, tolerance) for name, errors in worst.items()]
    chapter.claim(id, f"Xu & Zheng, {topic}", statement, tests)


def signs(scores, px):
    return np.sign(np.round(scores[px > 0] / np.abs(scores[px > 0]).max(), 9))


# %% [markdown]
# ## The best feature
#
# Among features of mean 0 and variance 1, the one that correlates most with the label is
#
# $$
# f^*(x) \propto \frac{P(x \mid +1) - P(x \mid -1)}{P(x)},
# $$ (eq-best-feature)
#
# and its correlation $\varrho$ is the **maximal correlation**. It carries all that $x$ says about $y$, since
# $P(y \mid x) / P(y) = 1 + \varrho\, y f^*(x)$.

# %% [markdown] tags=["appendix"]
# ### The best feature of one table
#
# {numref}`fig-table` shows Equation {eq}`eq-best-feature` on one table. The best feature is positive at the outcomes
# that the positive class makes more likely, and negative at the others. Its projection is as near as the given
# features can come to it.

# %%
best = theory.maximal_correlation(*ours[1:])
nearest = theory.projection(best.function, *ours)
classes = {"Positive class": ours[1], "Negative class": ours[2]}
functions = {"Best feature $f^*$": best.function, r"Projection $\hat f$": nearest}
figure, (left, right) = sc.plots.panels(2, height=2.9)
for ax, values, words in ((left, classes, "Probability"), (right, functions, "Value of the feature")):
    long = pd.DataFrame(values).rename_axis("outcome").reset_index().melt("outcome")
    sc.plots.curves(long, "outcome", "value", "variable", ax)
    ax.set_ylabel(words)
right.axhline(0, color="0.6", lw=0.8)
caption = rf"The two classes, the best feature $f^*$ (with $\varrho$ = {best.correlation:.3f}), and its projection $\hat f$ on the given features."
alt = "Class probabilities over the outcomes, and the maximal correlation function with its projection."
show.figure(figure, "fig-table", caption, alt)


# %%
def most_correlated(f, pos, neg, px, best):
    seen = px > 0
    dependence = np.stack([pos, neg])[:, seen] / np.sqrt(2 * px[seen])  # P(x, y) / √(P(x) P(y))
    moments = [px @ best.function, px @ best.function**2, (pos - neg) / 2 @ best.function]
    return {
        r"$\varrho$ and the joint table's second singular value": (best.correlation, np.linalg.svd(dependence)[1][1]),
        r"Mean, variance and correlation of $f^*$, and 0, 1, $\varrho$": (moments, [0, 1, best.correlation]),
        r"$1 + \varrho f^*$ and Bayes' rule": (1 + best.correlation * best.function[seen], pos[seen] / px[seen]),
    }


def least_error(f, pos, neg, px, best):
    error = np.where(best.function > 0, neg, pos).sum() / 2
    return {"Its error and the least possible": (error, np.minimum(pos, neg).sum() / 2)}


statement = "$f^*$ is the most correlated feature, and fixes the posterior."
claim("maximal-correlation", "maximal correlation", statement, most_correlated)
claim("map-rule", "MAP rule", "The sign of $f^*$ is the optimal decision.", least_error)

# %% [markdown]
# ## The SVM in its soft regime
#
# On features $f$, an SVM minimises $\mathbb E[(1 - Y(w \cdot f + b))^+] + \tfrac\lambda2 \|w\|^2$. If the
# penalty $\lambda$ is large, $w$ is small, every example lies inside the margin and the hinge never bends.
# The classes are balanced, so $b$ drops out. With $u = \mathbb E[f(X)\,Y]$, here in two dimensions:

# %% tags=["show-input"]
lam = sp.Symbol("lambda", positive=True)
w = sp.Matrix(sp.symbols("w_1 w_2"))
u = sp.Matrix(sp.symbols("u_1 u_2"))
loss = 1 - w.dot(u) + lam / 2 * w.dot(w)
optimum = sp.solve(loss.diff(w), list(w))
show.equation("w^*", sp.latex(w.subs(optimum)) + r",\qquad L^*", 1 + sp.factor(loss.subs(optimum) - 1))

# %% [markdown] tags=["appendix"]
# ### How large the penalty must be
#
# The talk says only that $\lambda$ is large. How large? Put $t = u \cdot f(x)$. Some offset keeps every example
# inside the margin exactly when
#
# $$
# \lambda \ge \tfrac12\Big(\max_{P(x \mid +1) > 0} t - \min_{P(x \mid -1) > 0} t\Big).
# $$ (eq-threshold)
#
# Above that threshold a whole range of offsets is optimal, so we compare solvers by their weights and loss.
# {numref}`fig-soft-regime` checks Equation {eq}`eq-threshold` against them. To the right of the grey line, the closed
# form and both solvers lie on one another. To its left the hinge bends, and the closed form promises a loss that no
# SVM attains.

# %%
rows = []
for penalty in svm.threshold * np.geomspace(0.1, 10, 21):
    routes = {
        "Closed form, at any penalty": 1 - (1 - svm.loss) * p.penalty / penalty,
        "scikit-learn's SVC": solvers.SVM(*ours, penalty).by_svc().loss,
        "Direct minimisation": solvers.SVM(*ours, penalty).by_minimisation().loss,
    }
    rows += [{"penalty": penalty, "loss": value, "route": route} for route, value in routes.items()]
figure = sc.plots.curves(pd.DataFrame(rows), "penalty", "loss", "route", sc.plots.panels(height=3)[1][0], log="x")
figure.axes[0].axvline(svm.threshold, color="0.5", lw=0.8)
caption = f"The least loss against the penalty. The grey line is the threshold, {svm.threshold:.4g}."
alt = "The closed-form loss and two solvers' losses against the penalty, with the threshold marked."
show.figure(figure, "fig-soft-regime", caption, alt)

# %%
centred = ours[0] - (ours[1] + ours[2]) / 2 @ ours[0]
along = centred @ svm.weights * p.penalty
show.say(
    rf"At $\lambda$ = {p.penalty:g}, $w^*$ = ({', '.join(f'{x:.4g}' for x in svm.weights)}) and $L^*$ = {svm.loss:.4g}. "
    rf"The talk's $b^* = 0$, for centred features, is among the optimal offsets once $\lambda \ge$ {max(along[ours[1] > 0].max(), -along[ours[2] > 0].min()):.4g}."
)


# %%
def solved_alike(f, pos, neg, px, best):
    threshold = theory.soft_threshold(f, pos, neg)
    found = {}
    for where, penalty in (("at the threshold", threshold), ("above it", 2 * threshold)):
        exact = theory.soft_svm(f, pos, neg, penalty)
        problem = solvers.SVM(f, pos, neg, penalty)
        for name, solved in (("SVC", problem.by_svc()), ("direct minimisation", problem.by_minimisation())):
            pair = [[*one.weights, one.loss] for one in (exact, solved)]
            found[f"Weights and loss {where}, and {name}"] = pair
    formula = 1 - np.sum(((pos - neg) / 2 @ f) ** 2) / (2 * 0.98 * threshold)
    attained = solvers.SVM(f, pos, neg, 0.98 * threshold).by_minimisation().loss - formula < 1e-9
    return found | {"Tables where the formula is still attained 2% below it": (attained, 0)}


claim("soft-svm", "soft regime", r"For a large penalty, $w^* = \mathbb E[fY] / \lambda$.", solved_alike, 1e-5)


# %%
def decide(f, pos, neg, px):
    """The soft SVM's scores, with the features centred and no offset."""
    return (f - px @ f) @ theory.soft_svm(f, pos, neg, 1 + theory.soft_threshold(f, pos, neg)).weights


def centroids(f, pos, neg, px, best):
    nearer = np.linalg.norm(f - neg @ f, axis=1) - np.linalg.norm(f - pos @ f, axis=1)
    return {"The two decisions": (signs(decide(f, pos, neg, px), px), signs(nearer, px))}


claim("nearest-centroid", "nearest centroid", "The soft SVM picks the class whose mean feature is nearer.", centroids)

# %% [markdown]
# ## The decision as a projection
#
# Now whiten the features, as the talk assumes. The SVM's score is then proportional to $\hat f$, the
# projection of $f^*$ on their span, and its loss is $1 - \tfrac{\varrho^2}{2\lambda}\|\hat f\|^2$. So the talk's
# constant $c$ is $\varrho^2/2$, and choosing features to lower the loss means turning their span towards $f^*$.


# %%
def projects(f, pos, neg, px, best):
    root = np.sqrt(px)
    centred = f - px @ f
    fitted = centred @ np.linalg.lstsq(root[:, None] * centred, root * best.function, rcond=1e-10)[0]
    spans = (f, np.column_stack([f, best.function]))
    plain, with_best = (signs(decide(theory.whiten(span, pos, neg), pos, neg, px), px) for span in spans)
    return {
        r"$\hat f$ and weighted least squares": (root * theory.projection(best.function, f, pos, neg), root * fitted),
        r"The decision and the sign of $\hat f$": (plain, signs(fitted, px)),
        "With $f^*$ in the span, the decision and the MAP rule": (with_best, signs(pos - neg, px)),
    }


statement = r"On whitened features the SVM decides by the sign of $\hat f$, which is optimal if their span holds $f^*$."
claim("projection", "projection", statement, projects)


# %%
def losses(f, pos, neg, px, best):
    found = {}
    given = ("the features", f, theory.subspace_quality(f, pos, neg))
    for name, span, quality in (given, ("$f^*$ alone", best.function, 1)):
        white = theory.whiten(span, pos, neg)
        penalty = 1 + theory.soft_threshold(white, pos, neg)
        formula = 1 - (best.correlation * quality) ** 2 / (2 * penalty)
        solved = solvers.SVM(white, pos, neg, penalty).by_svc()
        found[f"The formula and SVC's loss, on {name}"] = (formula, solved.loss)
    return found


statement = r"The loss is $1 - c\,\Vert\hat f\Vert^2 / \lambda$, and $f^*$ makes it least."
claim("svm-loss", "SVM loss", statement, losses, 1e-6)

# %% [markdown]
# ## From features to kernels
#
# With the centred kernel $k(x, x') = f(x) \cdot f(x')$, the score is $\mathbb E[k(X, x)\,Y]$. The label can be
# replaced by $\varrho f^*(X)$, so the SVM applies the kernel's integral operator to $f^*$. The **projection
# kernel** of a subspace is the one whose operator projects on it. Its **quality** is $\|\hat f\|$, the cosine of
# the angle between $f^*$ and the subspace. In {numref}`fig-quality` each dot is a random subspace. Their losses lie on
# one falling curve, so quality alone decides the loss. The error rate is another matter.


# %%
def as_operator(f, pos, neg, px, best):
    kernel = theory.gram("linear", f - px @ f)
    penalty = 1 + theory.soft_threshold(f, pos, neg)
    scores = penalty * decide(f, pos, neg, px)
    return {
        r"$\lambda$ times the score, and $\mathbb E[k\,Y]$": (scores, kernel @ (pos - neg) / 2),
        r"The same, and $\varrho\,\mathbb E[k f^*]$": (scores, best.correlation * kernel @ (px * best.function)),
    }


claim("kernel-form", "kernel form", "The SVM's score is the kernel's operator applied to $f^*$.", as_operator)


# %%
def as_projection(f, pos, neg, px, best):
    operator = theory.projection_kernel(f, pos, neg) * px
    span = f - px @ f
    anything = np.cos(np.arange(len(px)))
    removed = anything - operator @ anything
    return {
        "The operator applied twice, and once": (operator @ operator, operator),
        "The features before and after it": ((operator @ span)[px > 0], span[px > 0]),
        "Inner products of the features with what it removes, and 0": (span.T @ (px * removed), 0),
    }


statement = "The kernel of an orthonormal basis acts as the projection on its span."
claim("projection-kernel", "projection kernels", statement, as_projection)

# %%
rows = []
px = (ours[1] + ours[2]) / 2
spans = [theory.whiten(f, *ours[1:]) for f in np.random.default_rng(0).normal(size=(150, len(px), 2))]
penalty = 1 + max(theory.soft_threshold(white, *ours[1:]) for white in spans)
for white in spans:
    solved = solvers.SVM(white, *ours[1:], penalty).by_svc()
    error = np.where(white @ solved.weights > 0, ours[2], ours[1]).sum() / 2
    rows.append({"quality": theory.subspace_quality(white, *ours[1:]), "loss": solved.loss, "error": error})
subspaces = pd.DataFrame(rows).sort_values("quality")
show.download(subspaces, "subspace-random")

# %%
figure, axes = sc.plots.panels(2, height=2.9)
for ax, measure in zip(axes, ["loss", "error"], strict=True):
    ax.plot(subspaces.quality, subspaces[measure], ".", color="#0072B2", ms=4)
    ax.set(xlabel=r"Quality $\|\hat f\|$", ylabel=f"The SVM's {measure}")
caption = rf"{len(spans)} random subspaces on the table, at $\lambda$ = {penalty:.3g}."
show.figure(figure, "fig-quality", caption, "Loss and error of the SVM against the quality of random subspaces.")

# %%
tests = [agrees("Largest rise in loss as quality rises, and 0", max(subspaces.loss.diff().max(), 0), 0, 1e-6)]
needs = {"subspaces that differ in quality, and so four outcomes or more": np.ptp(subspaces.quality) > 0.01}
statement = "The angle between $f^*$ and a subspace decides the SVM's loss."
chapter.claim("kernel-quality", "Xu & Zheng, kernel quality", statement, tests, needs=needs)
show.say(
    f"Quality need not order the error rate, which rises at {(subspaces.error.diff() > 1e-12).sum()} of the {len(spans) - 1} steps from one subspace to the next better."
)

# %% [markdown] tags=["appendix"]
# ## The Fisher kernel
#
# Let the two classes be members $\pi(x; \pm\theta_0)$ of one smooth family. Write $\pi(x; \theta) = \pi(x; 0)\,
# e^{\theta s + \theta^2 r + \dots}$, so that $s$ is the score, and expand the best feature:

# %% tags=["show-input"]
theta, s, r = sp.symbols("theta_0 s r")
plus, minus = (sp.exp(side * theta * s + theta**2 * r) for side in (1, -1))
show.equation(r"\varrho f^*", sp.series(sp.simplify((plus - minus) / (plus + minus)), theta, 0, 3))

# %% [markdown]
# To first order $f^*$ is the score, so the kernel of the score, the **Fisher kernel**, is optimal for classes
# that are close. With several parameters it must be weighted by the inverse Fisher information $J^{-1}$, which
# makes it the projection kernel of the scores. We try both forms on an exponential family with two parameters
# ({numref}`fig-fisher`).

# %%
outcomes = np.linspace(-1, 1, 21)
statistics = np.column_stack([outcomes, 3 * outcomes**3 + outcomes**2])
direction = np.array([1, -0.2])
rows = []
score = statistics - statistics.mean(axis=0)  # at θ = 0, where the family is uniform
information = score.T @ score / len(score)
forms = {"Weighted by $J^{-1}$": score @ np.linalg.solve(information, score.T), "Unweighted": score @ score.T}
for size in np.geomspace(0.01, 10, 13):
    pos, neg = (softmax(side * size * statistics @ direction) for side in (1, -1))
    for name, kernel in forms.items():
        cosine = theory.subspace_quality(kernel @ (pos - neg), pos, neg)
        rows.append({"size": size, "angle": max(np.degrees(np.arccos(cosine)), 1e-6), "kernel": name})
fisher = pd.DataFrame(rows)

# %%
figure = sc.plots.curves(fisher, "size", "angle", "kernel", sc.plots.panels(height=3)[1][0], log="xy")
figure.axes[0].set(xlabel=r"Separation $\theta_0$ of the classes", ylabel="Angle to $f^*$ (°)")
caption = "The angle between $f^*$ and the SVM's score under the Fisher kernel, as the classes move apart."
alt = "Angle to the best feature against class separation, with and without the inverse Fisher information."
show.figure(figure, "fig-fisher", caption, alt)
weighted, unweighted = fisher.angle[:2]
show.say(
    f"For the closest classes, the weighted kernel is {weighted:.2g}° from the best feature, and the unweighted one is {unweighted:.0f}° from it. "
    f"As the classes part, the first-order argument weakens, and the weighted kernel's angle grows to as much as {fisher.angle[::2].max():.0f}°."
)

# %%
pos, neg = (softmax(side * 0.01 * statistics @ direction) for side in (1, -1))
quality = theory.subspace_quality(outcomes**3, pos, neg)
cosine = abs(np.corrcoef(outcomes**3, score @ direction)[0, 1])
tests = [agrees(r"Degrees from $f^*$ at the smallest $\theta_0$, and 0", fisher.angle[0], 0, 0.01)]
tests += [agrees(r"Quality of one feature, and its correlation with $\theta_0 \cdot s$", quality, cosine, 1e-3)]
statement = "For close classes of one family, the Fisher kernel is optimal, and a subspace's quality is the length of the score's projection on it."
chapter.claim("fisher-kernel", "Xu & Zheng, Fisher kernel", statement, tests)

# %% [markdown] tags=["appendix"]
# ## On real data
#
# Quality belongs to a subspace, and a kernel such as the RBF spans every function. So we rate a kernel by
# its top $k$ eigenfunctions, centred. They are found on one part of a data set, standardised on that part, and
# judged on the rest, with the classes weighted equally. A sample does not reveal $f^*$, so what we measure is
# the held-out correlation between the label and its fitted projection, which estimates $\varrho\,\|\hat f\|$.
# Beside it are the loss and error of scikit-learn's SVC on the same eigenfunctions, with no offset. The
# eigenfunctions are white only on the rows that they were found on. Where they are larger on new rows, the
# held-out loss falls with no gain in quality.
# {numref}`fig-real-quality` has all three. A better kernel is one whose quality rises, and whose error falls, with
# fewer eigenfunctions.


# %%
def rate(kernel, x_train, x_test, y_train, y_test):
    """A row for each k. `miss` is SVC's training loss minus the formula's, in the soft regime."""
    seen = theory.class_probabilities(y_train)
    unseen = theory.class_probabilities(y_test)
    features = list(map(theory.eigenfunctions(kernel, x_train, y_train, max(p.ks)), (x_train, x_test)))
    for row in theory.quality_curve(kernel, (x_train, y_train), (x_test, y_test), p.ks).to_dict("records"):
        f_train, f_test = (f[:, : int(row["k"])] for f in features)
        solved = solvers.SVM(f_train, *seen, p.sample_penalty).by_svc()
        if theory.soft_threshold(f_train, *seen) <= p.sample_penalty:
            row["miss"] = solved.loss - (1 - row["train_quality"] ** 2 / (2 * p.sample_penalty))
        decided = np.sign(f_test @ solved.weights)
        error = 1 - np.mean([sc.measures.accuracy(decided[y_test == side], side) for side in (0, 1)])
        loss = solvers.SVM(f_test, *unseen, p.sample_penalty).loss(solved.weights, offset=0)
        yield row | {"loss": loss, "error": error}


# %%
(x, y) = getattr(datasets, f"load_{p.dataset}")(return_X_y=True)
rows = []
size = min(len(x) // 2, 300)
with threadpool_limits(1):  # these matrices are small, and threads only get in each other's way
    for seed in range(p.seeds):
        x_train, x_test, *labels = train_test_split(x, y % 2, train_size=size, stratify=y % 2, random_state=seed)
        x_train, x_test = map(StandardScaler().fit(x_train).transform, (x_train, x_test))
        kernels = {name: name for name in ("linear", "polynomial", "rbf", "ntk")}
        kernels["Fisher, full"] = theory.fisher_kernel(x_train)
        kernels["Fisher, diagonal"] = theory.fisher_kernel(x_train, diagonal=True)
        for name, kernel in kernels.items():
            rows += [{"kernel": name, "seed": seed, "miss": np.nan} | r for r in rate(kernel, x_train, x_test, *labels)]
curves = pd.DataFrame(rows)

# %%
figure, axes = sc.plots.panels(3, columns=3, height=3.4)
for ax, measure in zip(axes, ["quality", "loss", "error"], strict=True):
    sc.plots.curves(curves, "k", measure, "kernel", ax, log="x", legend=False)
    ax.set(xlabel="Eigenfunctions $k$", ylabel=f"Held-out {measure}")
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=6, fontsize=8, frameon=False)
caption = f"Six kernels on scikit-learn's {p.dataset.replace('_', ' ')} data, with {len(x_train)} training rows. The Fisher kernels are those of a Gaussian fitted to the inputs, with full or diagonal covariance. Each seed is a split, and the splits share rows: {show.spread(p.seeds)}."
alt = "Held-out quality, SVM loss and error against the number of eigenfunctions, for six kernels."
show.figure(figure, "fig-real-quality", caption, alt)

# %%
ranks = curves.groupby(["kernel", "k"]).mean().corr("spearman").quality
show.say(
    f"Across kernels and $k$, held-out quality has a rank correlation of {ranks.loss:.2f} with the loss and {ranks.error:.2f} with the error."
)
soft = curves.dropna(subset="miss")
tests = [agrees(f"The formula and SVC's training loss, in {len(soft)} soft-regime fits", soft.miss, 0, 1e-6)]
needs = {"a fit of every kernel in the soft regime": soft.kernel.nunique() == len(kernels)}
statement = "The loss formula holds on a sample, for every kernel."
chapter.claim("loss-on-samples", "Xu & Zheng, SVM loss", statement, tests, needs=needs)
show.download(curves, "subspace-quality")

# %% [markdown]
# ## One story
#
# This section is ours. Return to the shortcut and the core, and give each its own linear kernel. Its operator
# has one eigenvalue, $\alpha^2(1 + \mu^2)$, and its eigenfunction makes one angle with $f^*$. Amplification
# moves the first and not the second: **availability is the eigenvalue, and predictivity is the angle.**


# %%
def population(task, nodes=16):
    amplitudes = (task.shortcut.amplification, task.core.amplification)
    return theory.Mixture(amplitudes, task.latents.means, p.correlation).quadrature(nodes), np.array(amplitudes)


rows = []
for task, name, i in ((tasks[0], "Core", 1), (tasks[0], "Shortcut", 0), (tasks[-1], "Shortcut", 0)):
    points, amplitudes = population(task)
    alone = theory.Spectrum("linear", points._replace(x=points.x[:, [i]]))
    expected = np.tanh(points.x / amplitudes @ task.latents.bayes_weights())  # E[Y | x], which is ϱ f*
    cosine = abs(alone.coefficients(expected)[0]) / np.sqrt(points.weights @ expected**2)
    rho = (task.shortcut, task.core)[i].predictivity
    rows.append((name, f"{amplitudes[i]:g}", f"{rho:g}", alone.eigenvalues[0], np.degrees(np.arccos(cosine))))
show.table(pd.DataFrame(rows, columns=["Feature", r"$\alpha$", r"$\rho$", "Eigenvalue", "Degrees from $f^*$"]))

# %% [markdown]
# Xu & Zheng whiten their features, which sets every eigenvalue to 1 and leaves only angles. Without
# whitening, the soft SVM applies the operator to $f^*$, and so weights each eigenfunction by its eigenvalue
# $\lambda_j$. Other learners differ from it only in that weight:
#
# $$
# \begin{aligned}
# f &= \varrho \sum_j F(\lambda_j)\,\langle \phi_j, f^* \rangle\,\phi_j, \\
# F_\text{SVM} &\propto \lambda_j, \\
# F_\text{ridge} &= \lambda_j / (\lambda_j + \kappa), \\
# F_\text{flow} &= 1 - e^{-\lambda_j t}.
# \end{aligned}
# $$ (eq-filters)
#
# Training for ever has $F = 1$, and on these data gives the Bayes classifier. Anything less favours the large
# eigenvalues. To set $t$ with nothing fitted, we take the time for which SGD runs, times the factor by which a
# linear network's tangent kernel at initialisation exceeds $x \cdot x'$. The odd part of a ReLU network's is a
# quarter of that, if we ignore its biases, so we draw the flow to $t/4$ too. For ridge, $\kappa = 1/t$.
# {numref}`fig-one-story` sets the three filters of Equation {eq}`eq-filters` beside trained networks. Higher
# means more use of the shortcut, and the broad grey line is the optimal classifier. The flow that runs for ever stays on
# that line. The others can leave it, because amplifying the shortcut changes the eigenvalues that they weigh.

# %%
steps = p.epochs * -(-p.train_size // p.batch_size)
time = 2 * p.learning_rate * steps * (2 * p.width / (p.width + 1) + 2 * p.width / (p.width + p.dimension))
filters = {
    "Soft SVM": theory.soft_margin(1),
    "Ridge": theory.ridge(1 / time),
    "Flow to $t$": theory.gradient_flow(time),
    "Flow to $t/4$": theory.gradient_flow(time / 4),
    "Flow for ever": np.ones_like,
}
rows = []
z = tasks[0].latents.probe_grid()
for task in tasks:
    points, amplitudes = population(task, nodes=2)  # exact for a linear kernel
    operator = theory.Spectrum("linear", points)
    for name, weigh in filters.items():
        scores = operator.predict(z * amplitudes, weigh)
        found = {"reliance": sc.measures.reliance(scores, z), "angle": sc.measures.boundary_angle(scores, z)}
        rows.append({"ratio": task.ratio, "filter": name} | found)
filtered = pd.DataFrame(rows)
runs = networks.run()
show.download(filtered, "subspace-filters")

# %%
figure, axes = sc.plots.panels(2, height=4)
optimal = {"reliance": tasks[0].bayes_reliance(), "angle": tasks[0].bayes_angle()}
for ax, (measure, bayes) in zip(axes, optimal.items(), strict=True):
    sc.plots.curves(filtered, "ratio", measure, "filter", ax, log="x", legend=False)
    ax.axhline(bayes, color="0.8", lw=5, zorder=0, label="Bayes")
    for (name, part), fill in zip(runs.groupby("activation"), ["white", "black"], strict=True):
        mean, low, high, _ = np.transpose([sc.measures.interval(cell) for _, cell in part.groupby("ratio")[measure]])
        ax.errorbar(
            p.ratios, mean, (high - low) / 2, fmt="ko", mfc=fill, ms=5, capsize=2, label=f"Trained, {spelt(name)}"
        )
    ax.set_xticks(p.ratios, [f"{ratio:g}" for ratio in p.ratios])
    ax.minorticks_off()
axes[0].set_ylabel("Reliance")
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, fontsize=8, frameon=False)
caption = rf"Filters on the linear kernel's spectrum at $\rho_s$ = {p.example_predictivity:g}, with $t$ = {time:.0f}, beside trained networks of one hidden layer ({show.spread(p.seeds)})."
alt = "Reliance and boundary angle against the amplification ratio, for five spectral filters, the Bayes classifier and two trained networks."
show.figure(figure, "fig-one-story", caption, alt)

# %%
measured = runs.groupby(["activation", "ratio"]).reliance.mean()
predicted = filtered.set_index(["filter", "ratio"]).reliance
flows = {"linear": "Flow to $t$", "relu": "Flow to $t/4$"}
linear, relu = ((measured[name] - predicted[flow]).abs().mean() for name, flow in flows.items())
show.say(
    f"Averaged over ratios, the flow to $t$ misses the linear network's reliance by {linear:.2f}, and the flow to $t/4$ misses the ReLU network's by {relu:.2f}."
)
if linear > 0.2 or relu > 0.2:
    show.say("That is a poor match: stopping time alone does not give the size of the bias.")
show.say(
    "The flows model plain SGD on squared error, and leave out the networks' biases and the change of their kernels in training. They show a mechanism, and are not a forecast."
)
chapter.offer_runs()

# %% [markdown]
# ## What follows
#
# In kernel theory, a preference for the available feature comes from stopping early or from a penalty, and needs no
# nonlinearity. That makes two predictions. Longer training should remove the bias, which
# [the chapter on time and scale](dynamics.py) tests. So should whitening, which makes all eigenvalues equal, and which
# is among [the remedies](mitigations.py). Whatever bias is left after long training needs a cause that these filters lack.
