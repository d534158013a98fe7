"""What a notebook uses to read its parameters, run its sweeps and report."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import Field, fields
from types import SimpleNamespace
from typing import Any, TypeVar

import pandas as pd

from shortcut import checks
from shortcut.analysis.claims import Check, Claim
from shortcut.book import SCHEDULER_VARIABLE, outputs, settings
from shortcut.book.outputs import markdown_table, plain
from shortcut.book.plans import FORMS, Part, Plan
from shortcut.book.project import Project
from shortcut.learners.mlp import MLP
from shortcut.learners.training import Training
from shortcut.runs import sweep
from shortcut.runs.run import Run
from shortcut.runs.runner import Runner
from shortcut.runs.store.shards import Record, Store
from shortcut.tasks.latents import Feature
from shortcut.tasks.vectors import Vectors

T = TypeVar("T")
SETTING_NOTES = {
    "paper": "These are the paper's settings where it gives any, with [our assumptions](../book/assumptions.md).",
    "reduced": "These settings are reduced from the paper's, so no result here is a full reproduction.",
    "modified": "These settings were changed, so the results are not a reproduction of the paper's.",
}
OUR_SETTING_NOTES = {
    "paper": "These are this chapter's full settings.",
    "reduced": "These settings are reduced from this chapter's full ones.",
    "modified": "These settings were changed from those for which the claims were written.",
}
MATCHED = "The paper does not give $\\alpha_c$: we chose it so that pilots matched the paper's account."


class Chapter:
    """One notebook's settings and sweeps.

    Make it, and every plan, in a cell tagged `design` straight after the parameters. Commands run that far
    in all chapters first, so that bad input stops before any training.

    Args:
        name: the notebook's file name, less `.py`.
        namespace: its `globals()`.
        paper: the values of the parameters that default to None.
        quick: those that differ again at the quick scale.
        standard: those that differ at the standard scale.
        ours: whether the chapter goes beyond the papers, so that `paper` means its own full settings.
            A user's chapter that gives no `paper` values is taken to be its author's own.
    """

    # A notebook that imports this class directly predates these fields, and may mean something else by their names.
    UNFED: Sequence[Field[Any]] = tuple(field for field in settings.FIELDS if field.kw_only)

    def __init__(
        self,
        name: str,
        namespace: Mapping[str, Any],
        paper: Mapping[str, Any] | None = None,
        quick: Mapping[str, Any] | None = None,
        standard: Mapping[str, Any] | None = None,
        ours: bool = False,
    ) -> None:
        project, shipped = Project.find(), settings.shipped_defaults(name)
        self.name, self.ours = name, ours or (paper is None and shipped is None)
        self._shipped = shipped is not None
        self.declared = settings.declared_in(namespace)
        unfed = {field.name for field in self.UNFED}
        published = {name: value for name, value in settings.PAPER.items() if name not in unfed}
        if shipped is not None:
            defaults = published | shipped
        elif self.ours:
            defaults = settings.saved_defaults(project, name, self.declared)
        else:
            defaults = settings.saved_defaults(project, name, self.declared) | published
        presets = {"paper": paper or {}, "standard": standard or {}, "quick": quick or {}}
        values, self.changed, self.setting = settings.resolve(self.declared, namespace, presets, defaults)
        self.settings = p = SimpleNamespace(**values)
        if values.get("seeds") is not None:
            checks.whole("seeds", p.seeds, 1, sweep.MAX_RUNS)
        self.scheduler = namespace.get(SCHEDULER_VARIABLE) or os.getenv(SCHEDULER_VARIABLE) or None
        checks.choice("reliance_form", values.get("reliance_form", "signed"), FORMS)
        self._presets, self._recorded = presets, Store(project.recorded)
        recorded = None if p.fresh or p.scale == "quick" else self._recorded
        self.runner = Runner(Store(project.store(p.store)), recorded, p.device, client=self.scheduler)
        self.plans: list[Plan] = []
        self._read: list[Plan] = []
        self._verdicts: dict[str, str] = {}

    def _named(self, kind: type, prefix: str = "") -> dict[str, Any]:
        values = {name: value for name, value in vars(self.settings).items() if name not in settings.OPERATION}
        fed = [field.name for field in fields(kind) if field not in self.UNFED]
        return {name: values[prefix + name] for name in fed if prefix + name in values}

    def unreduced(self, name: str) -> Any:
        """A parameter's full value, for a sweep that can afford it at the standard scale. A reader's own value wins."""
        kept = self.settings.scale == "quick" or name in self.changed
        return getattr(self.settings, name) if kept else self._presets["paper"][name]

    def vectors(self, **changes: Any) -> Vectors:
        """A task from the parameters that are named after its fields, and from `core_*`."""
        return Vectors(**{"core": Feature(**self._named(Feature, "core_")), **self._named(Vectors), **changes})

    def make(self, kind: type[T], **changes: Any) -> T:
        """Any task, learner or training, from the parameters that are named after its fields."""
        return kind(**self._named(kind) | changes)

    def mlp(self, **changes: Any) -> MLP:
        """A network from the parameters that are named after its fields and its training's."""
        return MLP(**{"training": Training(**self._named(Training)), **self._named(MLP), **changes})

    def plan(
        self,
        tasks: Any,
        learners: Any,
        seeds: Any = None,
        live: bool = False,
        name: str = "",
        *,
        checkpoints: Any = None,
        measures: Any = None,
    ) -> Plan:
        """Declare a sweep, by default over the chapter's `seeds`. `checkpoints` and `measures` are as in `sc.sweep`.

        A `live` one is a worked example: it trains even when its runs are stored, and stays out of the download.
        A `name` fills the column `experiment`, which tells a chapter's sweeps apart in that download.
        """
        return self.combine([Part(tasks, learners, seeds, None, checkpoints, measures)], live, name)

    def combine(self, parts: Iterable[Part], live: bool = False, name: str = "") -> Plan:
        """Declare several sweeps as one plan, whose rows carry each part's labels."""
        return self.adopt(Plan.of(self, parts, live, name))

    def second_sample(self, parts: Iterable[Part], seeds: int, name: str) -> Plan:
        """Declare the fresh seeds with which `Plan.settle` decides an open test.

        Their number was fixed for the chapter's own settings, so with any changed, or at `quick`, the plan is empty.
        It was fixed for the data too, so a sample on a data set applies only to the data of the recorded runs.
        A part whose seeds are a range of its own gets its fresh ones counted from that range's start.
        """
        applies = self.settings.scale != "quick" and self.changed.keys() <= {"reliance_form"}
        plan = Plan.of(self, [part.with_fresh_seeds(seeds) for part in parts if applies], name=f"{name}, second sample")
        other_data = plan.assets and Runner(recorded=self._recorded).missing(plan.runs)
        return self.adopt(Plan.of(self, []) if other_data else plan)

    def add(self, runs: list[Run], live: bool = False) -> Plan:
        """Declare some runs as one plan."""
        return self.adopt(Plan(self, runs, live))

    def adopt(self, plan: Plan) -> Plan:
        """Count a plan among the chapter's."""
        self.plans.append(plan)
        if sum(len(plan.runs) for plan in self.plans) > sweep.MAX_RUNS:
            raise ValueError(f"A chapter has at most {sweep.MAX_RUNS:,} runs. Use fewer seeds or smaller grids.")
        return self.plans[-1]

    @property
    def runs(self) -> list[Run]:
        """Those of all its plans, each once."""
        return list({run.key: run for plan in self.plans for run in plan.runs}.values())

    def missing(self) -> list[Run]:
        """The planned runs that no store holds."""
        return self.runner.missing(self.runs)

    def train_missing(self) -> None:
        """Train what all plans lack, together, which keeps every core busy."""
        missing = self.missing()
        if missing and not self.settings.train:
            raise ValueError(f"Training is off, and {len(missing):,} runs are missing")
        self.runner.records(missing)

    def records(self, plan: Plan) -> dict[str, Record]:
        """A plan's records."""
        self._read.append(plan)
        new = {run.key for run in self.missing()}
        self.train_missing()
        again = [run for run in plan.runs if run.key not in new] if plan.live and self.settings.train else []
        unstored = Runner(device=self.settings.device, workers=1, client=self.scheduler)
        return self.runner.records(plan.runs) | unstored.records(again)

    def show_settings(self) -> None:
        """Say what scale this is and what was changed, above one table of the values in effect."""
        notes = OUR_SETTING_NOTES if self.ours else SETTING_NOTES
        summary = f"Scale: **{self.settings.scale}**. {notes[self.setting]}"
        if self.changed:
            summary += " Changed: " + "; ".join(f"`{n}` = {plain(v)}" for n, v in self.changed.items()) + "."
        if not self.ours and "core_amplification" in self.declared and "core_amplification" not in self.changed:
            summary += f" {MATCHED}"
        if self.setting == "paper":
            outputs.say(summary)
        else:
            outputs.box("Not the full settings" if self.ours else "Not the paper's settings", summary, "warning")
        rows = [
            (f"`{name}`", plain(getattr(self.settings, name)), parameter.help)
            for name, parameter in self.declared.items()
            if name not in settings.OPERATION and parameter.type != "dict"
        ]
        outputs.box("Parameters", markdown_table(["Name", "Value", "Meaning"], rows), "note dropdown parameters")

    def claim(
        self,
        id: str,
        source: str,
        statement: str,
        tests: Sequence[Check],
        chosen: Sequence[str] = (),
        on: Plan | None = None,
        needs: Mapping[str, Any] | None = None,
    ) -> None:
        """Judge a claim, show the verdict and enter it in the ledger.

        Args:
            id: its name, unique in the book.
            source: where it is made. One that starts with "Ours" is counted as ours.
            statement: the claim, in a sentence.
            tests: from `above`, `within` and `agrees`. One that fails refutes the claim, and one with nothing
                to compare keeps it from holding.
            chosen: settings that the source omits and pilots chose.
            on: the plan whose data it rests on. By default it rests on every plan that has run so far, so that
                a stand-in among them keeps it from reproducing the paper.
            needs: premises, in words, each with whether it is met. If one is not, the claim is inconclusive.
        """
        behind = [on] if on else self._read
        assets = [asset for plan in behind for asset in plan.assets] if tests else []
        setting = "reduced" if self.setting == "paper" and not all(asset.whole for asset in assets) else self.setting
        setting = "stand-in" if any(asset.stands_in for asset in assets) else setting
        unmet = [words for words, met in (needs or {}).items() if not met]
        quoted = self._shipped and not source.startswith("Ours")  # the book's own chapters also test the papers
        claim = Claim(id, source, statement, tests, chosen, self.ours or source.startswith("Ours"), unmet, quoted)
        entry = claim.entry(self.name, setting, self.changed)
        outputs.box(*claim_box(entry), claim=entry)
        self._verdicts[id] = entry["verdict"]

    def holds(self, id: str) -> bool:
        """Whether a claim that has been judged holds in full, so that prose may rest on it."""
        return self._verdicts[checks.choice("claim", id, self._verdicts)] == "reproduced"

    def offer_runs(self, *tables: pd.DataFrame) -> None:
        """A download with a row for each run of each plan, less the worked examples.

        Give `tables` in their place, if the chapter has added columns that its figures and tests use.
        """
        if not tables:
            plans = [plan for plan in self.plans if not plan.live] or self.plans
            tables = tuple(plan.run() for plan in plans if plan.runs)
        runs = pd.concat(tables or [pd.DataFrame()], ignore_index=True)
        outputs.download(runs.drop(columns="decisions", errors="ignore").drop_duplicates(), self.name)


def claim_box(entry: Mapping[str, Any]) -> tuple[str, str, str]:
    """A claim's title, body and style, as `outputs.box` takes them."""
    rows = [(test["name"], test["measured"], test["rule"], test["outcome"]) for test in entry["tests"]]
    body = f"{entry['statement']}\n\n{markdown_table(['Test', 'Measured', 'Rule', 'Outcome'], rows) if rows else ''}"
    if entry["unmet"]:
        body += f"\n\nThese tests cannot decide the claim, which needs {'; and '.join(entry['unmet'])}."
    if entry["chosen_after_pilots"]:
        body += f"\n\nChosen after pilots: {', '.join(entry['chosen_after_pilots'])}."
    style = entry["verdict_here"].replace(" ", "-") if entry["setting"] in ("paper", "reduced") else "off-paper"
    return f"{source_words(entry)}: {verdict_words(entry)}", body, f"claim {style}"


def source_words(entry: Mapping[str, Any]) -> str:
    """Where a claim is made. The book has figures and equations of its own, so the paper's are named as such."""
    is_place = entry["whose"] == "papers" and entry["source"].startswith(("Fig", "Eq", "§", "Appendix"))
    return f"Paper’s {entry['source']}" if is_place else str(entry["source"])


def verdict_words(entry: Mapping[str, Any]) -> str:
    """A verdict for a reader. Only the paper's settings can reproduce the paper, or fail to."""
    verdict = str(entry["verdict_here"])
    words = {"reproduced": "holds", "partly": "holds in part", "not reproduced": "does not hold"}
    if entry["setting"] == "paper" or verdict == "not run":
        return (words if entry["ours"] else {"partly": "partly reproduced"}).get(verdict, verdict)
    where = "on the stand-in" if entry["setting"] == "stand-in" else f"at {entry['setting']} settings"
    return f"{words.get(verdict, verdict)} {where}"
