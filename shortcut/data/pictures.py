"""Image files as their owner sees them: upright, in 8-bit colour, with nothing transparent."""

import io
import math
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from PIL import ExifTags, Image, ImageOps

from shortcut.data import files

# Pillow would also hand PostScript to Ghostscript, which is no program to run on a stranger's file.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM")
MEASURED = 500  # pictures of each depth, at most, from which a set's range of values is taken
LEAST_TO_COMPARE = 20  # pictures of each depth
TOLERANCE = 20  # grey levels by which the two depths' ranges may differ by chance
FAINT = 32  # grey levels of contrast
THREADS = min(4, joblib.cpu_count())  # that decode files; more than there are cores only wait for one another


class Pictures:
    """Some image files in one folder, all read by one rule, so that their brightness can be compared.

    Pictures of 16 or 32 bits share one scale, from zero to the power of two above the set's brightest values. Signed
    values, and those in a narrow band, are stretched to fill the range. If the set also has 8-bit pictures, with 20 of
    each depth, and their ranges then differ, the deep ones are given the others' range.

    Args:
        folder: where the files are. No name may lead out of it, but links in it are followed.
        names: the files, by their paths from the folder or by full paths within it.
    """

    def __init__(self, folder: Path, names: Iterable[str]) -> None:
        self.folder = folder
        self.names = list(names)

    def open(self, name: str, least: int = 0) -> Image.Image:
        """Decode one file into an RGB picture. Whatever is wrong with the file is a ValueError that names it.

        With `least`, a large JPEG is decoded at a reduced size, of at least so many pixels a side.
        """
        with opened(self.folder, name) as stored:
            stored.draft(None, (least, least) if least else None)
            if _is_deep(stored):
                return Image.fromarray(_in_8_bits(self._values(name), *self._window)).convert("RGB")
            image = ImageOps.exif_transpose(stored)
            return _opaque(image) if image.has_transparency_data else image.convert("RGB")

    def identity(self, name: str, least: int = 0) -> bytes:
        """Give all that decides how a file looks, without decoding it. That is nothing if it cannot be opened."""
        with suppress(ValueError), opened(self.folder, name) as image:
            window = str(self._window) if _is_deep(image) else ""
            ground = "opaque" if image.has_transparency_data else ""
            reduced = least if image.format in ("JPEG", "MPO") and min(image.size) >= 2 * least > 0 else ""
            return files.read_bytes(self.folder, name) + f"{window}{ground}{reduced}".encode()
        return b""

    def _values(self, name: str) -> np.ndarray:
        """Decode a picture of more than 8 bits, with all of them."""
        with opened(self.folder, name) as image, opened(self.folder, name) as again:
            values = np.asarray(ImageOps.exif_transpose(image), np.float32)
            if image.mode != "RGB":
                return values
            # Of a colour, Pillow keeps only the high byte. Told the opposite byte order, it keeps the low one.
            opposite = "RGB;16L" if "16B" in str(again.tile) else "RGB;16B"
            again.tile = [
                tile._replace(args=opposite if image.format == "PNG" else (opposite, *tile.args[1:]))
                for tile in again.tile
            ]
            return 256 * values + np.asarray(ImageOps.exif_transpose(again))

    @cached_property
    def _window(self) -> tuple[float, float]:
        """The values that are black and white in every picture of more than 8 bits."""
        deep: list[str] = []
        plain: list[str] = []
        for name in sorted(set(self.names)):
            with suppress(ValueError), opened(self.folder, name) as image:
                (deep if _is_deep(image) else plain).append(name)

        # A scanner of 12 bits writes files of 16, so white is the next power of two.
        low, high = _span(self._values, deep)
        window = 0.0, 2.0 ** math.ceil(math.log2(high)) if high > 0 else 1
        if low < 0 or 0 < high - low < window[1] / 4:  # signed values, or a narrow band far from zero
            window = low, high

        # Exports to 8 bits are often stretched. The deep pictures then follow them, or depth would show as contrast.
        if min(len(deep), len(plain)) >= LEAST_TO_COMPARE:
            dark, bright = _span(self.open, plain)
            if bright > dark and not np.allclose(_in_8_bits([low, high], *window), [dark, bright], atol=TOLERANCE):
                step = (high - low) / (bright - dark)
                window = low - dark * step, low + (256 - dark) * step
        return window


@contextmanager
def opened(folder: Path, name: str) -> Iterator[Any]:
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


def is_plain(image: Any) -> bool:
    """Whether a file's stored pixels are the picture itself: of 8 bits, opaque and upright."""
    if _is_deep(image) or ("exif" in image.info and image.getexif().get(ExifTags.Base.Orientation, 1) != 1):
        return False
    return not image.has_transparency_data or image.convert("RGBA").getchannel("A").getextrema()[0] == 255


def unreadable(read: Callable[[Any], object], items: Iterable[Any]) -> list[str]:
    """Try to read each item, and give the message of every ValueError."""

    def problem(item: Any) -> str:
        try:
            read(item)
        except ValueError as error:
            return str(error)
        return ""

    # The outer guard restores the filters, which the threads' own guards may leave in any state.
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(THREADS) as pool:
        return list(filter(None, pool.map(problem, items)))


def _is_deep(image: Any) -> bool:
    return image.mode[0] in "IF" or "RGB;16" in str(image.tile)


def _span(read: Callable[[str], Any], names: list[str]) -> list[float]:
    """Estimate the darkest and brightest values of some pictures. A stray pixel or an odd picture may pass them."""
    extremes: Any = []
    for name in names[:: len(names) // MEASURED + 1]:
        with suppress(ValueError, IndexError):  # broken, or with no finite value
            values = np.ma.masked_invalid(read(name)).compressed()
            extremes.append(np.percentile(values, [0.02, 99.98], method="nearest"))
    # The first percentile of the darkest values, and the last of the brightest.
    return np.percentile(extremes or [[0, 0]], [1, 99], axis=0, method="nearest").diagonal().tolist()


def _in_8_bits(values: Any, black: float, white: float) -> np.ndarray:
    levels = np.interp(values, [black, white], [0, 256])
    return np.nan_to_num(levels).clip(0, 255).astype(np.uint8)


def _opaque(image: Image.Image) -> Image.Image:
    """The picture on white, or on black if it is white ink, which would not show on white."""
    on_white, on_black = (
        Image.alpha_composite(Image.new("RGBA", image.size, ground), image.convert("RGBA")).convert("RGB")
        for ground in ("white", "black")
    )
    contrast_on_white, contrast_on_black = np.ptp(np.array([on_white, on_black]), axis=(1, 2, 3))
    return on_black if contrast_on_white < min(FAINT, contrast_on_black) else on_white
