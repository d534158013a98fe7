"""A stand-in for backgrounds: water (+1) and forest (−1), each drawn from its row's number.

A point is a complex number x + iy with y down. The order of the random draws is fixed.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from PIL import Image, ImageChops
from PIL.ImageDraw import ImageDraw

from shortcut.data.source import Source

PER_CLASS = 600
SIDE = 448  # drawn at twice the size, then halved to smooth the edges
# Fine texture, for a blur to remove. Each scene takes another part of it.
GRAIN = Image.fromarray(np.random.default_rng(0).integers(17, size=(SIDE, SIDE), dtype=np.uint8)).convert("RGB")


class Scenes(Source):
    """Lakes and seas against woods, in many lights."""

    rows = pd.DataFrame({"core": np.repeat([-1, 1], PER_CLASS)})

    def open(self, row: int) -> Image.Image:
        rng = np.random.default_rng([2, row])
        image = Image.new("RGB", (SIDE, SIDE))
        paint = _water if row >= PER_CLASS else _forest
        paint(ImageDraw(image), rng)
        left, top = rng.integers(SIDE // 2, size=2)
        # The sum has the size of the smaller image.
        return ImageChops.add(image.reduce(2), GRAIN.crop((left, top, SIDE, SIDE)), 1, -8)


def _water(draw: ImageDraw, rng: np.random.Generator) -> None:
    horizon = int(SIDE * rng.uniform(0.16, 0.34))  # high, so that a bird in the centre is on the water
    haze = _mix((214, 232, 244), (255, 204, 160), rng.random() ** 3)
    deep = _mix((22, 78, 156), (24, 128, 146), rng.random()) * rng.uniform(0.7, 1.15)
    far = _mix(deep * 1.35, haze, 0.35)
    _gradient(draw, 0, horizon, _mix((96, 160, 228), (176, 188, 208), rng.random()), haze)

    # Clouds, then far mountains and a wooded shore.
    for x, y, r in rng.uniform((0, 0, 10), (SIDE, 0.6 * horizon, 20), (rng.integers(4), 3)):
        puffs = np.array([-1.3, 0, 1.4]) * r
        _ovals(draw, x + puffs + 1j * (y + abs(puffs) / 4), 1.5 * r, r - abs(puffs) / 3, _mix(haze, 255, 0.7))
    x = np.linspace(0, SIDE, 90)
    for height, colour, rough in ((0.55, _mix(haze, (70, 96, 140), 0.6), 1), (0.2, _mix(haze, (36, 78, 52), 0.9), 4)):
        ridge = np.sin(np.outer(x, rng.uniform(0.004, 0.03, 3)) + rng.uniform(0, 7, 3)).mean(axis=1)
        y = horizon * (1 - height * (ridge + rng.uniform(-0.2, 0.8))) + rough * rng.normal(size=len(x))
        _polygons(draw, np.array([[SIDE * 1j, *(x + 1j * y), SIDE + SIDE * 1j]]), colour)
    _gradient(draw, horizon, SIDE, far, deep)

    # Waves are crescents that shrink towards the horizon.
    count = rng.integers(220, 340)
    swell = rng.uniform(0.6, 1.4)
    near = rng.random(count) ** 1.4
    light = rng.uniform(-0.5, 0.6, (count, 1))
    colours = _mix(_mix(far, deep, near), np.where(light > 0, (240, 250, 255), deep * 0.4), abs(light[:, 0]))
    crest = np.array([-1, -0.4 - 0.05j, -0.16j, 0.4 - 0.05j, 1, 0.4 + 0.06j, 0.02j, -0.4 + 0.06j])
    centres = rng.uniform(0, SIDE, count) + 1j * (horizon + 3 + near * (SIDE - horizon))
    sizes = (12 + 36 * near) * rng.uniform(0.5, 1.3, count)
    _polygons(draw, centres[:, None] + np.outer(sizes, crest.real + 1j * swell * crest.imag), colours)


def _forest(draw: ImageDraw, rng: np.random.Generator) -> None:
    ground = int(SIDE * rng.uniform(0.66, 0.84))
    green = _mix((44, 112, 58), (104, 132, 40), rng.random()) * rng.uniform(0.75, 1.15)
    mist = _mix(green, (214, 228, 170), rng.uniform(0.25, 0.7))
    bark = _mix((84, 54, 34), (70, 62, 54), rng.random())
    _gradient(draw, 0, ground, green, mist)
    _gradient(draw, ground, SIDE, _mix(green, mist, 0.4), _mix(green, bark, rng.random()) * 0.7)

    # Three rows of trees, each nearer and darker than the last.
    for near, count in ((0.25, rng.integers(9, 14)), (0.55, rng.integers(5, 8)), (1, rng.integers(2, 5))):
        foot = (np.arange(count) + rng.uniform(0.1, 0.9, count)) * SIDE / count + 1j * (ground + 60 * near**2)
        width = near * rng.uniform(11, 22, count)
        up = rng.normal(0, 18, count) - 1j * SIDE
        across = np.array([-1.6, -1, -0.7, 0.7, 1, 1.6])
        spine = foot[:, None] + np.outer(up, [0, 0.07, 1.1, 1.1, 0.07, 0])
        colours = _mix(mist, bark, near**0.6) * rng.uniform(0.85, 1.15, (count, 1))
        fork = foot + up * rng.uniform(0.4, 0.7, count)
        bough = rng.choice([-90, 90], count) - 130j
        _polygons(draw, np.column_stack([fork + 1j * width, fork - 1j * width, fork + bough]), colours)
        _polygons(draw, spine + np.outer(width, across), colours)
        _polygons(draw, spine + np.outer(width, 0.6 + 0.35 * across), colours * 0.8)

    # A canopy above and undergrowth below: dark clumps, and leaves over them.
    clumps = rng.uniform(0, SIDE, 22) + 1j * np.r_[rng.uniform(0, 90, 15), rng.uniform(SIDE - 40, SIDE, 7)]
    _ovals(draw, clumps, rng.uniform(35, 65, 22), rng.uniform(22, 40, 22), green * rng.uniform(0.5, 0.85, (22, 1)))
    n = 260
    centres = rng.choice(clumps, n) + rng.normal(0, 34, n) + 1j * rng.normal(0, 26, n)
    leaves = rng.uniform(8, 16, n) * np.exp(1j * rng.uniform(0, np.pi, n))
    colours = _mix(green, (196, 204, 70), rng.random(n) ** 2 * 0.8) * rng.uniform(0.7, 1.3, (n, 1))
    leaf = [-1, -0.4 + 0.45j, 0.3 + 0.4j, 1.1, 0.3 - 0.4j, -0.4 - 0.45j]
    _polygons(draw, centres[:, None] + np.outer(leaves, leaf), colours)


def _mix(a: ArrayLike, b: ArrayLike, share: ArrayLike) -> np.ndarray:
    """A colour between two, or one for each share."""
    return np.add(a, np.subtract(b, a) * np.asarray(share)[..., None])


def _inks(colours: np.ndarray, count: int) -> list[tuple[int, ...]]:
    """Give `count` colours as Pillow takes them. A single colour is repeated."""
    return list(map(tuple, np.resize(colours, (count, 3)).clip(0, 255).astype(int).tolist()))


def _gradient(draw: ImageDraw, top: int, bottom: int, first: np.ndarray, last: np.ndarray) -> None:
    edges = np.linspace(top, bottom, 21, dtype=int)
    for band, ink in enumerate(_inks(_mix(first, last, np.linspace(0, 1, 20)), 20)):
        draw.rectangle((0, edges[band], SIDE, edges[band + 1]), ink)


def _ovals(draw: ImageDraw, centres: np.ndarray, a: np.ndarray, b: np.ndarray, colours: np.ndarray) -> None:
    turns = np.arange(16) * np.pi / 8
    _polygons(draw, centres[:, None] + np.outer(a, np.cos(turns)) + 1j * np.outer(b, np.sin(turns)), colours)


def _polygons(draw: ImageDraw, outlines: np.ndarray, colours: np.ndarray) -> None:
    """Fill each row of points."""
    for outline, ink in zip(outlines.view(float).tolist(), _inks(colours, len(outlines)), strict=True):
        draw.polygon(outline, ink)
