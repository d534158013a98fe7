# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Why nonlinearity matters: the kernel theory
#
# Does kernel theory explain why a ReLU network takes a shortcut? Not for the experiments in this book. The theorems
# of {cite:t}`hermann2024` are right, but **the one that finds a bias, Theorem 4, does not apply to the labels that the
# experiments use.** It needs targets of 0 and 1. With targets of −1 and +1, [its measure of bias is zero](#labels)
# for the ReLU kernels, just as for the linear one.
#
# A very wide network learns as kernel regression does: it predicts from how similar an input is to each training
# example, and its *kernel* is that measure of similarity. The paper's §6 uses this to argue that a linear network is
# indifferent to availability and a ReLU network is not. Here sympy derives each step, numerics check it by another
# route, and then we ask how far the result reaches.
#
# As in the paper, the features are now numbered 1 and 2. The input is $x = Az$ with $A =
# \operatorname{diag}(a_1, a_2)$, and $v = A\mu$ is the mean of the positive class. The *amplitude*
# $a_i$ is what earlier chapters call the amplification.

# %% tags=["parameters"]
# None leaves a value to the scale; the next cell lists those values.
scale: str = "standard"  # quick, standard or paper
seeds: int = 20  # Random networks at each width
a: tuple = (2, 1)  # Amplitudes of the two features
mu: tuple = (1, 1)  # Their means in the positive class
correlation: float = 0.6  # Their correlation within a class
covariance_scale: float = 1.0  # Scale of that covariance; the experiments have 1
order: int = 9  # Order of the sensitivities that are displayed
second_means: list[float] = [0.1, 0.5, 1, 2, 10]  # Mean of feature 2 in each panel of the sign map
kernel_widths: list[int] = [32, 128, 512, 2048]  # Widths of the random networks
kernel_depth: int = 3  # Hidden layers of the deep random networks
samples: int = 600  # Points behind a sampled operator

# %% tags=["design"]
from itertools import product

import mpmath
import numpy as np
import pandas as pd
import sympy as sp

import shortcut as sc
from shortcut import theory
from shortcut.book.author import Chapter, agrees, checks, show
from shortcut.theory.profiles import KERNELS, THETA, inner
from shortcut.theory.sensitivity import MAX_ORDER, P, Q, T, alignment_formula

chapter = Chapter("kernels", globals())
p = chapter.settings
data = theory.Mixture(p.a, p.mu, p.correlation, checks.number("covariance_scale", p.covariance_scale, 0))
limit = theory.Mixture(p.a, p.mu, scale=0)
checks.whole("order", p.order, 1, MAX_ORDER)
checks.whole("samples", p.samples, 10, 4000)
checks.whole("kernel_depth", p.kernel_depth, 2, 16)
for width in p.kernel_widths:
    checks.whole("each of kernel_widths", width, 1, 2500)
v = np.multiply(p.a, p.mu)


def lines(*rows):
    """One displayed equation of several short lines, which fit a phone. Each row is text and sympy expressions."""
    written = (
        "".join(part if isinstance(part, str) else sp.latex(part, inv_trig_style="full") for part in row)
        for row in rows
    )
    show.equation(r"\begin{aligned}" + r" \\ ".join(written) + r"\end{aligned}")


# %%
chapter.show_settings()

# %% [markdown]
# ## Four kernels
#
# Each has the form $k(x, x') = \|x\|\,\|x'\|\,h(u)$, where $u = \cos\theta$ is the cosine between the inputs.
# A linear network has $h = u$. For one hidden ReLU layer, averaging the product of a unit's two outputs over
# its Gaussian weights gives the **arc-cosine** kernel, which is the paper's Eq. 3. It describes training
# the readout alone. Training the first layer too adds $u\,h'(u)$, and gives the **neural tangent kernel**.

# %% tags=["show-input"]
u = sp.Symbol("u", real=True)
h = {name: theory.profile(name).subs(THETA, sp.acos(u)) for name in KERNELS}
lines(
    [r"h_\text{arccos} &= ", sp.collect(sp.expand(h["arccos"]), u)],
    [r"h_\text{NTK} &= h_\text{arccos} + ", sp.simplify(h["ntk"] - h["arccos"])],
)

# %% [markdown]
# To get eigenfunctions in closed form, the paper replaces the arc-cosine profile by a **quadratic** that
# shares its value and slope at $u = -1$, which is $a^*(1 + u)^2$.

# %% [markdown] tags=["appendix"]
# ### Fitting the quadratic
#
# Least squares fixes its one coefficient. {numref}`fig-profiles` draws the fit.

# %% tags=["show-input"]
k = sp.Symbol("a")
residual = theory.profile("arccos") - k * (1 + sp.cos(THETA)) ** 2
error = inner(residual, residual)
(best,) = sp.solve(error.diff(k), k)
lines(
    [r"E(a) &= \textstyle\int_{-1}^1 \big(h - a(1+u)^2\big)^2\,du"],
    ["&= ", error],
    ["a^* &= ", best, r",\quad E(a^*) = ", error.subs(k, best).n(6)],
)

# %%
grid = np.linspace(-1, 1, 201)
shapes = pd.concat(pd.DataFrame({"u": grid, "h": sp.lambdify(u, h[name])(grid), "kernel": name}) for name in KERNELS)
misfit = pd.DataFrame({"u": grid, "misfit": sp.lambdify(u, h["quadratic"] - h["arccos"])(grid)})
figure, (left, right) = sc.plots.panels(2, height=3)
sc.plots.curves(shapes, "u", "h", "kernel", left)
sc.plots.curves(misfit, "u", "misfit", ax=right)
left.set(xlabel="Cosine $u$", ylabel="Profile $h(u)$")
right.set(xlabel="Cosine $u$", ylabel="Quadratic minus arc-cosine")
caption = "The four profiles, and the error of the quadratic. After the paper's Fig. D.1."
alt = "Four kernel profiles against the cosine, and the difference between two of them."
show.figure(figure, "fig-profiles", caption, alt)
show.say(
    "The three ReLU profiles bend upwards where the linear one is straight. "
    f"The quadratic is never more than {misfit.misfit.abs().max():.2f} from the arc-cosine profile, which runs from 0 to 1."
)

# %%
by_quadrature = mpmath.quad(sp.lambdify(u, (h["arccos"] - h["quadratic"]) ** 2, "mpmath"), [-1, 1])
tests = [agrees("Derived and printed coefficient", best, 815 / 3072)]
tests += [agrees("Its error, by sympy and by quadrature", error.subs(k, best), by_quadrature)]
chapter.claim("best-quadratic", "Appendix D, Fig. D.1", "The best quadratic has $a^* = 815/3072$.", tests)

# %% [markdown] tags=["appendix"]
# ### The kernels of random networks
#
# Are these really the kernels of networks? We draw random ones, and compare inner products of their hidden
# units, or of their gradients for the NTK. The quadratic kernel gets units with a quadratic activation.
# {numref}`fig-wide` shows the distance as the width grows.

# %%
inputs = data.draw(12, seed=0).x
rows = []
for name, depth in [*((name, 1) for name in KERNELS), ("arccos", p.kernel_depth), ("ntk", p.kernel_depth)]:
    exact = theory.gram(name, inputs, depth=depth)
    for width in p.kernel_widths:
        drawn = np.array([theory.network_kernel(name, inputs, width, depth, seed) for seed in range(p.seeds)])
        misses = (drawn - exact) / np.linalg.norm(exact)
        cell = {"kernel": f"{name}, depth {depth}", "depth": depth, "width": width}
        cell["error_of_mean"] = np.linalg.norm(misses.mean(axis=0))
        rows += [cell | {"seed": seed, "relative_error": np.linalg.norm(miss)} for seed, miss in enumerate(misses)]
networks = pd.DataFrame(rows)
show.download(networks, "kernels")

# %%
figure = sc.plots.curves(networks, "width", "relative_error", "kernel", sc.plots.panels(height=3.4)[1][0], log="xy")
figure.axes[0].set(xlabel="Hidden units in a layer", ylabel="Relative error")
figure.axes[0].set_xticks(p.kernel_widths, p.kernel_widths)
figure.axes[0].xaxis.minorticks_off()
figure.axes[0].yaxis.get_major_locator().set_params(subs=(1, 2, 5))
figure.axes[0].yaxis.set(major_formatter="{x:.2g}", minor_formatter="")
caption = f"Distance from one random network's kernel matrix to the closed form, on {len(inputs)} inputs: {show.spread(p.seeds)}. Sampling error alone falls as one over the root of the width."
show.figure(figure, "fig-wide", caption, "Relative error of six kernels against network width, on logarithmic axes.")
by_width = networks.groupby("width").relative_error.mean()
show.say(
    f"Averaged over the kernels, one network is off by {by_width.iloc[0]:.0%} at width {by_width.index[0]}, and by {by_width.iloc[-1]:.0%} at width {by_width.index[-1]}."
)

# %%
widest = networks[(networks.width == max(p.kernel_widths)) & (networks.seed == 0)].set_index("kernel")
# Three standard errors: the square of a ReLU unit has a relative variance of 5, and each layer adds its own.
tolerances = (3 * np.sqrt(5 * widest.depth / (widest.width * p.seeds))).map(lambda error: float(f"{error:.2g}"))
name = "Mean of the widest networks and the closed form"
tests = [agrees(f"{name}: {kernel}", widest.error_of_mean[kernel], 0, most) for kernel, most in tolerances.items()]
needs = {"a width of 256 or more": max(p.kernel_widths) >= 256}
needs |= {"enough seeds and width for a tolerance of at most 0.1": tolerances.max() <= 0.1}
statement = "Each closed form is the kernel of a wide random network."
chapter.claim("wide-networks", "Eqs. 2–4", statement, tests, needs=needs)

# %% [markdown]
# ## The spectrum: Theorems 1 and 2
#
# A kernel acts on functions by $f \mapsto \mathbb E[k(\cdot, X) f(X)]$. The paper lets the covariance within
# each class shrink to zero, which leaves two points, $\pm v$. The operator is then a 2 × 2 matrix, and each
# eigenvector extends to any $x$ through the kernel. Write $c$ for the cosine between $x$ and $v$.

# %% tags=["show-input"]
V = sp.Symbol(r"\|v\|", positive=True)
X = sp.Symbol(r"\|x\|", positive=True)
c = sp.Symbol("c", real=True)


def spectrum(profile):
    to_points = X * V * sp.Matrix([profile.subs(u, c), profile.subs(u, -c)])  # k(x, v) and k(x, −v)
    operator = sp.Matrix.hstack(*(to_points.subs({X: V, c: end}) for end in (1, -1))) / 2
    for vector in (sp.Matrix([1, 1]), sp.Matrix([1, -1])):  # even and odd, by symmetry
        value = (operator * vector)[0]
        if value != 0:
            yield value, sp.factor(to_points.dot(vector) / (2 * value))


spectra = {name: list(spectrum(h[name])) for name in ("linear", "quadratic")}
for name, pairs in spectra.items():
    rows = [
        [rf"\phi_{n} &= ", function, rf", & \lambda_{n} &= ", value] for n, (value, function) in enumerate(pairs, 1)
    ]
    show.say(f"For the {name} kernel, with eigenfunctions $\\phi$ and eigenvalues $\\lambda$:")
    lines(*rows)

# %% [markdown] tags=["appendix"]
# ### The spectrum of a sample
#
# Now the numerical route: draw points from the two Gaussians, diagonalise their kernel matrix, and shrink
# the covariance by a factor $s$. The quadratic kernel's eigenvalue is double, so only the span of its two
# eigenfunctions is determined, and that is what we compare. {numref}`fig-spectrum` has the eigenvalues.

# %%
mixtures = {s: theory.Mixture(p.a, p.mu, p.correlation, s) for s in 10.0 ** np.arange(-8, 1)}
sampled = {name: {s: theory.Spectrum(name, m.draw(p.samples, seed=0)) for s, m in mixtures.items()} for name in spectra}
values = {name: [float(value.subs(V, np.linalg.norm(v))) for value, _ in pairs] for name, pairs in spectra.items()}

# %%
figure, axes = sc.plots.panels(2, height=3.2, sharey=True)
for ax, name in zip(axes, spectra, strict=True):
    rows = [(s, x, rf"$\lambda_{n}$") for s, found in sampled[name].items() for n, x in enumerate(found.eigenvalues, 1)]
    sc.plots.curves(pd.DataFrame(rows, columns=["s", "eigenvalue", "rank"]), "s", "eigenvalue", "rank", ax, name, "xy")
    ax.set_title(f"{name.capitalize()} kernel", loc="left")
    ax.axhline(values[name][0], color="0.5", lw=0.8, zorder=0)
    ax.set_xlabel("Scale of the covariance $s$")
caption = f"Non-zero eigenvalues of the operator on {p.samples} sampled points. The grey line is the theorem's value."
alt = "Eigenvalues of the linear and quadratic kernels against the scale of the covariance."
show.figure(figure, "fig-spectrum", caption, alt)
show.say(
    "Read each panel from right to left. As the covariance shrinks, the eigenvalues that the theorem predicts settle on the grey line, and the others fall towards zero."
)

# %%
lengths = np.linalg.norm(inputs, axis=1)
at_inputs = (lengths, np.linalg.norm(v), inputs @ v / (lengths * np.linalg.norm(v)))


def spectrum_tests(name, printed):
    pairs = spectra[name]
    smallest = sampled[name][min(mixtures)]
    differ = sum(sp.simplify(a - b) != 0 for a, b in zip(sp.flatten(pairs), sp.flatten(printed), strict=True))
    gaps = (smallest.eigenvalues - np.pad(values[name], (0, len(smallest.eigenvalues) - len(pairs)))) / (v @ v)
    top = smallest.functions(inputs)[:, : len(pairs)]
    derived = np.column_stack([sp.lambdify((X, V, c), function)(*at_inputs) for _, function in pairs])
    projected = top @ np.linalg.lstsq(top, derived)[0]
    return [
        agrees("Derived and printed expressions that differ", differ, 0, 0),
        agrees(r"Sampled and derived eigenvalues at $s = 10^{-8}$, over $\Vert v\Vert^2$", gaps, 0, 1e-3),
        agrees("Derived eigenfunctions and their projection on the sampled ones", projected, derived, 1e-2),
    ]


# %%
noise = np.linalg.norm(p.a) * max(1, p.covariance_scale) ** 0.5
needs = {r"$\Vert v\Vert$ to be a fifth of the noise or more, as its tolerances assume": 5 * np.linalg.norm(v) >= noise}
tests = spectrum_tests("linear", [(V**2, X * c / V)])
statement = (
    r"At zero covariance the linear kernel has one non-zero eigenvalue, $\Vert v\Vert^2$, with a linear eigenfunction."
)
chapter.claim("theorem-1", "Theorem 1", statement, tests, needs=needs)
tests = spectrum_tests("quadratic", [(2 * best * V**2, X * (1 + c**2) / (2 * V)), (2 * best * V**2, X * c / V)])
statement = r"At zero covariance the quadratic kernel has the double eigenvalue $2a^*\Vert v\Vert^2$, with one even and one odd eigenfunction."
chapter.claim("theorem-2", "Theorem 2", statement, tests, needs=needs)

# %% [markdown]
# The paper states this limit as an assumption. Its experiments, though, have $s = 1$. There the operator has
# further eigenvalues, and for the linear kernel the second is the direction that tells the features apart.

# %%
rows = []
for name in spectra:
    population = theory.Spectrum(name, data.quadrature(24)).eigenvalues
    rows.append(
        (name, *(", ".join(f"{x:.3g}" for x in found) for found in (values[name], population)), len(population))
    )
columns = ["Kernel", "Eigenvalues at $s = 0$", f"Eigenvalues at $s = {p.covariance_scale:g}$", "Rank there"]
show.table(pd.DataFrame(rows, columns=columns))

# %% [markdown]
# ## Regression and alignment
#
# Give the classes the targets 1 and 0, and fit $f = \sum_j w_j \phi_j$ by least squares (the paper's Appendix G). The
# eigenfunctions are orthonormal, so each weight can be solved for alone.


# %% tags=["show-input"]
def mean(function):
    return sp.simplify((function.subs({X: V, c: 1}) + function.subs({X: V, c: -1})) / 2)


target = (1 + c) / 2  # 1 at v and 0 at −v
basis = [function for _, function in spectra["quadratic"]]
w = sp.symbols("w_1 w_2")
loss = mean((np.dot(w, basis) - target) ** 2) / 2
solution = sp.solve([loss.diff(weight) for weight in w], w)
f = np.dot(w, basis).subs(solution)
lines([r"\partial L / \partial w_1 &= ", sp.expand(loss.diff(w[0]))], ["f(x) &= ", sp.factor(f)])

# %% [markdown]
# Next, make one feature more available, by scaling the inputs with $B = \operatorname{diag}(b_1, b_2)$ while
# the eigenfunctions stay fixed. The weights become $\tfrac12\phi_j(Bv)$, which gives a new solution $g$. The
# **alignment** $\gamma(b)$ is the cosine between $f$ and $g$. It depends only on the cosine $u$ between $v$
# and $Bv$.

# %% tags=["show-input"]
W = sp.Symbol(r"\|Bv\|", positive=True)
g = sum(function * function.subs({X: W, c: u}) for function in basis) / 2
gamma = mean(f * g) / sp.sqrt(mean(f**2) * mean(g**2))
show.equation(r"\gamma_\text{quadratic}", sp.simplify(gamma))

# %%
two_points = limit.quadrature()
scalings = np.random.default_rng(0).uniform(0.2, 5, (20, 2))
operators = {name: theory.Spectrum(name, two_points) for name in KERNELS}
fit = operators["quadratic"].functions(inputs) @ operators["quadratic"].coefficients(two_points.y > 0)
weights = np.linalg.solve(theory.gram("quadratic", two_points.x), [1, 0])
interpolant = theory.gram("quadratic", inputs, two_points.x) @ weights
derived = sp.lambdify((X, V, c), f)(*at_inputs)
tests = [agrees("The derived $f$ and that sum, computed numerically", derived, fit)]
tests += [agrees("The derived $f$ and kernel interpolation", derived, interpolant)]
statement = r"Least squares gives each eigenfunction the weight $\mathbb E[\phi_j\, y]$."
chapter.claim("regression-solution", "Appendix G", statement, tests, needs=needs)

# %%
defined = {name: [operators[name].alignment(two_points.y > 0, b) for b in scalings] for name in KERNELS}
closed = {name: [theory.alignment(name, p.a, p.mu, b) for b in scalings] for name in KERNELS}
words = f"Closed form and definition at {len(scalings)} values of $b$"
statement = r"The alignment is $h(u) / \sqrt{h(u)^2 + h(-u)^2}$ for each ReLU kernel, and $\operatorname{sign} u$ for the linear one."
chapter.claim("alignment", "Eq. 5", statement, [agrees(f"{words}: {n}", closed[n], defined[n]) for n in KERNELS])

# %% [markdown]
# ## Sensitivity: Theorems 3 and 4
#
# The **sensitivity** $\zeta_i$ is the $m$-th derivative of $\gamma$ in $b_i$, at $b = (1, 1)$. The paper
# calls a kernel biased if $|\zeta_1| \ne |\zeta_2|$ at some order, and takes the direction from the lowest
# such order. Everything depends on the two features' shares of $\|v\|^2$, which we call $p$ and $q = 1 - p$.
#
# The same question can be put to the arc-cosine kernel and the NTK, with no quadratic approximation. Their
# $\gamma$ is not smooth at $b_i = 1$, so we take derivatives from below.


# %% tags=["show-input"]
def gap(name, order, **options):
    first, second = theory.sensitivities(name, order, **options)
    return sp.factor(abs(first) - abs(second))


lowest = {name: next((m for m in range(1, MAX_ORDER + 1) if gap(name, m) != 0), None) for name in KERNELS}
NAMES = {"quadratic": "quadratic", "arccos": "arc-cosine", "ntk": "NTK"}
show.say(r"At the lowest order $m$ at which it is not zero, the **gap** $|\zeta_1| - |\zeta_2|$ is:")
lines(*([rf"\text{{{NAMES[n]}}},\ m = {lowest[n]}: &\quad ", gap(n, lowest[n])] for n in KERNELS[1:]))

# %%
orders = {name: (p.order, lowest[name] or 1) for name in KERNELS}
rows = [(n, *(float(theory.sensitivity_gap(n, p.a, p.mu, m)) for m in orders[n]), lowest[n] or "none") for n in KERNELS]
gaps = pd.DataFrame(rows, columns=["Kernel", f"At order {p.order}", "At the lowest order", "Lowest order with a gap"])
show.say(rf"At $a$ = ({show.plain(p.a)}) and $\mu$ = ({show.plain(p.mu)}), the gap $|\zeta_1| - |\zeta_2|$ is:")
show.table(gaps.replace({"Kernel": NAMES}), digits=5)
show.download(gaps, "kernels-gaps")


# %%
def numerical_gap(formula, order):
    """By differences at 60 digits, with no series."""
    of_angle = sp.lambdify(THETA, formula, "mpmath")
    (v1, v2) = map(mpmath.mpf, np.abs(v))

    def along(first, second):
        def turned(b):
            return abs(mpmath.atan2(second, first * b) - mpmath.atan2(second, first))

        return mpmath.diff(lambda b: of_angle(turned(b)), 1, order, direction=-1)

    with mpmath.workdps(60):
        return float(abs(along(v1, v2)) - abs(along(v2, v1)))


# %%
tests = [agrees(r"$\gamma$ from its definition, and the constant 1", defined["linear"], 1)]
tests += [agrees(f"Orders up to {MAX_ORDER} with a gap", lowest["linear"] is not None, 0, 0)]
chapter.claim("theorem-3", "Theorem 3", "At zero covariance the linear kernel has no gap at any order.", tests)

# %%
equation_6 = 5670 * (v[0] * v[1]) ** 8 * (v[0] ** 2 - v[1] ** 2) / (v @ v) ** 9
terms = sp.Poly(gap("quadratic", 9) - 5670 * (P * Q) ** 4 * (P - Q), P, Q).as_dict()
numerical = numerical_gap(sp.simplify(gamma).subs(u, sp.cos(THETA)), 9)
tests = [
    agrees("The lowest order with a gap, minus 9", lowest["quadratic"], 9, 0),
    agrees("Terms in which the derived and printed gaps differ", len(terms), 0, 0),
    agrees("Eq. 6 and the numerical derivative", equation_6, numerical),
]
statement = r"At zero covariance the quadratic kernel's first gap is at order 9, and is $5670\,(pq)^4(p - q)$."
chapter.claim("theorem-4", "Theorem 4", statement, tests)

# %%
tests = []
for name in ("arccos", "ntk"):
    m = lowest[name]
    series = theory.sensitivity_gap(name, p.a, p.mu, lowest[name])
    numerical = numerical_gap(alignment_formula(name), m)
    tests += [agrees(f"Signs that differ: {name}", not sp.cancel(gap(name, m) / (P - Q)).is_positive, 0, 0)]
    tests += [agrees(f"Series and numerical derivative at order {m}: {name}", series, numerical)]
statement = "For the arc-cosine kernel and the NTK, too, the first gap has the sign of $p - q$."
chapter.claim("theorem-4-exact", "Ours: beyond Theorem 4", statement, tests)

# %% [markdown]
# The sign of $p - q$ is that of $a_1|\mu_1| - a_2|\mu_2|$, so amplitude and predictivity trade against each
# other as a product.

# %% [markdown] tags=["appendix"]
# ### Where the larger amplitude wins
#
# The paper maps where the feature with the larger amplitude is also the one to which the kernel is more sensitive
# ({numref}`fig-signs`). That is everywhere but in a wedge, where the other feature's larger mean makes up for its
# smaller amplitude. The further apart the two means are, the wider is the wedge.

# %%
# The two axes are offset by half a step, so that no point is an exact tie.
a1, a2 = np.meshgrid(np.arange(1, 301) / 100, (np.arange(300) + 0.537) / 100)
of_shares = sp.lambdify((P, Q), gap("quadratic", lowest["quadratic"]))
wrong = 0


def sign_map(mu2, ax):
    total = a1**2 + (a2 * mu2) ** 2
    signs = np.sign(of_shares(a1**2 / total, (a2 * mu2) ** 2 / total) * (a1 - a2))
    ax.imshow(signs, cmap="cividis", vmin=-1, vmax=1, extent=(0, 3, 0, 3), origin="lower", interpolation="none")
    ax.set(xlabel="Amplitude $a_1$", title=rf"Mean $\mu_2$ = {mu2:g}")
    return signs


# %%
figure, axes = sc.plots.panels(len(p.second_means), columns=5, height=2.1, sharey=True)
for ax, mu2 in zip(axes, p.second_means, strict=True):
    wrong += np.sum(sign_map(mu2, ax) != np.sign((a1**2 - (a2 * mu2) ** 2) * (a1 - a2)))
axes[0].set_ylabel("Amplitude $a_2$")
caption = r"The sign of $(|\zeta_1| - |\zeta_2|)(a_1 - a_2)$ at $\mu_1 = 1$. In yellow the feature with the larger amplitude wins, and in blue the other does, on predictivity. After the paper's Fig. 5."
alt = "Maps over the two amplitudes, one for each second mean, coloured by which feature the kernel favours."
show.figure(figure, "fig-signs", caption, alt)

# %%
statement = r"The larger amplitude wins, except where $a_1/a_2$ lies between 1 and $|\mu_2/\mu_1|$."
chapter.claim(
    "sign-map", "Fig. 5, Eq. 7", statement, [agrees("Points where derived and printed signs differ", wrong, 0, 0)]
)

# %% [markdown]
# {numref}`fig-signs-slider` fills in the steps between the panels of {numref}`fig-signs`.


# %%
def frame(mu2):
    drawn, (ax,) = sc.plots.panels(height=3.6)
    sign_map(mu2, ax)
    ax.set_ylabel("Amplitude $a_2$")
    return drawn


show.slider(
    frame,
    [(float(f"{mu2:.2g}"),) for mu2 in np.geomspace(0.1, 10, 20)],
    ["Mean of the second feature"],
    "fig-signs-slider",
    r"The same map as $\mu_2$ moves. The blue wedge, where predictivity overrules amplitude, closes as the two means meet.",
    "A map over the two amplitudes, coloured by which feature the kernel favours.",
)

# %% [markdown]
# ## How far the theorem reaches
#
# Theorem 4 is a statement about one definition of sensitivity, in one limit. Three of its choices are not
# those of the experiments, or are arbitrary: its labels, its parametrisation and its zero covariance. None makes it wrong, but each bounds what it explains.
#
# ### Labels
#
# The theorem takes targets of 0 and 1, whose mean of ½ is what brings in the even eigenfunction. The paper's
# data have labels of ±1, and our networks are trained on those. On symmetric data only the odd part of a
# kernel, $\tfrac12\big(h(u) - h(-u)\big)$, then matters, and for one ReLU layer with no bias terms that part is linear:

# %% tags=["show-input"]
odd = {name: (theory.profile(name) - theory.profile(name).subs(THETA, sp.pi - THETA)) / 2 for name in KERNELS[1:]}
lines(*([rf"h_\text{{{NAMES[n]}}}^\text{{odd}} &= ", sp.simplify(odd[n]).subs(sp.cos(THETA), u)] for n in odd))

# %%
departure = max(abs(operators[name].alignment(two_points.y, b) - 1) for name in KERNELS for b in scalings)
show.say(
    rf"With targets of ±1, $\gamma$ stays within {departure:.0e} of 1 for all four kernels, over {len(scalings)} values of $b$. "
    "A constant has no derivatives, so there is no gap at any order: with these labels, the theorem cannot tell a ReLU network from a linear one."
)

# %% [markdown] tags=["appendix"]
# ### Parametrisation
#
# The two features' sensitivities are already non-zero, and equal, one order before they part. So the gap is
# not the leading term, and it changes with the coordinate in which we scale a feature.

# %% tags=["show-input"]
for b in (1 + T, sp.exp(T), 1 / (1 + T)):
    pair = [sp.factor(zeta.subs(Q, 1 - P)) for zeta in theory.sensitivities("quadratic", lowest["quadratic"], b)]
    shares = {P: sp.Rational(4, 5)}
    difference = abs(pair[0].subs(shares)) - abs(pair[1].subs(shares))
    show.say(rf"With $b = {sp.latex(b)}$, the gap at $p = \tfrac45$ is ${float(difference):.3g}$, and")
    show.equation(r"\zeta_1", pair[0])

# %% [markdown]
# The paper's choice, linear in the amplitude, is a natural one. But the direction of the bias is a property
# of that choice as well as of the kernel. The NTK's gap has a lesser caveat: its size, though not its sign,
# depends on the side from which it is taken once one feature dominates.

# %%
sides = [
    (r, *(float(theory.sensitivity_gap("ntk", (r, 1), (1, 1), lowest["ntk"], side=s)) for s in ("below", "above")))
    for r in (2, 6, 10, 30)
]
show.table(pd.DataFrame(sides, columns=["$v_1 / v_2$", "NTK's gap from below", "From above"]), digits=6)

# %% [markdown] tags=["appendix"]
# ### Covariance
#
# At any covariance above zero the extra eigenfunctions enter the regression with full weight, however small
# their eigenvalues. We carry the definition over by giving $g$ the weights $\mathbb E[\phi_j(BX)\,y]$, and
# take third derivatives by finite differences. Swapping the amplitudes shows whether a gap is about them.
# {numref}`fig-alignment` draws the alignment itself.


# %%
def alignment(name, a, s):
    """γ as a function of b, at any covariance."""
    operator = theory.Spectrum(name, theory.Mixture(a, p.mu, p.correlation, s).quadrature())
    return lambda b: operator.alignment(operator.points.y > 0, b)


def third_gap(gamma, step=0.005):
    near = [[gamma(1 + n * step * axis) for n in (-2, -1, 1, 2)] for axis in np.eye(2)]
    return round(np.subtract(*np.abs(np.dot(near, [-0.5, 1, -1, 0.5]))) / step**3, 3) + 0


cases = [(name, s) for name in spectra for s in (0, p.covariance_scale)]
third = {(name, s): [third_gap(alignment(name, a, s)) for a in (p.a, p.a[::-1])] for name, s in cases}
rows = [(name, f"{s:g}", *found) for (name, s), found in third.items()]
show.table(pd.DataFrame(rows, columns=["Kernel", "$s$", "Gap at order 3", "With the amplitudes swapped"]))

# %%
rows = []
for name, s in cases:
    of_b = alignment(name, p.a, s)
    for (i, axis), b in product(enumerate(np.eye(2), 1), np.geomspace(0.25, 4, 25)):
        rows.append({"kernel": name, "b": b, "gamma": of_b(1 + (b - 1) * axis), "line": f"Feature {i}, $s$ = {s:g}"})
figure, axes = sc.plots.panels(2, height=3.1, sharey=True)
for ax, (name, part) in zip(axes, pd.DataFrame(rows).groupby("kernel"), strict=True):
    sc.plots.curves(part, "b", "gamma", "line", ax, f"{name.capitalize()} kernel", log="x")
    ax.set(xlabel="Scaling $b_i$ of one feature", ylabel=r"Alignment $\gamma$")
    ax.set_xticks([0.25, 0.5, 1, 2, 4], ["¼", "½", "1", "2", "4"])
    ax.minorticks_off()
caption = "The alignment as one feature is scaled, in the theorems' limit, where the scale $s$ of the covariance is 0, and at finite covariance."
alt = "Alignment against scaling for the linear and quadratic kernels, at zero and at finite covariance."
show.figure(figure, "fig-alignment", caption, alt)
least = pd.DataFrame(rows).groupby("kernel").gamma.min()
show.say(
    "A line that stays at 1 means that scaling the feature leaves the solution's direction as it was, and lines that agree lie on one another. "
    f"The alignment falls no lower than {least['linear']:.3f} for the linear kernel, and {least['quadratic']:.3f} for the quadratic one."
)

# %%
(quadratic, _), (straight, swapped) = (third[name, p.covariance_scale] for name in ("quadratic", "linear"))
found = (
    "a gap at order 3, where Theorem 4 has none before order 9" if quadratic else "no gap at order 3 for these values"
)
show.say(f"At $s$ = {p.covariance_scale:g} the quadratic kernel has {found}.")
show.say("The proof of Theorem 3 needs an operator of rank 1, so it does not carry over to the linear kernel there.")
if p.a[0] != p.a[1] and abs(straight - swapped) < 0.01:
    show.say("Its conclusion about availability does: the linear gap is the same with the amplitudes swapped.")

# %% [markdown] tags=["appendix"]
# (printed-slips)=
# ## Slips in the printed derivation
#
# A few intermediate lines differ from what we derive. None changes a theorem; the
# [errata](../book/errata.md) explain each. The last rows use $v = (2, 1)$ and $b = (2, 1)$.

# %%
((_, linear),) = spectra["linear"]
(v1, v2) = (2, 1)
(b1, b2) = (2, 1)
cross = 8 * v1**6 * v2**2 * b1**2 + 8 * v1**2 * v2**6 * b2**2 + (v1 * v2) ** 4 * (b1**2 + 10 * b1 * b2 + b2**2)
bottom = 8 * v1**8 * b1**4 + 8 * v2**8 * b2**4 + (b1 + b2) ** 2 * cross
eq_190 = sp.Float(1 / (2 * np.sqrt(2 * (v1**2 + v2**2) ** 3 * ((v1 * b1) ** 2 + (v2 * b2) ** 2) / bottom)), 6)
there = {V: sp.sqrt(v1**2 + v2**2), W: sp.sqrt((v1 * b1) ** 2 + (v2 * b2) ** 2)}
there[u] = (v1**2 * b1 + v2**2 * b2) / (there[V] * there[W])

# %%
half = sp.Rational(1, 2)
linear_g = linear * linear.subs({X: V, c: 1}) / 2
slips = [
    ("Eq. 3, as the NTK at $u = 1$", h["arccos"].subs(u, 1), h["ntk"].subs(u, 1)),
    (r"Eq. 150, $\partial L/\partial w_1$", sp.expand(w[0] * (w[0] - solution[w[0]])), sp.expand(loss.diff(w[0]))),
    (r"Eq. 162, $\mathbb E[f^2]$ for the linear kernel", half, mean((linear / 2) ** 2)),
    (r"Eq. 164, $\mathbb E[g^2]$ for it at $b = (1, 1)$", half, mean(linear_g**2)),
    (r"Eq. 189, $\mathbb E[f^2]$ for the quadratic kernel", 1, mean(f**2)),
    (r"Eq. 190, as $\gamma$", eq_190, gamma.subs(there).n(6)),
    (r"Eq. 190, as $\Vert g\Vert / \Vert f\Vert$", eq_190, sp.sqrt(mean(g**2) / mean(f**2)).subs(there).n(6)),
]
rows = [(where, *(f"${sp.latex(value)}$" for value in values)) for where, *values in slips]
show.table(pd.DataFrame(rows, columns=["Quantity", "Printed", "Derived"]))

# %% [markdown]
# ## What follows
#
# Theorem 4 shows that a ReLU kernel *can* favour the feature of larger amplitude. It does not show why the networks of
# the experiments do, since their labels remove the very part of the kernel that the proof rests on. It also describes a
# network that has finished learning, and ours are stopped after a fixed number of epochs.
# [The next chapter](causes.py) looks for the causes in the networks themselves.
