"""Float32 matrix products through oneDNN, which on AMD's AVX-512 processors runs at twice MKL's rate.

On Intel's it is the slower of the two, and is not used.

PyTorch sends a float32 product to oneDNN only once it is *allowed* to use bfloat16. oneDNN takes up that
offer only on processors with AMX, and stays in float32 elsewhere. So the route is used only where a trial
shows that no precision is lost. The choice never depends on timing: one machine gives one result.
"""

import operator
import platform
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import torch

LEAST_WIDTH = 64  # narrower products do not repay oneDNN's cost per call


def _through_onednn(product: Callable[..., Any], *arguments: Any, **options: Any) -> None:
    matmul: Any = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before = matmul.fp32_precision
    matmul.fp32_precision = "bf16"
    try:
        product(*arguments, **options)
    finally:
        matmul.fp32_precision = before


@cache
def is_amd() -> bool:
    """Say whether AMD made this processor. Linux names the maker in a file, and Windows in `platform`."""
    file = Path("/proc/cpuinfo")
    return "AuthenticAMD" in (file.read_text() if file.is_file() else platform.processor())


@cache
def keeps_float32() -> bool:
    """Say whether this processor has AVX-512, and the route is as exact as float32 on it."""
    if not torch.backends.mkldnn.is_available() or torch.backends.cpu.get_cpu_capability() != "AVX512":
        return False
    a, b, total = torch.randn(3, 4, 128, 128, generator=torch.Generator().manual_seed(0))
    exact = total.double() - 0.3 * a.double() @ b.double()
    _through_onednn(total.baddbmm_, a, b, alpha=-0.3)
    return bool((total - exact).abs().max() < 1e-4)  # bfloat16 would be off by 0.03


def route_for(weight: torch.Tensor) -> Callable[..., Any]:
    """Return what to call a product with `weight` through: oneDNN, if that is both faster and exact."""
    worthwhile = weight.is_cpu and min(weight.shape[1:]) >= LEAST_WIDTH and is_amd()
    return _through_onednn if worthwhile and keeps_float32() else operator.call
