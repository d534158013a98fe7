"""A stand-in for backgrounds that needs no download: water (+1) and forest (-1), drawn from a row's number."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from PIL import Image, ImageDraw

PER_CLASS = 600
SIDE = 448  # drawn at twice the size, then halved to smooth the edges


class Scenes:
    """Lakes and seas against woods, in many lights."""

    rows = pd.DataFrame({"core": np.repeat([-1, 1], PER_CLASS)})

    def open(self, row: int) -> Image.Image:
        """One scene."""
        from PIL import Image, ImageChops, ImageDraw

        rng, image = np.random.default_rng([2, row]), Image.new("RGB", (SIDE, SIDE))
        (_water if row >= PER_CLASS else _forest)(ImageDraw.Draw(image), rng)
        left, top = rng.integers(SIDE // 2, size=2).tolist()
        return ImageChops.add(image.reduce(2), _grain().crop((left, top, left + SIDE // 2, top + SIDE // 2)), 1, -8)


def _water(draw: ImageDraw.ImageDraw, rng: np.random.Generator) -> None:
    horizon = int(SIDE * rng.uniform(0.16, 0.34))  # high, so that a bird in the centre is on the water
    haze = _mix((214, 232, 244), (255, 204, 160), rng.random() ** 3)
    deep = _mix((22, 78, 156), (24, 128, 146), rng.random()) * rng.uniform(0.7, 1.15)
    far = _mix(deep * 1.35, haze, 0.35)
    _gradient(draw, 0, horizon, _mix((96, 160, 228), (176, 188, 208), rng.random()), haze)
    for x, y, r in rng.uniform((0, 0, 10), (SIDE, 0.6 * horizon, 20), (rng.integers(4), 3)):
        puffs = np.array([-1.3, 0, 1.4]) * r
        _ovals(
            draw, x + puffs, y + abs(puffs) / 4, 1.5 * r, r - abs(puffs) / 3, _mix(haze, (255,) * 3, np.full(3, 0.7))
        )
    x = np.linspace(0, SIDE, 90)
    for height, colour, rough in ((0.55, _mix(haze, (70, 96, 140), 0.6), 1), (0.2, _mix(haze, (36, 78, 52), 0.9), 4)):
        ridge = np.sin(np.outer(x, rng.uniform(0.004, 0.03, 3)) + rng.uniform(0, 7, 3)).mean(axis=1)
        y = horizon * (1 - height * (ridge + rng.uniform(-0.2, 0.8))) + rough * rng.normal(size=len(x))
        draw.polygon([0, SIDE, *np.column_stack([x, y]).ravel().tolist(), SIDE, SIDE], _ink(colour))
    _gradient(draw, horizon, SIDE, far, deep)
    count, swell = rng.integers(220, 340), rng.uniform(0.6, 1.4)
    near, light = rng.random(count) ** 1.4, rng.uniform(-0.5, 0.6, (count, 1))
    colours = _mix(_mix(far, deep, near), np.where(light > 0, (240, 250, 255), deep * 0.4), abs(light[:, 0]))
    # Crescents that shrink towards the horizon.
    crest = np.array([-1, -0.4 - 0.05j, -0.16j, 0.4 - 0.05j, 1, 0.4 + 0.06j, 0.02j, -0.4 + 0.06j])
    centres = rng.uniform(0, SIDE, count) + 1j * (horizon + 3 + near * (SIDE - horizon))
    sizes = (12 + 36 * near) * rng.uniform(0.5, 1.3, count)
    _polygons(draw, centres[:, None] + np.outer(sizes, crest.real + 1j * swell * crest.imag), colours)


def _forest(draw: ImageDraw.ImageDraw, rng: np.random.Generator) -> None:
    ground = int(SIDE * rng.uniform(0.66, 0.84))
    green = _mix((44, 112, 58), (104, 132, 40), rng.random()) * rng.uniform(0.75, 1.15)
    mist = _mix(green, (214, 228, 170), rng.uniform(0.25, 0.7))
    bark = _mix((84, 54, 34), (70, 62, 54), rng.random())
    _gradient(draw, 0, ground, green, mist)
    _gradient(draw, ground, SIDE, _mix(green, mist, 0.4), _mix(green, bark, rng.random()) * 0.7)
    for near, count in ((0.25, rng.integers(9, 14)), (0.55, rng.integers(5, 8)), (1, rng.integers(2, 5))):
        foot = (np.arange(count) + rng.uniform(0.1, 0.9, count)) * SIDE / count + 1j * (ground + 60 * near**2)
        width, up = near * rng.uniform(11, 22, count), rng.normal(0, 18, count) - 1j * SIDE
        across, along = np.array([[-1.6, -1, -0.7, 0.7, 1, 1.6], [0, 0.07, 1.1, 1.1, 0.07, 0]])
        colours = _mix(mist, bark, np.full(count, near**0.6)) * rng.uniform(0.85, 1.15, (count, 1))
        fork, bough = foot + up * rng.uniform(0.4, 0.7, count), rng.choice([-90, 90], count) - 130j
        _polygons(draw, np.column_stack([fork + 1j * width, fork - 1j * width, fork + bough]), colours)
        _polygons(draw, foot[:, None] + np.outer(width, across) + np.outer(up, along), colours)
        _polygons(draw, foot[:, None] + np.outer(width, 0.6 + 0.35 * across) + np.outer(up, along), colours * 0.8)
    # A canopy above and undergrowth below: dark clumps, and leaves over them.
    x, y = rng.uniform(0, SIDE, 22), np.r_[rng.uniform(0, 90, 15), rng.uniform(SIDE - 40, SIDE, 7)]
    _ovals(draw, x, y, rng.uniform(35, 65, 22), rng.uniform(22, 40, 22), green * rng.uniform(0.5, 0.85, (22, 1)))
    n = 260
    centres = rng.choice(x + 1j * y, n) + rng.normal(0, 34, n) + 1j * rng.normal(0, 26, n)
    leaves = rng.uniform(8, 16, n) * np.exp(1j * rng.uniform(0, np.pi, n))
    colours = _mix(green, (196, 204, 70), rng.random(n) ** 2 * 0.8) * rng.uniform(0.7, 1.3, (n, 1))
    leaf = [-1, -0.4 + 0.45j, 0.3 + 0.4j, 1.1, 0.3 - 0.4j, -0.4 - 0.45j]
    _polygons(draw, centres[:, None] + np.outer(leaves, leaf), colours)


def _mix(a: ArrayLike, b: ArrayLike, share: ArrayLike) -> np.ndarray:
    """A colour between two, or one for each share."""
    return np.add(a, np.subtract(b, a) * np.asarray(share)[..., None])


def _ink(colour: np.ndarray) -> tuple[int, ...]:
    return tuple(np.clip(colour, 0, 255).astype(int).tolist())


def _gradient(draw: ImageDraw.ImageDraw, top: int, bottom: int, first: np.ndarray, last: np.ndarray) -> None:
    edges = np.linspace(top, bottom, 21).astype(int).tolist()
    for band, colour in enumerate(_mix(first, last, np.linspace(0, 1, 20)).clip(0, 255).astype(int).tolist()):
        draw.rectangle((0, edges[band], SIDE, edges[band + 1]), tuple(colour))


def _ovals(
    draw: ImageDraw.ImageDraw, x: np.ndarray, y: np.ndarray, a: ArrayLike, b: ArrayLike, colours: np.ndarray
) -> None:
    turns = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    rims = np.outer(np.asarray(a), np.cos(turns)), 1j * np.outer(np.asarray(b), np.sin(turns))
    _polygons(draw, (x + 1j * y)[:, None] + rims[0] + rims[1], colours)


def _polygons(draw: ImageDraw.ImageDraw, outlines: np.ndarray, colours: np.ndarray) -> None:
    """Fill each row of points, which are x + iy with y down."""
    for outline, colour in zip(outlines.view(float).tolist(), colours.clip(0, 255).astype(int).tolist(), strict=True):
        draw.polygon(outline, tuple(colour))


@cache
def _grain() -> Image.Image:
    """Fine texture, for a blur to remove. Each scene takes another part."""
    from PIL import Image

    return Image.fromarray(np.random.default_rng(0).integers(17, size=(SIDE, SIDE), dtype=np.uint8)).convert("RGB")
