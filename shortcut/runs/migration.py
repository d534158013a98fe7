"""Finding runs under the keys that they were first stored with.

Before there was a registry, only the kinds below were described by their settings. Our other tasks and learners were
stored as a user's code is, by a fingerprint. Stores are never rewritten, so such a run is looked up under both keys.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from shortcut.runs.run import Run
from shortcut.runs.store import keys

DESCRIBED_KINDS = {
    *("Vectors", "Shapes", "Composites", "Natural", "Embedded", "Phrased", "Feature", "Asset", "own"),
    *("MLP", "ResNet", "Pretrained", "OnFeatures", "Explained", "Wrapper", "Training"),
    *("Whitened", "Balanced", "GroupDRO", "JTT", "DFR", "Averaged"),
}


def by_every_key(runs: Sequence[Run]) -> dict[str, Run]:
    """The runs by their keys, and also by their first keys where those differ."""
    fingerprinted: dict[int, keys.Description] = {}

    def first_description(value: Any, description: keys.Description) -> keys.Description:
        if id(value) not in fingerprinted:
            same = keys.kinds(description) <= DESCRIBED_KINDS
            fingerprinted[id(value)] = description if same else keys.by_fingerprint(value)
        return fingerprinted[id(value)]

    found = {}
    for run in runs:
        task = first_description(run.task, run.task_description)
        learner = first_description(run.learner, run.learner_description)
        found[run.key] = run
        if (task, learner) != (run.task_description, run.learner_description):
            found[replace(run, task_description=task, learner_description=learner).key] = run
    return found
