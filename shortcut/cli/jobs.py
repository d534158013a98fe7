"""From the command line of `build`, `serve` or `run` to the chapters that it executes."""

from typing import Any

from shortcut.cli import options

TAKES_PARAMETERS: Any = {"context_settings": options.LEFTOVERS, "options_metavar": "[OPTIONS] [-p NAME VALUE]..."}


def read_jobs(context: Any, needs_chapter: bool = False) -> Any:
    """The `Project`, the `Source` of the chapter that was named if any, and a list of `Job`s.

    This reads the command's chapter, its -p pairs, and the options that stand for parameters.
    """
    from shortcut.book.execution.jobs import assign

    given = context.params
    project = options.with_scheduler(options.find_project(), given.get("scheduler"))
    only = options.read_chapter(context, given["chapter"], project, needs_chapter)
    flags = {name: given[name] for name in ("scale", "fresh", "device", "store")}
    overrides = options.read_overrides(context, given.get("no_train"), **flags)
    chapters = project.chapters()  # read even for one chapter, to find a mistake in the configuration now
    return project, only, assign(project, [only] if only else chapters, overrides)
