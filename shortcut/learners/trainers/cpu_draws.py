"""Random numbers from the CPU for a network on another device, so that a seed means one run everywhere."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode

# How the names of torch's random operations begin.
RANDOM = ("bernoulli", "exponential", "multinomial", "native_dropout.", "normal", "rand", "uniform")


class _OnCpu(TorchDispatchMode):
    """Runs each random operation on the CPU, and moves its results to where they were asked for."""

    def __torch_dispatch__(self, operation: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if not operation.__name__.startswith(RANDOM) or kwargs.get("generator") or "out" in kwargs:
            return operation(*args, **kwargs)
        device = kwargs.get("device") or next(arg.device for arg in args if isinstance(arg, Tensor))
        if "device" in kwargs:
            kwargs["device"] = "cpu"
        result = operation(*(arg.cpu() if isinstance(arg, Tensor) else arg for arg in args), **kwargs)
        if operation._schema.is_mutable:
            return args[0].copy_(result)
        return result.to(device) if isinstance(result, Tensor) else tuple(part.to(device) for part in result)


@contextmanager
def cpu_draws() -> Iterator[None]:
    """Draw dropout's masks, and any other noise of a step, from the CPU's generator."""
    with sdpa_kernel(SDPBackend.MATH), _OnCpu():  # fused attention would draw its dropout on the device
        yield
