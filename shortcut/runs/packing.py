"""Sending runs to another process."""

import pickle
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from shortcut.runs.run import Run
from shortcut.runs.store import keys
from shortcut.runs.store.fingerprint import Fingerprint

try:
    import cloudpickle
except ImportError:  # joblib carried its own until 1.6
    from joblib.externals import cloudpickle


class Packer:
    """Pickles stacks with the user's code in them: a worker that imported it could find another version, or none."""

    def __init__(self, runs: Sequence[Run]) -> None:
        values = {id(value): value for run in runs for value in (run.task, run.learner, *run.measures.values())}
        self._own = [value for value in values.values() if not keys.is_plain(value)]
        prints = [Fingerprint(value) for value in self._own]
        self.digests = [found.digest for found in prints]
        self._modules: set[ModuleType] = {module for found in prints for module in found.modules.values()}

    def pack(self, value: Any) -> bytes:
        """What `pickle.loads` turns back into the value, in another process."""
        added = [m for m in self._modules if m.__name__ not in cloudpickle.list_registry_pickle_by_value()]
        for module in added:
            cloudpickle.register_pickle_by_value(module)
        try:
            return bytes(cloudpickle.dumps(value))
        finally:
            for module in added:
                cloudpickle.unregister_pickle_by_value(module)

    def obstacle(self) -> str | None:
        """Why these runs cannot be sent to another process, if they cannot."""
        try:
            self.pack(self._own)
        except (pickle.PicklingError, TypeError, RuntimeError) as error:
            return str(error)
        return None
