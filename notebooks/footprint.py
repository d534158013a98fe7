# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A feature that covers more pixels
#
# Does a feature win by covering more of the image? A background may be [available](#term-availability) partly because
# there is so much of it. In their §5, {cite:t}`hermann2024` draw the same two features as coloured objects, the
# [shortcut](#term-core) as a circle and the core as a square, and make the circle larger. Its *footprint* is its area
# over the square's.

# %% tags=["parameters"]
# None leaves a value to the scale; the next cell lists those values.
scale: str = "standard"  # quick, standard or paper
seeds: int = None  # Runs in each cell
footprints: list[float] = None  # Area of the circle over that of the square, at equal predictivity
circle_predictivities: list[float] = None  # Predictivities of the circle, at one footprint
fixed_footprint: float = None  # That footprint
correlation: float = 0.6  # Correlation of the two features within a class
core_predictivity: float = 0.9  # Predictivity of the square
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
reliance_form: str = "signed"  # signed, or absolute as in the paper's later version
device: str = "auto"  # auto, cpu, cuda or mps
store: str = ""  # Folder for new runs; by default .shortcut/runs
fresh: bool = False  # Ignore the recorded runs
train: bool = True  # Train the runs that are missing

# %% tags=["design"]
import numpy as np

import shortcut as sc
from shortcut.book.author import RECIPES, Chapter, Part, above, effects, material, shortcut_grid, show

paper = vars(RECIPES["best_epoch"]) | {"seeds": 10, "image_size": 224, "base_width": 64, "train_size": 3200}
paper |= {"val_size": 1000, "footprints": [1, 2, 3, 4, 5], "fixed_footprint": 4}
paper |= {"circle_predictivities": [0.6, 0.7, 0.75, 0.8, 0.85]}
standard = {"seeds": 5, "image_size": 56, "base_width": 16, "epochs": 10}
standard |= {"footprints": [1, 2, 4, 5], "circle_predictivities": [0.6, 0.75, 0.85]}
quick = {"seeds": 3, "base_width": 8, "epochs": 4, "train_size": 640, "val_size": 200}
quick |= {"footprints": [1, 4], "circle_predictivities": [0.85]}
chapter = Chapter("footprint", globals(), paper, quick, standard)
p = chapter.settings
base = chapter.make(sc.Shapes, core=sc.Feature(p.core_predictivity, 1))
model = chapter.make(sc.ResNet, training=chapter.make(sc.Training))
matched = shortcut_grid(base, p.footprints, [p.core_predictivity])
by_area = chapter.plan(matched, model, name="area")
areas_again = chapter.second_sample([Part([matched[0], *matched[1:][-1:]], model)], 9, "area")
rivals = shortcut_grid(base, sorted({1, p.fixed_footprint}), p.circle_predictivities)  # footprint 1 is the control
rival_seeds = chapter.unreduced("seeds")
by_predictivity = chapter.plan(rivals, model, rival_seeds, name="predictivity")
small_task, small_model = material.example_sized(matched[-1], model, epochs=8)
example = chapter.plan(small_task, small_model, seeds=[0], live=True)

# %%
areas, controlled = by_area.run(), by_predictivity.run()
weaker = controlled[controlled.ratio == p.fixed_footprint]
least, most = min(p.footprints), max(p.footprints)
worse, over = controlled[controlled.shortcut_predictivity < p.core_predictivity], ["shortcut_predictivity"]
large = worse[worse.ratio == p.fixed_footprint]
added = effects.contrast(worse, "ratio", p.fixed_footprint, 1, over=over)


def grows(runs):
    return above(f"Bias at footprint {most:g} minus {least:g}", effects.contrast(runs, "ratio", most, least), 0.05)


growth = areas_again.settle(grows, areas)
ANSWERS = {
    "pass": "A larger footprint adds bias when the two features predict equally well.",
    "fail": "A larger footprint adds next to no bias here.",
}
answer = f"**{ANSWERS.get(growth.outcome, 'These runs do not settle it.')}**"
if growth.effect.known:
    answer += f" At equal predictivity, going from a footprint of {least:g} to {most:g} changes the bias by {growth.effect}{' on fresh seeds' if areas_again.runs else ''}, and our test asks that the whole 95% interval be {growth.rule}."
if added.known:
    answer += (
        f" Where the shortcut predicts worse, a footprint of {p.fixed_footprint:g} in place of 1 changes it by {added}."
    )
show.say(answer)

# %%
chapter.show_settings()

# %% [markdown]
# ## The images
#
# An object's colour runs from blue through grey to orange as its latent rises. The two are placed at random
# and never touch, and their areas are exact to the pixel.
# Each column of {numref}`fig-shapes` holds the same two latents, so its images differ in the circle's area and
# not in what they say of the label.

# %%
z, _ = base.latents.draw(6, np.random.default_rng(0))
pictures = {f"Footprint {task.ratio:g}": task.render(z, np.random.default_rng(0)) for task in (matched[0], matched[-1])}
figure = sc.plots.gallery(pictures, [[f"Circle {s:z.1f}\nSquare {c:z.1f}".replace("-", "−") for s, c in z]])
caption = f"The same latents at the smallest and largest footprint, at {p.image_size} px, where the square has {base.areas[1]} pixels. After the paper's Fig. 4A."
show.figure(figure, "fig-shapes", caption, "Rows of black images, each with a coloured circle and square.")

# %%
run = example.run().iloc[0]
small = f"a small network (base width {run.base_width}, {show.count(run.epochs, 'epoch')}, {run.train_size} images)"
result = f"reaches a validation accuracy of {run.val_accuracy:.2f}, with a bias of {run.bias:.2f}"
show.say(f"As a worked example, {small} at footprint {run.ratio:g} {result if run.status == 'ok' else 'diverges'}.")

# %% [markdown]
# ## Bias
#
# [Bias](#term-bias) is measured as for vectors, on images of the 900 probes. {numref}`fig-footprint` varies the area
# first. It then fixes the area and varies the circle's [predictivity](#term-predictivity). Wherever a mean lies above
# the grey line, the network leans on the circle more than the optimal classifier does. We add a control that the
# paper lacks, a circle no larger than the square: only the distance between the two lines is the work of the footprint.

# %%
figure, (left, right) = sc.plots.panels(2, height=3.2, sharey=True)
sc.plots.means(areas, "ratio", ax=left, title="Equal predictivity")
sc.plots.means(controlled, "shortcut_predictivity", by="ratio", ax=right, title="A weaker circle")
right.get_legend().set_title("Footprint")
left.set_xlabel("Area of the circle over the square's")
caption = f"Bias: {show.spread(p.seeds)} at equal predictivity, and {rival_seeds} for a weaker circle. After the paper's Fig. 4B and C. {material.credit(by_area, seeds=False)}"
show.figure(figure, "fig-footprint", caption, "Bias against the circle's footprint, and against its predictivity.")
sentences = []
for area, part in controlled.groupby("ratio"):
    by_rho = part.groupby("shortcut_predictivity").bias.mean()
    readings = " and ".join(f"{by_rho[rho]:z.2f} for a circle of {rho:g}" for rho in by_rho.index[[0, -1]].unique())
    sentences.append(f"At footprint {area:g}, against a square of {p.core_predictivity:g}, the bias is {readings}.")
if effects.mean(worse[worse.ratio == 1], over=over).low > 0:
    sentences.append("So the network overuses a weaker circle even when it is no larger than the square.")
show.say(" ".join(sentences))

# %%
chapter.claim("footprint", "Fig. 4B", "At equal predictivity, bias grows with the shortcut's footprint.", [growth])
tests = [above("Bias, over circles that predict worse than the square", effects.mean(large, over=over), 0.05)]
tests += [above("The same, minus that at footprint 1", added, 0.05)]
statement = f"Even a less predictive shortcut biases the network because of its footprint of {p.fixed_footprint:g}."
chapter.claim("footprint-less-predictive", "Fig. 4C", statement, tests)

# %% [markdown]
# A bias says only that the network uses the circle more than it should. The paper also speaks of *preferring* it, and
# we hold that word to [the same meaning as for vectors](availability.py): a [reliance](#term-reliance) above zero, so that
# where the two disagree the network sides with the circle. As there, we test the best of the weaker circles.

# %%
best_rival = large.shortcut_predictivity.max()
reliance = effects.mean(large[large.shortcut_predictivity == best_rival], "reliance")
statement = f"A footprint of {p.fixed_footprint:g} makes the network prefer a less predictive feature."
tests = [above(f"Reliance, for a circle of predictivity {best_rival:g}", reliance, 0.05)]
chapter.claim("footprint-overrides", "Fig. 4C", statement, tests)

# %% [markdown] tags=["appendix"]
# ## Accuracy
#
# {numref}`fig-footprint-accuracy` shows how well those networks fit. A bias means little in a network that has
# learnt nothing, which would score 0.5.

# %%
figure, axes = sc.plots.panels(2, height=3, sharey=True)
for ax, runs, x in zip(axes, [areas, weaker], ["ratio", "shortcut_predictivity"], strict=True):
    sc.plots.means(material.by_split(runs), x, "accuracy", "split", ax)
axes[0].set_xlabel("Area of the circle over the square's")
caption = f"Accuracy of the same runs, at the epoch that was best on the validation set. After the paper's Fig. B.6B. {material.credit(by_area)}"
alt = "Training and validation accuracy against footprint and against predictivity."
show.figure(figure, "fig-footprint-accuracy", caption, alt)
accuracy = areas.groupby("ratio").val_accuracy.mean()
show.say(f"Across footprints, validation accuracy lies between {accuracy.min():.1%} and {accuracy.max():.1%}.")

# %% [markdown]
# ## What follows
#
# Area is the nearest thing in an image to amplification, and shapes let us set it exactly. A photograph has no such
# dial. [The next chapter](natural_images.py) asks whether a real background wins against a real bird.

# %%
chapter.offer_runs()
