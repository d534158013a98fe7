import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from shortcut.analysis import effects
from shortcut.analysis.claims import Claim, above, agrees, decisive, guard, within
from shortcut.analysis.effects import Effect
from shortcut.analysis.selection import best
from shortcut.book.chapter import verdict_words
from shortcut.measures import Interval, interval


def table(values):
    """A run for each seed (down) and ratio (across)."""
    rows = [{"seed": s, "ratio": r, "bias": bias} for s, row in enumerate(values) for r, bias in enumerate(row)]
    return pd.DataFrame(rows)


VALUES = np.random.default_rng(0).normal([0, 1, 5], 0.1, (6, 3))


def test_intervals_are_over_seeds_and_contrasts_are_paired():
    limits = stats.ttest_1samp(VALUES.mean(axis=1), 0).confidence_interval()
    assert effects.mean(table(VALUES), over=["ratio"]) == pytest.approx((VALUES.mean(), *limits, 6, 18))
    limits = stats.ttest_rel(VALUES[:, 2], VALUES[:, 0]).confidence_interval()
    assert effects.contrast(table(VALUES), "ratio", 2, 0)[1:] == pytest.approx((*limits, 6, 12))


def test_a_diverged_run_is_left_out_without_tilting_its_seed():
    values = VALUES.copy()
    values[0, 2] = np.nan
    effect = effects.mean(table(values), over=["ratio"])
    assert effect.mean == pytest.approx(np.nanmean(values, axis=0).mean(), abs=0.01)
    assert effect.high - effect.low < 0.2
    assert effect.runs == 17


def test_nothing_to_compare_is_not_run():
    runs = table(VALUES)
    for effect in (
        effects.mean(runs[:0]),
        effects.contrast(runs, "ratio", 1, 1),
        effects.contrast(runs, "ratio", 9, 0),
    ):
        assert above("", effect, 0).outcome == "not run"


def test_cells_are_never_pooled_as_if_they_were_seeds():
    with pytest.raises(ValueError, match="share a seed"):
        effects.mean(table(VALUES))


@pytest.mark.parametrize(
    ("low", "high", "seeds", "is_above", "is_within"),
    [
        (0.2, 0.4, 10, "pass", "fail"),
        (-0.02, 0.02, 10, "fail", "pass"),
        (-0.3, 0.3, 10, "inconclusive", "inconclusive"),
        (0.01, 0.09, 10, "inconclusive", "pass"),
        (-0.4, -0.2, 10, "fail", "fail"),
        (0.2, 0.4, 2, "inconclusive", "inconclusive"),
    ],
)
def test_outcomes(low, high, seeds, is_above, is_within):
    effect = Effect((low + high) / 2, low, high, seeds, seeds)
    assert (above("", effect, 0.05).outcome, within("", effect, 0.1).outcome) == (is_above, is_within)


def test_a_guard_alone_earns_nothing():
    assert Claim("", "", "", [agrees("", 1, 2), guard(agrees("", 1, 1))]).verdict == "not reproduced"
    assert Claim("", "", "", [agrees("", 1, 1), guard(agrees("", 1, 2))]).verdict == "not reproduced"
    assert Claim("", "", "", [guard(agrees("", 1, 1))]).verdict == "inconclusive"


def test_verdicts():
    good, bad, absent = agrees("", 1, 1), agrees("", [1, np.nan], 1), agrees("", [], [])
    unsure = above("", Effect(0, -1, 1, 5, 5), 0)
    cases = [[good, good], [good, bad], [good, unsure], [bad, unsure], [unsure, absent], [absent], []]
    expected = ["reproduced", "not reproduced", "partly", "not reproduced", "inconclusive", "not run", "not run"]
    assert [Claim("", "", "", tests).verdict for tests in cases] == expected


@pytest.mark.parametrize("setting", ["paper", "reduced", "modified", "stand-in"])
def test_only_the_papers_setting_reproduces_it(setting):
    entry = Claim("id", "Fig. 2", "", [agrees("", 1, 1)]).entry("chapter", setting, {})
    assert json.loads(json.dumps(entry, allow_nan=False))["reproduces_paper"] == (setting == "paper")
    assert entry["verdict"] == ("inconclusive" if setting == "stand-in" else "reproduced")


@pytest.mark.parametrize("ours", [False, True])
def test_one_failure_refutes_whoever_made_the_claim(ours):
    good, bad = agrees("a", 1, 1), agrees("b", 1, 2)
    for tests in ([good, good, bad], [decisive(good), decisive(bad)]):
        assert Claim("id", "§4", "", tests, ours=ours).verdict == "not reproduced"


def test_a_test_with_nothing_to_compare_keeps_a_claim_from_holding_at_all():
    assert Claim("", "", "", [agrees("", 1, 1), agrees("", [], [])]).verdict == "inconclusive"


@pytest.mark.parametrize("value", [1, 2])
def test_an_unmet_premise_neither_confirms_nor_refutes(value):
    assert Claim("", "", "", [agrees("", 1, value)], unmet=["a shift"]).verdict == "inconclusive"


def test_an_effect_is_an_interval_and_both_unpack_as_they_did():
    mean, low, high, n = found = interval([1, 2, 3, np.nan])
    effect = Effect(*found, found.n)
    assert isinstance(effect, Interval)
    assert (*effect, effect.n, effect.seeds, effect._replace(runs=9).runs) == (mean, low, high, n, n, 3, 3, 9)
    assert (str(found), found.half) == (str(effect), pytest.approx(high - mean))
    assert above("", found, -5) == above("", effect, -5)


def test_each_seed_chooses_its_own_best_run():
    merits = [0.7, 0.9, 0.9, np.nan, 0.1, 0.05, np.nan, np.nan]
    runs = pd.DataFrame({"seed": [0, 0, 0, 1, 1, 1, 1, 1], "remedy": [*"aaaaaa", None, None], "merit": merits})
    runs.index = [5] * len(runs)  # as after a concat
    assert np.flatnonzero(best(runs, "merit", ["remedy"])).tolist() == [1, 4, 6]
    with pytest.raises(ValueError, match="Did you mean 'merit'"):
        best(runs, "merits")


def test_a_claim_of_ours_never_reproduces_a_paper():
    entry = Claim("id", "§4", "", [agrees("a", 1, 1)], ours=True).entry("chapter", "paper", {})
    assert (entry["reproduces_paper"], verdict_words(entry)) == (False, "holds")
