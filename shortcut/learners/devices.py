"""Where training runs, and in what state."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from shortcut import checks

TF32_VARIABLE = "SHORTCUT_TF32"
_ONE_AT_A_TIME = threading.RLock()  # all threads of a process share torch's seed and settings


def named(device: str) -> str:
    """A device's name in lower case, whether or not this machine has one."""
    name = str(device).lower()
    if name.startswith("gpu"):
        raise ValueError(f"Unknown device {device!r}. A GPU is cuda, cuda:N or mps; auto takes CUDA if it is present.")
    return name if re.fullmatch(r"cuda:\d+", name) else checks.choice("device", name, ["auto", "cpu", "cuda", "mps"])


def every(device: str) -> list[str]:
    """The torch names of the devices meant. "cuda" is every GPU; "auto" is that, else the CPU.

    MPS has never been tried, so it must be asked for.
    """
    name = named(device)
    if name == "cpu":
        return [name]
    import torch

    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = [*gpus, "mps", "cpu"] if torch.backends.mps.is_available() else [*gpus, "cpu"]
    if gpus and name in ("auto", "cuda"):
        return gpus
    if name not in (*present, "auto"):
        raise ValueError(f"Device {device!r} is not available. This machine has: {', '.join(present)}.")
    return ["cpu" if name == "auto" else name]


def resolve(device: str) -> str:
    """The first of them."""
    return every(device)[0]


def check(device: str, remote: bool = False) -> None:
    """Refuse an absent device, without loading torch for a choice that always works or is another machine's."""
    if named(device) != "auto" and not remote:
        every(device)


def spare_bytes(device: str) -> float:
    """Half of a CUDA device's memory; a guess for any other accelerator, and for one on another machine."""
    import torch

    if device.startswith("cuda") and torch.cuda.is_available():
        return torch.cuda.get_device_properties(device).total_memory / 2
    return 2e9


def random_state() -> list[tuple[Any, Any]]:
    """That of every generator that `torch.manual_seed` would change."""
    import torch

    generators = [torch.default_generator]
    if torch.cuda.is_available():
        torch.cuda.init()
        generators += torch.cuda.default_generators
    if torch.backends.mps.is_available():
        generators.append(torch.mps._get_default_mps_generator())
    return [(generator, generator.get_state()) for generator in generators]


def set_random_state(states: list[tuple[Any, Any]]) -> None:
    """Go back to a `random_state`."""
    for generator, state in states:
        generator.set_state(state)


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  # its BLAS must be loaded to be found

    return ThreadpoolController()


@contextmanager
def isolated() -> Iterator[None]:
    """One thread and true float32, so that a result depends on its settings alone. The caller's state is kept."""
    import torch

    cudnn: Any = torch.backends.cudnn
    with _ONE_AT_A_TIME:
        threads, states = torch.get_num_threads(), random_state()
        precisions, deterministic = (cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision), cudnn.deterministic
        torch.set_num_threads(1)
        cudnn.allow_tf32, cudnn.deterministic = os.getenv(TF32_VARIABLE) == "1", True
        try:
            with _thread_pools().limit(limits=1), torch.enable_grad():
                yield
        finally:
            torch.set_num_threads(threads)
            set_random_state(states)
            cudnn.allow_tf32, cudnn.deterministic = precisions[0] == "tf32", deterministic
            cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision = precisions
