"""The same sweep on Dask's workers. Results come back over the network, so they need no shared disk."""

import logging
import pickle
import uuid
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

from shortcut import checks
from shortcut.learners import devices
from shortcut.progress import tell
from shortcut.runs.packing import Packer
from shortcut.runs.run import Run
from shortcut.runs.stacks import Finished, divide, train_stack
from shortcut.runs.store import keys

CONNECT_SECONDS = 5
QUEUED = 256  # stacks at the scheduler at once, so that a long sweep's data is not all sent ahead


@contextmanager
def connect(client: Any) -> Iterator[Any]:
    """The given `distributed.Client`, or one to the given address. None stays None."""
    if client is None:
        yield None
        return
    checks.require_extra("cluster", "distributed", "A sweep on a cluster")
    from distributed import Client

    if isinstance(client, Client):
        if client.status != "running":
            raise ValueError(f"The Dask client is {client.status}")
        yield client
        return
    if not isinstance(client, str) or not client.strip():
        raise ValueError(f"client must be a distributed.Client or a scheduler's address, not {client!r}")
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # it logs tracebacks for what we report in a line
    try:
        own = Client(client.strip(), timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, AssertionError) as error:
        raise ValueError(f"No Dask scheduler answers at {client}: {error}") from None
    try:
        yield own
    finally:
        with suppress(OSError):
            own.close()


def train(runs: Sequence[Run], device: str, client: Any, folder: str | None = None) -> Generator[Finished, None, None]:
    """Make the runs, and yield them a stack at a time. Each worker reads `device` for itself."""
    from distributed import KilledWorker, as_completed
    from distributed.client import ClosedClientError

    packer = Packer(runs)
    pending: dict[str, Any] = {}
    if obstacle := packer.obstacle():
        raise ValueError(f"This sweep cannot be sent to a cluster: {obstacle}")
    try:
        workers = len(client.nthreads())
        if not workers:
            tell("Waiting for the cluster's first worker")
        stacks = iter(divide(runs, "cpu" if device == "auto" else device, max(1, workers)))
        finishing = as_completed(loop=client.loop)
        while True:
            for stack in islice(stacks, QUEUED - len(pending)):
                future = client.submit(
                    _train_packed, packer.pack(stack), device, folder, key=f"shortcut-{uuid.uuid4().hex}"
                )
                pending[future.key] = future
                finishing.add(future)
            if not pending:
                return
            yield pending.pop(next(finishing).key).result()
    except KilledWorker:
        raise OSError(
            "Several workers died on the same runs, as happens when memory runs out or shortcut is not installed "
            "there. Finished runs are kept."
        ) from None
    except (CancelledError, ClosedClientError, OSError) as error:
        if isinstance(error, OSError) and client.status == "running" and "distributed" not in type(error).__module__:
            raise
        raise OSError("The Dask scheduler was lost. Finished runs are kept, and the same sweep resumes.") from None
    finally:
        for future in pending.values():
            future.release()


def _train_packed(packed: bytes, device: str, folder: str | None = None) -> Finished:
    stack = pickle.loads(packed)
    for run, *_ in stack:
        for value, sent in ((run.task, run.task_description), (run.learner, run.learner_description)):
            if keys.is_plain(value) and keys.describe(value) != sent:
                raise ValueError(f"A worker has another version of {sent['kind']}. Install the same shortcut on all.")
    return train_stack(stack, devices.resolve(device), folder, sent=True)
