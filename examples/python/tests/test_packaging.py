"""Which library the package loads, and what its two build files declare."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import libmoose

ROOT = Path(__file__).parents[3]


def test_both_build_files_describe_one_package():
    tomllib = pytest.importorskip("tomllib")
    whole, alone = (
        tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]
        for folder in (ROOT, ROOT / "examples/python")
    )
    for key in (whole.keys() | alone.keys()) - {
        "readme",
        "license",
        "license-files",
        "classifiers",
    }:
        assert whole[key] == alone[key]
    assert f"Version: {whole['version']}\n" in (ROOT / "examples/r/DESCRIPTION").read_text("utf-8")


@pytest.mark.skipif(sys.platform != "linux", reason="names the Linux library")
def test_a_damaged_copy_of_the_library_is_named_and_not_passed_over(tmp_path):
    package = Path(libmoose.__file__).parent
    shutil.copytree(package, tmp_path / "libmoose", ignore=shutil.ignore_patterns("*.so.1"))
    own = tmp_path / "libmoose/libmoose.so.1"
    own.write_text("not a library")
    command = [sys.executable, "-c", "import libmoose"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert f"ImportError: {own}" in done.stderr
