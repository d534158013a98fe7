import hashlib
import struct
import zlib

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image

import shortcut as sc
from shortcut.data.assets import images
from shortcut.data.pictures import Pictures


def scan(seed, darkest=56, brightest=218):
    return np.random.default_rng(seed).integers(darkest, brightest, (48, 64), np.uint8, endpoint=True)


def seen(folder, arrays):
    """Save arrays or images as a set of files, and give the green channel of each as it is read."""
    names = [f"{number}.png" for number in range(len(arrays))]
    for name, array in zip(names, arrays, strict=True):
        image = Image.fromarray(array) if isinstance(array, np.ndarray) else array
        image.save(folder / name, "TIFF" if image.mode in ("F", "I") else "PNG")
    pictures = Pictures(folder, names)
    return np.array([pictures.open(name) for name in names], int)[..., 1]


DEEP = {
    "16 bits": lambda pixels: pixels.astype(np.uint16) * 257,
    "12 bits in 16": lambda pixels: pixels.astype(np.uint16) * 16,
    "10 bits in 32": lambda pixels: pixels.astype(np.int32) * 4,
    "floats to 1": lambda pixels: pixels.astype(np.float32) / 255,
    "floats to 255": lambda pixels: pixels.astype(np.float32),
}


@pytest.mark.parametrize("form", DEEP)
def test_deep_pictures_look_as_their_twins_and_a_dim_one_stays_dim(tmp_path, form):
    twins = [scan(0), scan(1, 10, 50)]
    assert np.array_equal(seen(tmp_path, [DEEP[form](twin) for twin in twins]), twins)
    assert np.array_equal(seen(tmp_path, [DEEP[form](twins[0]), twins[1]]), twins)


def colour_png(values):
    """Pillow cannot write colours of 16 bits."""
    height, width, _ = values.shape
    lines = b"".join(b"\0" + line.astype(">u2").tobytes() for line in values)
    chunks = [b"IHDR" + struct.pack(">II5B", width, height, 16, 2, 0, 0, 0), b"IDAT" + zlib.compress(lines), b"IEND"]
    framed = [struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks]
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def colour_tiff(values, order, compressed):
    height, width, _ = values.shape
    strip = values.astype(f"{order}u2").tobytes()
    strip = zlib.compress(strip) if compressed else strip
    tags = {256: width, 257: height, 258: 16, 259: 8 if compressed else 1, 262: 2, 273: 110, 277: 3, 279: len(strip)}
    entries = b"".join(struct.pack(f"{order}HHIH2x", tag, 3, 1, value) for tag, value in tags.items())
    return {"<": b"II", ">": b"MM"}[order] + struct.pack(f"{order}HIH", 42, 8, len(tags)) + entries + bytes(4) + strip


@pytest.mark.parametrize("tiff", [None, ("<", False), (">", False), ("<", True), (">", True)])
def test_deep_colours_look_as_their_twin(tmp_path, tiff):
    twin = np.dstack([scan(0), scan(1), scan(2)])
    values = twin.astype(np.uint16) * 16
    (tmp_path / "a").write_bytes(colour_tiff(values, *tiff) if tiff else colour_png(values))
    assert np.array_equal(Pictures(tmp_path, ["a"]).open("a"), twin)


@pytest.mark.parametrize("offset", [-1000, 31_744])
def test_signed_values_and_a_narrow_band_fill_the_range(tmp_path, offset):
    twins = [scan(0, 0, 255), scan(1, 10, 50)]
    assert abs(seen(tmp_path, [twin.astype(np.int32) * 9 + offset for twin in twins]) - twins).max() <= 1


@pytest.mark.parametrize(("gain", "offset"), [(257, 0), (16, 0), (10, 900), (64, 0), (3, 20_000)])
def test_depth_does_not_show_in_a_folder_that_mixes_8_and_16_bits(tmp_path, gain, offset):
    twins = [scan(seed, 5, 100 + seed // 2) for seed in range(40)]
    mixed = [twin.astype(np.uint16) * gain + offset if number % 2 else twin for number, twin in enumerate(twins)]
    assert abs(seen(tmp_path, mixed) - twins).max() <= 1


def test_a_hot_or_undefined_pixel_dims_nothing(tmp_path):
    twin = scan(0)
    deep = twin.astype(np.float32) * 16
    deep[0, :3] = 65_535, np.nan, np.inf
    assert np.array_equal(seen(tmp_path, [deep])[0, 1:], twin[1:])


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
@pytest.mark.parametrize(("ink", "ground"), [(0, 255), (200, 255), (255, 0)])
def test_ink_shows_on_a_transparent_ground(tmp_path, mode, ink, ground):
    strokes = np.eye(16, dtype=np.uint8)
    if mode == "P":
        image = Image.fromarray(strokes)
        image.putpalette([ink] * 6)
        image.info["transparency"] = 0
    else:
        image = Image.new(mode[:-1], (16, 16), (ink,) * len(mode[:-1]))
        image.putalpha(Image.fromarray(strokes * 255))
    assert np.array_equal(seen(tmp_path, [image])[0], np.where(strokes, ink, ground))


@pytest.mark.parametrize("kind", ["WEBP", "TIFF", "BMP", "GIF", "PPM"])
def test_a_file_is_read_by_its_content(tmp_path, kind):
    Image.fromarray(scan(0)).save(tmp_path / "a.png", kind, lossless=True)
    assert np.array_equal(Pictures(tmp_path, []).open("a.png").getchannel("G"), scan(0))


def test_a_photograph_of_48_megapixels_is_read(tmp_path):
    Image.new("L", (8000, 6000), 90).save(tmp_path / "a.jpg")
    assert Pictures(tmp_path, []).open("a.jpg").getpixel((7999, 5999)) == (90, 90, 90)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_a_photograph_is_turned_upright(tmp_path, kind):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(scan(0))).save(tmp_path / "a", kind, exif=exif, lossless=True)
    upright = np.array(Pictures(tmp_path, []).open("a").getchannel("G"), int)
    assert abs(upright - scan(0)).mean() < 10  # JPEG's loss


def own_table(folder, image):
    table = pd.DataFrame({"file": [f"{n}.png" for n in range(4)], "y": [0, 0, 1, 1], "site": [0, 1, 0, 1]})
    table.to_csv(folder / "labels.csv")
    for name in table.file:
        image.save(folder / name)
    return sc.dataset(folder / "labels.csv", file="file", label="y", attribute="site")


def test_a_task_sees_a_users_picture_whole_and_a_published_one_cropped(tmp_path, waterbirds):
    pixels = np.zeros((60, 80), np.uint16)
    pixels[:, :8] = 4095
    assert images(own_table(tmp_path, Image.fromarray(pixels))).picture(0, 20)[:, :, 0].min() > 240
    Image.fromarray(pixels).save(waterbirds / "000.Bird/0.jpg", "PNG")
    assert not images(sc.dataset(waterbirds)).picture(0, 20).any()


@pytest.mark.parametrize(
    ("image", "as_stored"),
    [
        (Image.new("RGB", (8, 8)), True),
        (Image.new("RGBA", (8, 8), "red"), True),
        (Image.new("RGB", (8, 6)), False),
        (Image.new("LA", (8, 8)), False),
        (Image.new("I;16", (8, 8)), False),
    ],
)
def test_the_digest_is_that_of_the_bytes_only_where_a_task_sees_them_as_stored(tmp_path, image, as_stored):
    data = own_table(tmp_path, image)
    content = b"core,shortcut\n-1,-1\n-1,1\n1,-1\n1,1\n" + 4 * (tmp_path / "0.png").read_bytes()
    assert (data.digest == hashlib.sha256(content).hexdigest()[:24]) == as_stored
