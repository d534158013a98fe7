"""Running a chapter as far as its `design` cell: to refuse bad input, and count runs, before training."""

import ast
import linecache
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from shortcut.book import SCHEDULER_VARIABLE, ChapterFailed
from shortcut.book.chapter import Chapter
from shortcut.book.project import Source
from shortcut.learners.learner import name_of
from shortcut.learners.mlp import MLP
from shortcut.runs.run import Run
from shortcut.runs.store import columns
from shortcut.tasks.vectors import Vectors


def design(source: Source, overrides: Mapping[str, Any], scheduler: str | None = None) -> Chapter | None:
    """The notebook's `Chapter` with all its plans; None if it has no `design` cell."""
    cells = source.notebook().cells
    tags = [cell.metadata.get("tags", []) for cell in cells]
    end = max((number for number, names in enumerate(tags, 1) if "design" in names), default=0)
    namespace: dict[str, Any] = {"__name__": "__main__", "In": [], SCHEDULER_VARIABLE: scheduler}
    for number, cell in enumerate(cells[:end], 1):
        if cell.cell_type != "code":
            continue
        namespace["In"].append(cell.source)
        try:
            _run_cell(cell.source, f"<{source.name}, cell {number}>", namespace)
        except ValueError as error:
            raise ValueError(f"Chapter {source.name}: {error}") from None
        except Exception as error:
            raise ChapterFailed(source.name, number, cell.source, f"{type(error).__name__}: {error}") from None
        if "parameters" in tags[number - 1]:
            namespace |= overrides
    chapter = next((value for value in namespace.values() if isinstance(value, Chapter)), None)
    if chapter and chapter.name != source.name:
        raise ValueError(f"{source.path.name} calls itself Chapter({chapter.name!r}). Change that to {source.name!r}.")
    return chapter


def _run_cell(code: str, file: str, namespace: dict[str, Any]) -> None:
    # As IPython does it, with readable source and a statement at a time, so that a network defined in the
    # cell gets the same key here as in the kernel.
    linecache.cache[file] = (len(code), None, (code + "\n").splitlines(keepends=True), file)
    for statement in ast.parse(code, file).body:
        exec(compile(ast.Module([statement], []), file, "exec"), namespace)


def describe(source: Source, overrides: Mapping[str, Any]) -> list[str]:
    """Two lines for each parameter: its type and the value in effect, then its help."""
    chapter = design(source, overrides)
    values = vars(chapter.settings) if chapter else {}
    return [
        f"  {name}: {parameter.type} = {values.get(name, parameter.default)!r}\n      {parameter.help}"
        for name, parameter in source.parameters.items()
    ]


def describe_missing(runs: Sequence[Run], most: int = 20) -> list[str]:
    """A line for each cell of a grid that lacks runs, with the settings that are not at their defaults."""
    cells = [columns.settings(run.task) | columns.settings(run.learner) for run in runs]
    usual = columns.settings(Vectors()) | columns.settings(MLP())
    shown = {name for cell in cells for name in cell if cell[name] != usual.get(name)} | {"ratio", "depth"}
    counts = Counter(
        " ".join(
            [name_of(run.task), name_of(run.learner)]
            + [f"{name}={value}" for name, value in cell.items() if name in shown - {"shortcut_amplification"}]
        )
        for run, cell in zip(runs, cells, strict=True)
    )
    lines = [f"{count:>5} × {cell}" for cell, count in counts.items()]
    return lines[:most] + ([f"      and {len(lines) - most:,} more settings"] if len(lines) > most else [])
