"""All the Python in the README, the docs and the docstrings runs, and every public name has a docstring."""

import doctest
import importlib
import inspect
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fastgd

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES = [importlib.import_module(f"fastgd{name}") for name in ("", ".dask", ".plot", ".sklearn")]
PUBLIC = {f"{module.__name__}.{name}": getattr(module, name) for module in MODULES for name in module.__all__}
pytestmark = pytest.mark.usefixtures("scratch_folder")


@pytest.mark.parametrize("name", PUBLIC)
def test_docstrings(name):
    value = PUBLIC[name]
    members = [member for key, member in vars(value).items() if key[0] != "_" and inspect.isfunction(member)]
    assert all(documented.__doc__ for documented in [value, *members])
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    for test in doctest.DocTestFinder().find(value, name, globs={"fastgd": fastgd, "np": np}):
        runner.run(test)
    assert not runner.failures


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_pages(page):
    text = page.read_text()
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    if blocks := re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        Path("page.py").write_text("\n".join(blocks))
        subprocess.run([sys.executable, "-W", "error::UserWarning:__main__", "page.py"], check=True)
