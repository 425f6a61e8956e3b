"""Runs last, by its name, to see which C functions the other tests have reached."""

import runpy
import subprocess
from importlib.metadata import version
from pathlib import Path

import pytest

import libmoose
from libmoose import _native, _prototypes

HERE = Path(__file__).resolve().parent


def test_the_prototypes_are_those_of_the_headers():
    generate = runpy.run_path(HERE.parent / "generate_prototypes.py")["generate"]
    assert Path(_prototypes.__file__).read_text() == generate(), "run generate_prototypes.py"


def test_every_exported_function_is_bound():
    path = next(
        word for word in Path("/proc/self/maps").read_text().split() if "libmoose.so" in word
    )
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", path], text=True).split()
    exported = {symbol.split("@")[0] for symbol in symbols if symbol.startswith("moose_")}
    assert exported == set(_prototypes.FUNCTIONS)


def test_the_package_has_the_version_of_the_library():
    assert libmoose.version() == version("libmoose")


def test_every_function_is_reached_through_the_package(request):
    needed = set(HERE.glob("test_*.py")) - {HERE / "test_plot.py", HERE / "test_sklearn.py"}
    if needed - {item.path for item in request.session.items}:
        pytest.skip("needs all the other tests to have run")
    # That one stands in only for a missing message.
    assert set(_prototypes.FUNCTIONS) - set(vars(_native.lib)) == {"moose_status_message"}
