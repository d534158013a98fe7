"""Executing one chapter with papermill, and reusing the result while nothing behind it has changed."""

import contextlib
import hashlib
import json
import logging
import os
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from weakref import WeakSet

import nbformat
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager

from shortcut.book import SCHEDULER_VARIABLE, ChapterFailed
from shortcut.book.project import PACKAGE, Project, Source
from shortcut.book.site import kernel
from shortcut.progress import tell
from shortcut.runs.store.shards import Store
from shortcut.writing import write_atomically

KEPT_PER_CHAPTER = 4
KERNEL_ENVIRONMENT = {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}  # Agg would drop figures
KERNELSPEC = {"name": "python3", "display_name": "Python 3", "language": "python"}
_managers: WeakSet[AsyncKernelManager] = WeakSet()


def kernel_command(project: Project, log: str = "") -> list[str]:
    """What starts a chapter's kernel. The kernel named python3 may belong to another environment."""
    launch = [sys.executable, "-P", "-m", kernel.__name__, str(project.root), log]
    return [*launch, "-f", "{connection_file}", "--HistoryManager.enabled=False"]


def kill_kernels() -> None:
    """End every kernel that this process has started, from any thread."""
    for manager in list(_managers):
        if process := getattr(manager.provisioner, "process", None):
            process.kill()


def place(project: Project, source: Source, overrides: Mapping[str, Any], inputs: Any = ()) -> Path:
    """Where the executed notebook is kept. The name follows the files beside it too, which compiled code may read.

    `inputs` is whatever else it depends on, such as the keys of its runs, which change with the content of its data.
    """
    beside = {path for path in source.path.parent.rglob("*") if path.is_file()}
    if source.gathers:
        beside.add(project.root / "_toc.yml")
    else:  # it depends on no other chapter, in the book or still a draft
        drafts = {path for path in beside if path.suffix == ".py" and b'tags=["parameters"]' in path.read_bytes()}
        beside -= (drafts | {s.path for s in project.chapters()}) - {source.path}
    beside = {p for p in beside if p.suffix not in (".pyc", ".ipynb") and not p.name.startswith(".")}
    name = digest([_changed(source, overrides), source.defaults, inputs], beside)
    return project.work / "executed" / source.name / f"{name}.json"


def reusable(saved: Path) -> Any:
    """The notebook that is kept there; None if a file or a shard that it read is gone or altered."""
    try:
        content = json.loads(saved.read_bytes())
        if any(kernel.stamp(path) != stamp for path, stamp in content["read"].items()):
            return None
        os.utime(saved)  # those that go unused are dropped first
        return nbformat.from_dict(content["notebook"])
    except (OSError, ValueError, KeyError):
        return None


def execute(
    project: Project, source: Source, overrides: Mapping[str, Any], saved: Path, threads: int | None = None
) -> Any:
    """The executed notebook, which is kept at `saved`. `overrides` have been checked, and their paths are absolute."""
    start = time.monotonic()
    environment = dict(KERNEL_ENVIRONMENT)
    if project.scheduler:
        environment[SCHEDULER_VARIABLE] = project.scheduler
    if threads and "OMP_NUM_THREADS" not in os.environ:
        environment["OMP_NUM_THREADS"] = str(threads)
    with tempfile.NamedTemporaryFile() as log:
        spec = KernelSpec(argv=kernel_command(project, log.name), language="python", env=environment)
        notebook = _papermill(project, source, _changed(source, overrides), spec)
        # A file that it read and that is gone already was a temporary one.
        read = {path: stamp for path, stamp in map(json.loads, log) if not stamp or os.path.exists(path)}
    tell(f"Executed {source.name} in {time.monotonic() - start:.0f} s")
    for store in (project.recorded, project.store(overrides.get("store", ""))):
        read |= {str(path): kernel.stamp(path) for path in Store(store).shards()}
    write_atomically(saved, json.dumps({"read": read, "notebook": notebook}).encode())
    with contextlib.suppress(FileNotFoundError):  # another run of this chapter is tidying too
        for old in sorted(saved.parent.glob("*.json"), key=os.path.getmtime)[:-KEPT_PER_CHAPTER]:
            old.unlink()
    return notebook


def digest(inputs: Any, files: Iterable[Path] = ()) -> str:
    """A hash of some JSON, some files, the library and the installed packages."""
    packages = sorted(name for name in os.listdir(sysconfig.get_path("purelib")) if name.endswith(".dist-info"))
    hashed = hashlib.sha256(json.dumps([inputs, packages], sort_keys=True).encode())
    for path in sorted([*PACKAGE.rglob("*.py"), *files]):
        hashed.update(path.name.encode() + hashlib.sha256(path.read_bytes()).digest())
    return hashed.hexdigest()[:20]


def _changed(source: Source, overrides: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in overrides.items() if value != source.parameters[name].default}


def _papermill(project: Project, source: Source, overrides: dict[str, Any], spec: KernelSpec) -> Any:
    import papermill  # slow, and an unchanged build has no need of it

    class Manager(AsyncKernelManager):
        @property
        def kernel_spec(self) -> KernelSpec:
            _managers.add(self)
            return spec

    notebook = source.notebook()
    notebook.metadata["kernelspec"] = KERNELSPEC
    logging.getLogger("papermill").setLevel(logging.CRITICAL)  # a dead kernel is reported below
    try:
        notebook = papermill.execute_notebook(
            notebook,
            None,
            parameters=overrides,
            cwd=project.home,
            progress_bar=False,
            stderr_file=sys.stderr,
            kernel_manager_class=Manager,
        )
    except papermill.PapermillExecutionError as error:
        if error.ename == "KeyboardInterrupt":
            raise KeyboardInterrupt from None
        numbers = [n for n, cell in enumerate(source.notebook().cells, 1) if cell.source == error.source]
        number = numbers[0] if len(numbers) == 1 else error.cell_index + 1 - bool(overrides)
        raise ChapterFailed(source.name, number, error.source, f"{error.ename}: {error.evalue}") from None
    except RuntimeError as error:
        raise OSError(
            f"Chapter {source.name} lost its kernel, which was stopped or ran out of memory: {error}"
        ) from None
    # Papermill swallows Ctrl-C, and a cell's sys.exit(0), and returns what has run so far.
    if any(cell.metadata.papermill["status"] != "completed" for cell in notebook.cells):
        raise KeyboardInterrupt
    for part in (notebook, *notebook.cells):  # these hold paths and times
        part.metadata.pop("papermill", None)
        part.metadata.pop("execution", None)
    return with_fixed_ids(notebook)


def with_fixed_ids(notebook: Any) -> Any:
    """Cells get random ids, with which no two notebooks would be alike."""
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
    return notebook
