"""Every public name explains its arguments, and shows an example that works."""

import doctest
import importlib
import inspect
import re
from pathlib import Path

import pytest
from matplotlib import pyplot

import shortcut as sc

PACKAGE = Path(sc.__file__).parent
WITH_EXAMPLES = sorted(
    ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for file in PACKAGE.rglob("*.py")
    if ">>>" in file.read_text("utf-8")
)


def public_names():
    """Those of the API reference that can be called."""
    for module in (sc, sc.theory, sc.plots, sc.measures):
        names = getattr(module, "__all__", None) or [name for name in vars(module) if not name.startswith("_")]
        for name in names:
            value = getattr(module, name)
            is_ours = callable(value) and getattr(value, "__module__", "").startswith(module.__name__)
            if is_ours and ":meta private:" not in value.__doc__:
                yield f"{module.__name__}.{name}", value


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_give_what_they_show(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    results = doctest.testmod(importlib.import_module(module), optionflags=doctest.ELLIPSIS)
    pyplot.close("all")
    assert results.failed == 0


def test_every_public_name_has_an_example_and_explains_its_arguments():
    faults = []
    for name, value in public_names():
        text = inspect.getdoc(value) or ""
        if ">>>" not in text:
            faults.append(f"{name} has no example")
        explained = re.findall(r"\w+", " ".join(re.findall(r"^ +([\w, *]+):", text, re.MULTILINE)))
        for argument in inspect.signature(value).parameters:
            if argument not in explained:
                faults.append(f"{name} does not explain {argument}")
    assert faults == []
