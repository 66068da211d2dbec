"""Every object of the API reference documents its parameters and result, and has an example that runs."""

import doctest
import inspect
import pkgutil
import re
from pathlib import Path

import pytest
from sphinx.ext.napoleon import Config, NumpyDocstring

API_PAGE = Path(__file__).parents[1] / "book" / "api.md"
OBJECT_NAMES = re.findall(r"^   ~(replicate\.[\w.]+)$", API_PAGE.read_text("utf-8"), re.MULTILINE)


def list_public_methods(documented_object):
    """Return the public methods that a class defines or inherits from this package."""
    if not inspect.isclass(documented_object):
        return []
    methods = inspect.getmembers(documented_object, inspect.isfunction)
    return [
        method
        for name, method in methods
        if not name.startswith("_") and inspect.unwrap(method).__module__.startswith("replicate")
    ]


def parse_docstring(documented_object):
    """Return the docstring as reStructuredText fields."""
    return str(NumpyDocstring(inspect.getdoc(documented_object) or "", Config(napoleon_use_param=True)))


@pytest.mark.parametrize("name", OBJECT_NAMES)
def test_docstring_describes_every_parameter(name):
    documented_object = pkgutil.resolve_name(name)
    for function in [documented_object, *list_public_methods(documented_object)]:
        expected_names = set(inspect.signature(function).parameters) - {"self"}
        described_names = set(re.findall(r":param [\\*]*(\w+):", parse_docstring(function)))
        assert described_names == expected_names, function.__qualname__


@pytest.mark.parametrize("name", OBJECT_NAMES)
def test_docstring_describes_return_value(name):
    documented_object = pkgutil.resolve_name(name)
    for function in list_public_methods(documented_object) or [documented_object]:
        if inspect.isfunction(function) and inspect.signature(function).return_annotation is not None:
            assert ":returns:" in parse_docstring(function), function.__qualname__


@pytest.mark.parametrize("name", OBJECT_NAMES)
def test_docstring_example_gives_its_output(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    docstring = pkgutil.resolve_name(name).__doc__
    examples = doctest.DocTestParser().get_doctest(docstring, {}, name, None, None)
    failed_count, attempted_count = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(
        examples
    )
    assert attempted_count > 0
    assert failed_count == 0
