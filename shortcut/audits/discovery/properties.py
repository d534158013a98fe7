"""What can be measured of an image file or a text with no network."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageOps
from scipy.ndimage import laplace

from shortcut.data import files
from shortcut.data.pictures import THREADS, Pictures, opened
from shortcut.progress import Progress

SIDE = 256  # pixels of the part in which fine detail is measured
SMALL = (64, 64)  # the copy in which tones and colours are
TONES = {"": np.s_[:], " in the shadows": np.s_[:40], " in the highlights": np.s_[-40:]}  # of its sorted pixels
HUES = ("red", "yellow", "green", "cyan", "blue", "magenta")
PLACES = {"top left": (0, 0), "top right": (1, 0), "centre": (0.5, 0.5), "bottom left": (0, 1), "bottom right": (1, 1)}
OUTLINED = (128, 128)  # the copy from which a patch of outlines is cut at each place
PATCH = np.array([48, 24])
MOST_COMPARED = 2000  # patches
CHARACTERS = {"capitals": "[A-Z]", "digits": r"\d", "punctuation": "[!-/:-@]", "spaces": r"\s"}


def of_texts(texts: pd.Series) -> pd.DataFrame:
    """Return a row of properties for each text."""
    length = texts.str.len()
    table = pd.DataFrame({"length in characters": length})
    table["ending"] = np.where(texts.str.contains(r"\w\s*$"), "a word", "punctuation")
    for name, pattern in CHARACTERS.items():
        table[f"share of {name}"] = texts.str.count(pattern) / length.clip(1)
    return table


def of_pictures(pictures: Pictures) -> pd.DataFrame:
    """Return a row of properties for each picture. Those of a file that cannot be read are missing."""
    rows = []
    count = len(pictures.names)
    with closing(Progress(count, f"Measuring {count:,} images")) as progress, ThreadPoolExecutor(THREADS) as pool:
        for row in pool.map(partial(_of_picture, pictures), pictures.names):
            rows.append(row)
            progress.advance(1)
    table = pd.DataFrame(rows)
    for place in table.filter(PLACES):
        table[f"repeated pattern at the {place}"] = _repetition(table.pop(place).dropna())
    return table


def _repetition(patches: pd.Series) -> pd.Series:
    """Return each patch's likeness to the fourth most like it. Scenes share no outlines, but stamps and frames do."""
    from sklearn.metrics.pairwise import cosine_similarity

    parts = 1 + len(patches) // MOST_COMPARED
    sample = np.stack(patches[::parts])
    usual = sample.mean(axis=0, dtype=np.float32)
    likeness = [
        np.sort(cosine_similarity(np.array([*part]) - usual, sample - usual))[:, -4:].min(axis=1)
        for part in np.array_split(patches.to_numpy(), parts)
    ]
    return pd.Series(np.hstack(likeness), patches.index).round(3)  # so that copies of a picture get the same figure


def _of_picture(pictures: Pictures, name: str) -> dict[str, Any]:
    measures: dict[str, Any] = {}
    with suppress(ValueError), opened(pictures.folder, name) as image:  # a loader's pictures have no files
        size = len(files.read_bytes(pictures.folder, name))
        width, height = image.size
        measures = {
            "file size in kB": size / 1000,
            "bytes per pixel": size / (width * height),
            "longer side": max(width, height),
            "size in pixels": f"{width}×{height}",
            "width over height": width / height,
            "format": image.format,
            "colour mode": image.mode,
            "JPEG coarseness": np.mean(getattr(image, "quantization", {}).get(0, 0)),
        }
    with suppress(ValueError):
        picture = pictures.open(name, SIDE)
        measures |= _colours(picture.resize(SMALL, Image.Resampling.NEAREST))
        measures |= _detail(picture.convert("L"))
    return measures


def _colours(image: Image.Image) -> dict[str, Any]:
    pixels = np.asarray(image).transpose(2, 0, 1) / 255
    grey = pixels.mean(axis=0)
    colour = np.ptp(pixels, axis=0)
    measures = {
        "contrast": grey.std(),
        "colourfulness": colour.mean(),
        "brightness of the rim": np.mean([grey[0], grey[-1], grey[:, 0], grey[:, -1]]),
    }
    levels = np.sort(pixels.reshape(3, -1))
    for part, tones in TONES.items():
        channels = levels[:, tones].mean(axis=1)
        measures[f"brightness{part}"] = channels.mean()
        for name, tint in zip(HUES[::2], channels - channels.mean(), strict=True):
            measures[f"{name} tint{part}"] = round(tint, 9) + 0.0  # so that every grey has the same, and not −0
    hues = np.round(np.asarray(image.convert("HSV"))[..., 0] / 255 * 6) % 6
    for hue, name in enumerate(HUES):
        measures[f"most vivid {name}"] = np.sort(colour * (hues == hue), axis=None)[-60]
    return measures


def _detail(image: Image.Image) -> dict[str, Any]:
    """Cut a patch of outlines at each place, and measure fine detail in the middle, at full size."""
    small = np.asarray(ImageOps.contain(image, OUTLINED), np.float32)
    outlines = Image.fromarray(laplace(small).clip(-25, 25))  # so that a faint outline counts as a strong one does
    measures: dict[str, Any] = {}
    for place, position in PLACES.items():
        corner = (outlines.size - PATCH) * position // 1
        measures[place] = np.asarray(outlines.crop((*corner, *corner + PATCH)), np.int8).ravel()
    if min(image.size) > 8:
        left, top = (max(side - SIDE, 0) // 16 * 8 for side in image.size)  # on the grid of a JPEG's blocks
        middle = np.asarray(image, np.float32)[top : top + SIDE, left : left + SIDE]
        steps = np.abs(np.diff(middle)) + 0.1
        fine = np.abs(np.diff(middle, 2)) + 0.1
        measures["sharpness"] = np.mean(fine**2) / np.mean(steps**2)
        measures["hardest edge"] = fine.max()
        measures["grain in the calmest part"] = np.asarray(Image.fromarray(fine).reduce(8)).min()
        measures["JPEG blockiness"] = steps[:, 7::8].mean() / steps[:, 3::8].mean()
    return measures
