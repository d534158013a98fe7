"""Where training runs, and in what state. Importing this does not load torch."""

import os
import random
import re
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from shortcut import checks

TF32_VARIABLE = "SHORTCUT_TF32"
_ONE_AT_A_TIME = threading.RLock()  # all threads of a process share torch's seed and settings
_CURRENT = ContextVar("device", default="auto")


def named(device: str) -> str:
    """Return a device's name in lower case, whether or not this machine has one."""
    name = str(device).lower()
    if re.fullmatch(r"cuda:\d+", name):
        return name
    return checks.choice("device", name, ["auto", "cpu", "cuda", "mps"], "A GPU is cuda, cuda:N or mps.")


def every(device: str) -> list[str]:
    """Return the torch names of the devices meant. "cuda" is every GPU, and "auto" is that or else the CPU.

    MPS has never been tried, so it must be asked for.
    """
    name = named(device)
    if name == "cpu":
        return [name]
    import torch

    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if gpus and name != "mps" and not torch.cuda.is_available():
        problem = "PyTorch finds a GPU but cannot start CUDA, as when the driver is too old"
        if name != "auto":
            raise ValueError(f"{problem}. Update the driver, or use the device cpu.")
        warnings.warn(f"{problem}, so the CPU is used.", stacklevel=1)
        return ["cpu"]
    if name == "auto" or (name == "cuda" and gpus):
        return gpus or ["cpu"]
    present = [*gpus, "mps", "cpu"] if torch.backends.mps.is_available() else [*gpus, "cpu"]
    if name not in present:
        raise ValueError(f"Device {device!r} is not available. This machine has: {', '.join(present)}.")
    return [name]


def resolve(device: str) -> str:
    """Return the first of the devices meant."""
    return every(device)[0]


@contextmanager
def using(device: str) -> Iterator[None]:
    """Tell the tasks that are sampled in here which device their run uses."""
    token = _CURRENT.set(device)
    try:
        yield
    finally:
        _CURRENT.reset(token)


def current() -> str:
    """Return the device that `using` named, or "auto"."""
    return _CURRENT.get()


def _generators() -> list[Any]:
    import torch

    generators = [torch.default_generator]
    if torch.cuda.is_available():
        torch.cuda.init()
        generators += torch.cuda.default_generators
    if torch.backends.mps.is_available():
        generators.append(torch.mps._get_default_mps_generator())
    return generators


def seed_all(seed: int) -> None:
    """Seed the global generators of Python, NumPy and torch, since a user's code may draw from any of them."""
    random.seed(int(seed))
    np.random.seed(seed)  # noqa: NPY002
    for generator in _generators():
        generator.manual_seed(int(seed))


def saved_random_state() -> ExitStack:
    """Note the state of the global generators. Closing the result puts it back."""
    undo = ExitStack()
    undo.callback(random.setstate, random.getstate())
    undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
    for generator in _generators():
        undo.callback(generator.set_state, generator.get_state())
    return undo


def from_one_state(items: Iterable[Any]) -> Iterator[Any]:
    """Yield each item with the global generators as they were for the first, so that each training starts alike."""
    state = saved_random_state()
    for item in items:
        state.close()
        state = saved_random_state()
        yield item


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  # its BLAS must be loaded to be found

    return ThreadpoolController()


@contextmanager
def isolated(seed: int = 0, threads: int | None = 1) -> Iterator[None]:
    """Fix all the global state that a result could depend on, and give the caller's back afterwards.

    Inside, tensors are float32 and on the CPU by default, products keep that precision, and gradients are on.

    Args:
        seed: for the global generators of Python, NumPy and torch.
        threads: how many threads compute, which can change the rounding. None keeps the caller's number.
    """
    import torch

    backends: Any = torch.backends
    cudnn = backends.cudnn
    mkldnn = backends.mkldnn
    with _ONE_AT_A_TIME, saved_random_state() as undo, torch.inference_mode(False), torch.enable_grad():

        def fix(write: Callable[[Any], Any], before: Any, value: Any) -> None:
            undo.callback(write, before)
            write(value)

        def fix_flags(owner: Any, **flags: Any) -> None:
            for name, value in flags.items():
                fix(partial(setattr, owner, name), getattr(owner, name), value)

        seed_all(seed)
        if threads and threads != torch.get_num_threads():
            fix(torch.set_num_threads, torch.get_num_threads(), threads)
        undo.enter_context(_thread_pools().limit(limits=threads))
        if torch.get_default_device().type != "cpu":  # the context slows every operation
            undo.enter_context(torch.device("cpu"))
        fix(torch.set_default_dtype, torch.get_default_dtype(), torch.float32)
        fix(torch.set_deterministic_debug_mode, torch.get_deterministic_debug_mode(), "default")
        undo.enter_context(torch.autograd.set_detect_anomaly(False))
        for kind in ("cpu", "cuda", "mps"):
            fix(partial(torch.set_autocast_enabled, kind), torch.is_autocast_enabled(kind), False)
        fix_flags(backends, fp32_precision="none")
        fix_flags(cudnn, fp32_precision="none", enabled=True, benchmark=False, deterministic=True)
        fix_flags(mkldnn, enabled=True, deterministic=False)
        # Torch has new and old switches for precision. It refuses to read an old one that the new ones contradict.
        allowed_tf32 = cudnn.conv.fp32_precision == "tf32"
        for operation in (backends.cuda.matmul, cudnn.conv, cudnn.rnn, mkldnn.matmul, mkldnn.conv, mkldnn.rnn):
            fix_flags(operation, fp32_precision="ieee")
        fix(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision(), "highest")
        fix(partial(setattr, cudnn, "allow_tf32"), allowed_tf32, os.getenv(TF32_VARIABLE) == "1")
        yield
