"""Ways to make a background less available (Hermann et al. C.5). Images are floats, rows × 3 × size × size."""

import numpy as np
from scipy import fft

PUBLISHED_SIZE = 224
WAVELENGTHS = (2, 4, 8, 16, 32, 64, 128)  # pixels, at the published size


def remove_patches(images: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Black out `count` of the eight outer cells of a 3 × 3 grid."""
    thirds = np.arange(images.shape[-1]) * 3 // images.shape[-1]
    outer = rng.permuted(np.tile(np.arange(8), (len(images), 1)), axis=1) >= count
    kept = np.insert(outer, 4, True, axis=1)[:, 3 * thirds[:, None] + thirds]
    return images * kept[:, None]


def greyscale(images: np.ndarray) -> np.ndarray:
    """Put the luma, by the weights of ITU-R 601, in all three channels."""
    return np.repeat(np.einsum("nchw,c->nhw", images, np.array([0.299, 0.587, 0.114], np.float32))[:, None], 3, axis=1)


def low_pass(images: np.ndarray, cutoff: float) -> np.ndarray:
    """Keep the spatial frequencies of at most `cutoff` cycles an image."""
    size = images.shape[-1]
    cycles = np.hypot(np.round(fft.fftfreq(size) * size)[:, None], np.arange(size // 2 + 1))
    return images if cutoff >= cycles.max() else fft.irfft2(fft.rfft2(images) * (cycles <= cutoff), (size, size))


def uniform_noise(images: np.ndarray, amplitude: float, rng: np.random.Generator) -> np.ndarray:
    """Add noise from ±amplitude to every pixel and channel."""
    return images + amplitude * (2 * rng.random(images.shape, np.float32) - 1)


def perlin_noise(images: np.ndarray, amplitude: float, rng: np.random.Generator) -> np.ndarray:
    """Add grey gradient noise with a 1/f spectrum, and the variance of uniform noise of this amplitude."""
    size = images.shape[-1]
    lengths = [length * size / PUBLISHED_SIZE for length in WAVELENGTHS]
    noise = np.sum([length * _octave(len(images), size, length, rng) for length in lengths if length >= 2], axis=0)
    noise -= noise.mean(axis=(1, 2), keepdims=True)
    return images + (amplitude / np.sqrt(3) * noise / noise.std(axis=(1, 2), keepdims=True))[:, None]


def _octave(count: int, size: int, wavelength: float, rng: np.random.Generator) -> np.ndarray:
    """Draw unit gradients on a lattice, and blend them between its points."""
    position = (np.arange(size) + 0.5) / wavelength
    offset = position[:, None] - np.arange(int(position[-1]) + 2)  # pixel × lattice line
    t = np.clip(1 - np.abs(offset), 0, 1)
    fade = t**3 * (10 - 15 * t + 6 * t**2)
    angles = rng.uniform(0, 2 * np.pi, (count, offset.shape[1], offset.shape[1]))
    return (fade * offset) @ np.sin(angles) @ fade.T + fade @ np.cos(angles) @ (fade * offset).T
