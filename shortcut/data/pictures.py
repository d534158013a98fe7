"""Image files as their owner sees them: upright, in 8-bit colour, with nothing transparent."""

import hashlib
import io
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageOps

from shortcut.data import files

# Pillow would also hand PostScript to Ghostscript, which is no program to run on a stranger's file.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM")
MEASURED = 500  # pictures of each depth, at most, from which a set's range of values is taken
LEAST_TO_COMPARE = 20  # pictures of each depth
TOLERANCE = 20  # grey levels by which the two depths' ranges may differ by chance
FAINT = 32  # grey levels of contrast


class Pictures:
    """Some image files in one folder, all read by one rule, so that their brightness can be compared.

    Args:
        folder: where the files are. No name may lead out of it.
        names: the files, by their paths from the folder or by full paths within it.
    """

    def __init__(self, folder: Path, names: Iterable[str]) -> None:
        self.folder = folder
        self.names = list(names)

    def open(self, name: str) -> Image.Image:
        """Decode one file into an RGB picture. Whatever is wrong with the file is a ValueError that names it."""
        with opened(self.folder, name) as stored:
            image = ImageOps.exif_transpose(stored)
        if _is_deep(image):
            image = Image.fromarray(_in_8_bits(np.asarray(image, np.float32), *self._window))
        return _opaque(image) if image.has_transparency_data else image.convert("RGB")

    def checksum(self, name: str) -> str:
        """Hash all that decides how a file looks, without decoding it. All unreadable files have one checksum."""
        content = b""
        with suppress(ValueError), opened(self.folder, name) as image:
            content = files.read_bytes(self.folder, name)
            if _is_deep(image):
                content += str(self._window).encode()
            if image.has_transparency_data:
                content += b"opaque"
        return checksum(content)

    @cached_property
    def _window(self) -> tuple[float, float]:
        """The values that are black and white in every picture of more than 8 bits."""
        deep = self._extremes(deep=True)
        low, high = _span(deep)
        # A scanner of 12 bits writes files of 16, so white is the next power of two.
        window = 0, 2 ** np.ceil(np.log2(high)) if high > 0 else 1
        if low < 0 or 0 < high - low < window[1] / 4:  # signed values, or a narrow band far from zero
            window = low, high

        # Exports to 8 bits are often stretched. The deep pictures then follow them, or depth would show as contrast.
        plain = self._extremes(deep=False)
        if min(len(deep), len(plain)) >= LEAST_TO_COMPARE:
            dark, bright = _span(plain)
            shown = _in_8_bits(np.array([low, high]), *window)
            if bright > dark and not np.allclose(shown, [dark, bright], atol=TOLERANCE):
                step = (high - low) / (bright - dark)
                window = low - dark * step, low + (256 - dark) * step
        return float(window[0]), float(window[1])

    def _extremes(self, deep: bool) -> list[np.ndarray]:
        """The darkest and brightest values, bar stray pixels, of an even sample of the pictures of one depth."""
        chosen = []
        for name in sorted(set(self.names)):
            with suppress(ValueError), opened(self.folder, name) as image:
                if _is_deep(image) == deep:
                    chosen.append(name)
        extremes = []
        for name in chosen[:: len(chosen) // MEASURED + 1]:
            with suppress(ValueError), opened(self.folder, name) as image:
                values = np.ma.masked_invalid(image if deep else image.convert("L")).compressed()
                extremes.append(np.sort(values)[[values.size // 2000, -1 - values.size // 2000]])
        return extremes


@contextmanager
def opened(folder: Path, name: str) -> Iterator[Image.Image]:
    """Open a file by its content, whatever its suffix. Any failure to decode it in the block is a ValueError."""
    content = io.BytesIO(files.read_bytes(folder, name))
    try:
        with warnings.catch_warnings(action="ignore"):  # of large sizes and odd metadata, which do no harm
            yield Image.open(content, formats=FORMATS)
    except Image.DecompressionBombError:
        raise ValueError(f"{name} is too large: it has too many pixels to decode safely") from None
    except Image.UnidentifiedImageError:
        raise ValueError(f"{name} is broken (it is none of {', '.join(FORMATS)})") from None
    except Exception as error:  # Pillow's decoders have no one base class for their failures
        raise ValueError(f"{name} is broken ({error})") from None


def is_plain(image: Image.Image) -> bool:
    """Whether a file's stored pixels are the picture itself: of 8 bits, opaque and upright."""
    turned = "exif" in image.info and image.getexif().get(ExifTags.Base.Orientation, 1) > 1
    transparent = image.has_transparency_data and np.min(image.convert("RGBA").getchannel("A")) < 255
    return not (turned or transparent or _is_deep(image))


def unreadable(read: Callable[[Any], object], items: Iterable[Any]) -> list[str]:
    """Try to read each item, and give the message of every ValueError."""

    def problem(item: Any) -> str:
        try:
            read(item)
        except ValueError as error:
            return str(error)
        return ""

    # The outer guard restores the filters, which the threads' own guards may leave in any state.
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(4) as pool:
        return list(filter(None, pool.map(problem, items)))


def checksum(content: bytes) -> str:
    """A short name for some content."""
    return hashlib.sha256(content).hexdigest()[:32]


def _is_deep(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def _span(extremes: list[np.ndarray]) -> np.ndarray:
    """The range of a set's values. One picture in a hundred may pass each end, so that an odd one dims no other."""
    lows, highs = np.array(extremes or [(0, 0)], float).T
    return np.array([np.quantile(lows, 0.01, method="nearest"), np.quantile(highs, 0.99, method="nearest")])


def _in_8_bits(values: np.ndarray, black: float, white: float) -> np.ndarray:
    levels = (values.clip(black, white) - black) * (256 / (white - black or 1))
    return np.nan_to_num(levels).clip(0, 255).astype(np.uint8)


def _opaque(image: Image.Image) -> Image.Image:
    """The picture on white, or on black if it is white ink, which would not show on white."""
    on_white, on_black = (
        Image.alpha_composite(Image.new("RGBA", image.size, ground), image.convert("RGBA")).convert("RGB")
        for ground in ("white", "black")
    )
    return on_black if np.ptp(on_white) < min(FAINT, np.ptp(on_black)) else on_white
