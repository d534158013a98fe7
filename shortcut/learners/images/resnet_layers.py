"""The modules and the augmentation behind the image learners."""

from typing import Any

import torch
from torch import Tensor, nn

LEAST_CHANNELS_LAST = 16
CROP = 200 / 224
STATISTICS = {  # the mean and standard deviation, of all channels or of each, for pixels from 0 to 1
    "unit": (0, 1),
    "symmetric": (0.5, 0.5),
    "imagenet": ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
}


def layout(channels: int, device: torch.device) -> torch.memory_format:
    """Choose channels last, where convolutions run fastest, unless that is unsafe for a network with so few.

    In that layout, oneDNN's backward pass through a 1 × 1 convolution of stride 2 writes past its workspace when
    there are fewer channels than a vector register holds. On MPS, batch normalisation's backward pass is wrong in it.
    """
    safe = channels >= LEAST_CHANNELS_LAST and device.type != "mps"
    return torch.channels_last if safe else torch.contiguous_format


class Normalise(nn.Module):
    """Standardise an image, in the `layout` for a network whose narrowest layer has `channels`.

    Convolutions keep their input's layout, so long as their own weights are left contiguous.
    """

    def __init__(self, mean: Any, spread: Any, channels: int = 0) -> None:
        super().__init__()
        self.channels = channels
        self.mean = nn.Buffer(torch.tensor(mean, dtype=torch.float32).reshape(-1, 1, 1))
        self.spread = nn.Buffer(torch.tensor(spread, dtype=torch.float32).reshape(-1, 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        if x.ndim != 4 or x.shape[1] != 3:
            raise ValueError(f"This learner needs images of shape (3, height, width), not {tuple(x.shape[1:])}")
        return ((x - self.mean) / self.spread).contiguous(memory_format=layout(self.channels, x.device))


def _convolution(inputs: int, outputs: int, size: int, stride: int) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    nn.init.kaiming_normal_(layer.weight, mode="fan_out", nonlinearity="relu")
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class Block(nn.Module):
    """Two 3 × 3 convolutions, added to their input."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.path = nn.Sequential(
            _convolution(inputs, outputs, 3, stride),
            nn.ReLU(inplace=True),
            _convolution(outputs, outputs, 3, 1),
        )
        self.skip = nn.Identity() if stride == 1 else _convolution(inputs, outputs, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.path(x) + self.skip(x))


def resnet18(base_width: int, statistics: str) -> nn.Module:
    """Build He et al.'s ResNet-18 with one output, for images from 0 to 1. The standard base width is 64."""
    widths = [base_width * factor for factor in (1, 1, 1, 2, 2, 4, 4, 8, 8)]
    stem = [_convolution(3, base_width, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(widths[-1], 1)]
    return nn.Sequential(Normalise(*STATISTICS[statistics], base_width), *stem, *map(Block, widths, widths[1:]), *head)


def crop_and_flip(x: Tensor) -> Tensor:
    """Take a random crop of 200/224 of each side, resize it to the whole image, and mirror it half the time."""
    draws = torch.rand(len(x), 3, device="cpu").to(x)  # so that a seed gives the same crops on every device
    transform = x.new_zeros(len(x), 2, 3)
    transform[:, 0, 0] = torch.where(draws[:, 2] < 0.5, -CROP, CROP)
    transform[:, 1, 1] = CROP
    transform[:, :, 2] = (2 * draws[:, :2] - 1) * (1 - CROP)
    grid = nn.functional.affine_grid(transform, list(x.shape), align_corners=False)
    return nn.functional.grid_sample(x, grid, padding_mode="reflection", align_corners=False)
