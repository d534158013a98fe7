"""Where a book's files are."""

import contextlib
import copy
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import yaml
from sphinx_external_toc.parsing import MalformedError, parse_toc_yaml

from shortcut import checks
from shortcut.book import parameters
from shortcut.book.site.kernel import PACKAGE, helper_folders

# A wheel carries the book inside the package; in a checkout it lies around it.
SHIPPED = PACKAGE / "paper" if (PACKAGE / "paper").is_dir() else PACKAGE.parent


@dataclass(frozen=True)
class Source:
    """A chapter's percent file, read as if its `parameters` cell held any `defaults`."""

    path: Path
    defaults: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @property
    def name(self) -> str:
        """What commands call the chapter."""
        return self.path.stem

    @property
    def page(self) -> str:
        """What the table of contents calls it."""
        return f"notebooks/{self.name}"

    @property
    def gathers(self) -> bool:
        """Whether it reports on the other chapters. Such a one takes their parameters in `overrides`."""
        return "overrides" in self.parameters

    def notebook(self) -> Any:
        """The notebook, not executed."""
        return self.notebook_with({})

    def notebook_with(self, overrides: Mapping[str, Any]) -> Any:
        """The same, with these values written into its `parameters` cell."""
        notebook = copy.deepcopy(_parsed(self.path.read_text("utf-8-sig")))
        for cell in notebook.cells if overrides or self.defaults else ():
            if "parameters" in cell.metadata.get("tags", []):
                cell.source = parameters.rewrite(cell.source, {**self.defaults, **overrides})
        return notebook

    @cached_property
    def parameters(self) -> dict[str, parameters.Parameter]:
        """What its `parameters` cell declares."""
        cells = [cell for cell in self.notebook().cells if "parameters" in cell.metadata.get("tags", [])]
        try:
            if len(cells) > 1:
                raise ValueError("Only one cell may be tagged `parameters`")
            return parameters.declared(cells[0].source) if cells else {}
        except (ValueError, SyntaxError) as error:
            raise ValueError(f"Chapter {self.name}: {error}") from None


@dataclass(frozen=True)
class Project:
    """A folder with `_toc.yml` and `notebooks/`. With a `visitor`, that folder takes all that is written."""

    root: Path
    visitor: Path | None = None
    scheduler: str | None = None  # of the Dask cluster on which its chapters train

    @classmethod
    def find(cls) -> "Project":
        """The book that holds the working directory, or else the one that this library came with."""
        for folder in (Path.cwd(), *Path.cwd().parents):
            if (folder / "_toc.yml").is_file() and (folder / "notebooks").is_dir():
                return cls(folder)
        return cls(SHIPPED, visitor=Path.cwd())

    @property
    def home(self) -> Path:
        """Where chapters run, and where their results go."""
        return self.visitor or self.root

    @property
    def recorded(self) -> Path:
        """The runs that ship with the book."""
        return self.root / "book" / "runs"

    @property
    def work(self) -> Path:
        """What git ignores and `jupyter-book clean` spares: new runs and executed notebooks."""
        return self.home / ".shortcut"

    def store(self, given: str = "") -> Path:
        """The store that new runs go to."""
        folder = Path(given).expanduser().resolve() if given else self.work / "runs"
        if folder.is_relative_to(self.recorded.resolve()):
            raise ValueError("The recorded runs are read-only. Choose another folder as the store.")
        return folder

    @contextlib.contextmanager
    def inside(self) -> Iterator[None]:
        """Run code here as its kernels do: in their folder, and with the book's helpers at hand."""
        added = [folder for folder in helper_folders(self.root) if folder not in sys.path]
        sys.path += added
        try:
            with contextlib.chdir(self.home):
                yield
        finally:
            sys.path[:] = [folder for folder in sys.path if folder not in added]

    def pages(self) -> list[str]:
        """The table of contents, in order: paths from the root, with no suffix."""
        with _reading("_toc.yml"):
            return pages_in(parse_toc_yaml(self.root / "_toc.yml", "utf-8-sig"), self.root)

    def captions(self) -> dict[str, str]:
        """For each page that is listed in a part of the contents, that part's caption."""
        site_map = parse_toc_yaml(self.root / "_toc.yml", "utf-8-sig")

        def under(tree: Any) -> list[str]:
            files = tree.files()
            return [*files, *(page for file in files for sub in site_map[file].subtrees for page in under(sub))]

        return {_stem(file): part.caption or "" for part in site_map.root.subtrees for file in under(part)}

    def check_configuration(self) -> None:
        """Fail before any chapter runs if Jupyter Book could not read `_config.yml`."""
        with _reading("_config.yml"):
            yaml.safe_load((self.root / "_config.yml").read_text("utf-8"))

    def chapters(self) -> list[Source]:
        """The notebooks in the table of contents, in its order."""
        paths = [self.root / f"{page}.py" for page in self.pages() if page.startswith("notebooks/")]
        for path in paths:
            if not path.is_file() and path.with_suffix(".ipynb").is_file():
                name = path.with_suffix(".ipynb").name
                raise ValueError(f"A chapter is a percent file. Convert it: jupytext --to py:percent notebooks/{name}")
            if not path.is_file():
                raise ValueError(f"_toc.yml lists notebooks/{path.name}, which does not exist")
        return [Source(path) for path in paths]

    def chapter(self, name: str) -> Source:
        """A notebook by its name or path, in the table of contents or not."""
        paths = {path.stem: path for path in sorted(self.root.glob("notebooks/*.py"))}
        return Source(paths[checks.choice("chapter", Path(name).name.removesuffix(".py"), paths)])


@contextlib.contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (yaml.YAMLError, MalformedError, UnicodeError) as error:
        cause = " ".join(str(error).split())
        raise ValueError(f"{name} is not valid; indent a new line as its neighbours are: {cause}") from None


@cache
def _parsed(text: str) -> Any:
    import jupytext  # slow, and a chapter's kernel has no need of it

    return jupytext.reads(text, fmt="py:percent")


def pages_in(site_map: Any, root: Path) -> list[str]:
    """Those of a parsed table of contents. A `glob` in it takes the Markdown pages and chapters that it matches."""
    found = [path for pattern in site_map.globs() for end in ("md", "py") for path in root.glob(f"{pattern}.{end}")]
    files = [*site_map, *sorted(path.relative_to(root).as_posix() for path in found if is_page(path))]
    return list(dict.fromkeys(map(_stem, files)))


def _stem(file: str) -> str:
    return re.sub(r"\.(py|md|ipynb|rst)$", "", file)


def is_page(path: Path) -> bool:
    """Whether it is something other than a helper, which is a Python file with no cells."""
    return path.suffix != ".py" or b"# %%" in path.read_bytes()
