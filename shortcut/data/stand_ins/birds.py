"""A stand-in for CUB: swimming birds (+1) and perching birds (−1), each drawn from its row's number.

A point is a complex number x + iy with y up, so a product turns and scales it.
A pixel can depend on the order of the random draws, and even on that of the arithmetic.
"""

from functools import cache

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from shortcut.data.source import Source

SPECIES = 8  # of each class
PER_SPECIES = 75
SIDE = 224  # of a bird, the longer, in pixels
WHITE = (250, 248, 242)
CREAM = (244, 222, 178)
YELLOW = (252, 212, 60)
ORANGE = (246, 142, 44)
RED = (218, 56, 44)
PINK = (246, 168, 170)
CHESTNUT = (172, 96, 52)
SLATE = (92, 84, 96)
BILL = (255, 168, 20)
INK = (38, 28, 26)
# Body, head and wing. Both classes wear each, so that shape tells them apart; none is a scene's blue or green.
PLUMAGES = [
    (YELLOW, YELLOW, CHESTNUT),
    (RED, RED, SLATE),
    (CREAM, CHESTNUT, CHESTNUT),
    (WHITE, SLATE, SLATE),
    (ORANGE, CREAM, CHESTNUT),
    (CREAM, RED, ORANGE),
    (PINK, WHITE, RED),
    (WHITE, WHITE, CREAM),
]

Parts = list[tuple[str, np.ndarray]]  # each part's name and outline, from back to front


class Birds(Source):
    """A species has a build and a plumage. Each bird has its own pose, proportions and tint."""

    _species = np.repeat(range(2 * SPECIES), PER_SPECIES)
    rows = pd.DataFrame({"core": np.where(_species < SPECIES, -1, 1), "species": _species})

    def open(self, row: int) -> Image.Image:
        rng = np.random.default_rng([1, row])
        swims, species = divmod(row // PER_SPECIES, SPECIES)
        build = (species + rng.random()) / SPECIES
        names, outlines = zip(*(_swimmer if swims else _percher)(build, rng), strict=True)

        points = np.concatenate(outlines) * _turn(rng, -0.17, 0.17)
        xy = np.column_stack([points.real * rng.choice([-1, 1]) * rng.uniform(0.9, 1.1), -points.imag])
        xy = (xy - xy.min(axis=0)) * SIDE / np.ptp(xy, axis=0).max() + 4
        ends = np.cumsum(list(map(len, outlines)))
        polygons = [part.ravel().tolist() for part in np.split(xy, ends[:-1])]

        # The parts' shares of a bird differ a little by class, so their shades vary, to blur that cue.
        shades = PLUMAGES[species] * rng.uniform((0.88, 0.8, 0.7), (1.08, 1.2, 1.3))[:, None]
        body, head, wing = np.clip(shades + rng.normal(0, 7, 3), 0, 255)
        colours = {"body": body, "head": head, "wing": wing, "feather": wing * 0.8, "breast": body * 0.7 + 76}
        colours |= {"bill": BILL, "eye": INK}

        # Pillow does not smooth edges, so each pixel is wholly bird or wholly not.
        image = Image.new("RGBA", (SIDE + 9, SIDE + 9))
        draw = ImageDraw.Draw(image)
        for polygon in polygons:  # a dark rim parts a pale bird from a pale sky
            draw.line(polygon + polygon[:4], INK, 5)
        for name, polygon in zip(names, polygons, strict=True):
            draw.polygon(polygon, tuple(map(int, colours[name])), INK if name in ("wing", "feather", "bill") else None)
        return image.crop(image.getbbox())


def _swimmer(build: float, rng: np.random.Generator) -> Parts:
    """From a duck, at a build of 0, to a swan, at 1."""
    tail = -1.15 + 1j * rng.uniform(0.35, 0.7)
    head = 0.68 + rng.uniform(-0.12, 0.2) + 1j * (0.76 + 0.62 * build**2)
    size = 0.32 - 0.12 * build
    gaze = size * _turn(rng, -0.45, 0.1)
    bend = 0.2 * build
    spine = np.array([0.55 - 0.1j, 0.66 + bend + 0.28j, head - 0.06 - bend - (0.2 + bend) * 1j, head - 0.08 + 0.12j])
    half = 0.65 * size * np.array([1.7, 1, 0.85, 1])
    back = tail, tail, -0.65 + 0.32j, -0.1 + 0.62j, 0.45 + 0.32j, 0.85 + 0.36j
    return [
        ("head", _curve(*(spine - half), *(spine + half)[::-1])),
        ("body", _curve(*back, 1.06 - 0.05j, 0.8 - 0.38j, -0.1 - 0.4j, -0.85 - 0.34j)),
        ("breast", _oval(0.66 - 0.02j, 0.28, 0.22)),
        *_wing(0.45 + 0.04j, rng.uniform(1.25, 1.7) * _turn(rng, 0.02, 0.4).conjugate()),
        ("bill", head + gaze * _curve(0.5 + 0.4j, 1.4 - 0.05j, 2.25 + 0.05j, 2.2 - 0.55j, 1.2 - 0.6j, 0.5 - 0.6j)),
        ("head", head + gaze * _oval(0, 1.08, 0.92)),
        ("eye", head + gaze * _oval(0.38 + 0.22j, 0.19, 0.19)),
    ]


def _percher(build: float, rng: np.random.Generator) -> Parts:
    """From a plump finch, at a build of 0, to a slim wagtail, at 1."""
    upright = _turn(rng, 0.45, 0.95)
    plump = 0.56 - 0.12 * build
    head = (0.72 + 0.1j) * upright
    gaze = rng.uniform(0.33, 0.38) * _turn(rng, -0.25, 0.35)
    tail = (0.85 + 0.4 * build) * upright * _turn(rng, 0, 0.7).conjugate()
    tail *= np.array([0.13j, -1 + 0.14j, -0.92, -1 - 0.12j, -0.13j])
    foot = np.array([-0.01 + 0.06j, -0.16, -0.15 - 0.02j, 0.22 - 0.02j, 0.04 + 0.06j]) - 0.92j
    leg = np.array([0, -0.05 - 0.55j, *foot, -0.55j, 0.06])
    crest = [("head", head + gaze * np.array([0.6 + 0.7j, -0.9 + 1.55j, -0.9 + 0.2j]))] if 0.125 <= build < 0.25 else []
    body = [-1.05, -0.3, 0.7, 0.85, 0.25, -0.45] + 1j * plump * np.array([0.1, 0.85, 1.05, -0.6, -1.3, -0.9])
    return [
        *(("bill", (leg + step) * rng.uniform(0.97, 1.03)) for step in (-0.16, rng.uniform(0.08, 0.22))),
        (rng.choice(["body", "wing"]), tail - 0.55 * upright),
        ("body", upright * _curve(*body)),
        ("breast", upright * _oval(0.15 - 0.45j * plump, 0.45, 0.5 * plump)),
        *_wing((0.42 + 0.12j) * upright, rng.uniform(0.95, 1.3) * upright * _turn(rng, -0.1, 0.3).conjugate()),
        ("bill", head + gaze * np.array([0.8 + 0.28j, 1.6 + 0.2 * build, 0.8 - 0.28j])),
        *crest,
        ("head", head + gaze * _oval(0, 1.02, 0.98)),
        ("eye", head + gaze * _oval(0.42 + 0.2j, 0.16, 0.16)),
    ]


def _turn(rng: np.random.Generator, least: float, most: float) -> complex:
    """Draw a rotation by an angle between two, in radians."""
    return np.exp(1j * rng.uniform(least, most))


def _wing(shoulder: complex, span: complex) -> Parts:
    blade = _curve(0.05 + 0.16j, -0.4 + 0.2j, -1, -1, -0.45 - 0.22j, 0.05 - 0.18j)
    feathers = [("feather", blade * scale * np.exp(1j * turn) - 0.2) for scale, turn in ((0.62, 0.2), (0.8, 0.03))]
    return [(name, shoulder + span * outline) for name, outline in [*feathers, ("wing", blade * 0.78)]]


def _oval(centre: complex, a: float, b: float) -> np.ndarray:
    circle = np.exp(2j * np.pi * np.arange(20) / 20)
    return centre + a * circle.real + 1j * b * circle.imag


def _curve(*corners: complex) -> np.ndarray:
    """A polygon with its corners rounded off, except any that is given twice."""
    return _rounding(len(corners)) @ np.array(corners)


@cache
def _rounding(corners: int) -> np.ndarray:
    weights = np.eye(corners)
    for _ in range(2):  # Chaikin's corner cutting
        after = np.roll(weights, -1, axis=0)
        weights = np.stack([3 * weights + after, weights + 3 * after], axis=1).reshape(-1, corners) / 4
    return weights
