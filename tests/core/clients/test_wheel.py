"""The package's folders and data files are listed by hand in pyproject.toml, so a new one is easily left out."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[3]
NOT_SHIPPED = {"tests", "benchmarks", "build", "dist"}


@pytest.mark.slow
def test_the_wheel_holds_every_module_and_data_file_under_one_name(tmp_path):
    source = tmp_path / "source"
    for folder in CHECKOUT.iterdir():
        if (folder / "__init__.py").exists() and folder.name not in NOT_SHIPPED:
            shutil.copytree(folder, source / folder.name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for file in CHECKOUT.glob("*.py"):
        shutil.copy(file, source)
    expected = {f"skillkeep/{path.relative_to(source).as_posix()}" for path in source.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, source)

    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    built = subprocess.run([sys.executable, "-P", "-c", build], cwd=source, capture_output=True, text=True)

    assert built.returncode == 0, built.stderr
    with zipfile.ZipFile(next((source / "dist").glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
    assert {"skillkeep/cli/main.py", "skillkeep/core/store/db/schema/0001_core.sql"} <= expected
