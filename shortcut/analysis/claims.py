"""From effects to verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shortcut import checks
from shortcut.analysis.effects import Effect
from shortcut.measures import Interval

LEAST_SEEDS = 3
VERDICTS = ("reproduced", "partly", "not reproduced", "inconclusive", "not run")
SETTINGS = ("paper", "reduced", "modified", "stand-in")


@dataclass(frozen=True)
class Check:
    """One test of a claim. Its outcome is "pass", "fail", "inconclusive" or "not run"."""

    name: str
    rule: str
    outcome: str
    effect: Effect
    exact: bool = False
    guard: bool = False
    decisive: bool = False  # has no effect, since every failure refutes

    @property
    def measured(self) -> str:
        """The effect, for a reader."""
        return f"{self.effect.mean:.2g}" if self.exact else str(self.effect)


def _between(name: str, rule: str, found: Interval, least: float, most: float) -> Check:
    """Pass if the whole interval is inside the range, and fail if it is all outside."""
    effect = found if isinstance(found, Effect) else Effect(*found, found.n)
    if effect.seeds == 0:
        outcome = "not run"
    elif effect.seeds < LEAST_SEEDS:
        outcome = "inconclusive"
    elif least < effect.low and effect.high < most:
        outcome = "pass"
    else:
        outcome = "fail" if effect.high <= least or effect.low >= most else "inconclusive"
    return Check(name, rule.replace("-", "−"), outcome, effect)


def above(name: str, effect: Interval, threshold: float) -> Check:
    """Test that an effect exceeds a threshold."""
    return _between(name, f"above {threshold:g}", effect, threshold, np.inf)


def within(name: str, effect: Interval, margin: float, of: float = 0) -> Check:
    """Test for equivalence: a claim of no effect must be shown, not merely left unrefuted."""
    return _between(name, f"within {margin:g} of {of:g}", effect, of - margin, of + margin)


def guard(check: Check) -> Check:
    """A test that a claim must pass, but that is no evidence for it alone, since a null result passes too."""
    return replace(check, guard=True)


def decisive(check: Check) -> Check:
    """Not needed: any test that fails refutes its claim. It stays for the notebooks that call it."""
    return replace(check, decisive=True)


def agrees(name: str, value: ArrayLike, expected: ArrayLike, tolerance: float = 1e-9) -> Check:
    """Test that two computations agree. The effect is their largest difference."""
    errors = np.abs(np.asarray(value, float) - np.asarray(expected, float))
    error = float(errors.max()) if errors.size else np.nan
    outcome = "not run" if not errors.size else "pass" if error <= tolerance else "fail"
    rule = f"differ by at most {tolerance:g}" if tolerance else "exactly 0"
    return Check(name, rule, outcome, Effect(error, np.nan, np.nan, 0, 0), exact=True)


@dataclass(frozen=True)
class Claim:
    """A sentence, where it comes from, its tests, and settings that the source omits and pilots chose."""

    id: str
    source: str
    statement: str
    tests: Sequence[Check]
    chosen: Sequence[str] = ()
    ours: bool = False  # in its wording or its experiment, so that it reproduces no paper
    unmet: Sequence[str] = ()  # what the tests need in order to bear on the sentence, and do not have
    quoted: bool = False  # a paper's sentence, although the experiment is ours

    @property
    def verdict(self) -> str:
        """One of `VERDICTS`, by the same rule whoever made the claim."""
        outcomes = {test.outcome for test in self.tests}
        if outcomes <= {"not run"}:
            return "not run"
        if self.unmet:
            return "inconclusive"
        if "fail" in outcomes:
            return "not reproduced"
        if "not run" in outcomes or not any(test.outcome == "pass" and not test.guard for test in self.tests):
            return "inconclusive"
        return "reproduced" if outcomes == {"pass"} else "partly"

    def entry(self, chapter: str, setting: str, changed: dict[str, Any]) -> dict[str, Any]:
        """The claim's row in the ledger, as JSON."""
        checks.choice("setting", setting, SETTINGS)
        return {
            "id": self.id,
            "source": self.source,
            "chapter": chapter,
            "statement": self.statement,
            # Other data can neither bear the paper out nor contradict it.
            "verdict": "inconclusive" if setting == "stand-in" and self.verdict != "not run" else self.verdict,
            "verdict_here": self.verdict,
            "setting": setting,
            "ours": self.ours,
            "whose": "ours" if self.ours and not self.quoted else "papers",
            "unmet": list(self.unmet),
            "reproduces_paper": self.verdict == "reproduced" and setting == "paper" and not self.ours,
            "changed": changed,
            "chosen_after_pilots": list(self.chosen),
            "evidence": "; ".join(f"{t.name}: {t.measured} ({t.outcome})" for t in self.tests) or "no runs",
            "tests": [
                {"name": t.name, "rule": t.rule, "outcome": t.outcome, "measured": t.measured}
                | {
                    field: None if np.isnan(value) else value
                    for field, value in zip(Effect._fields, t.effect, strict=True)
                }
                for t in self.tests
            ],
        }
