import json
import os
import shutil
import site
import subprocess
import sys
import zipfile

import pytest

FOLDERS = (
    "api",
    "cli",
    "connectors",
    "dashboards",
    "pipeline",
    "scoring",
    "service",
    "simd",
    "storage",
)


@pytest.mark.slow
def test_a_wheel_holds_every_module_and_runs(checkout, tmp_path):
    tree, installed = tmp_path / "tree", tmp_path / "installed"
    for folder in FOLDERS:
        shutil.copytree(
            checkout / folder, tree / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(checkout / name, tree)
    modules = {f"stalewise/{path.relative_to(tree)}" for path in tree.rglob("*.py")}
    static = {f"stalewise/{path.relative_to(tree)}" for path in tree.rglob("static/*")}

    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tree, check=True, capture_output=True)
    with zipfile.ZipFile(next(tree.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.endswith(".py")} == modules
        assert static and static <= set(wheel.namelist())
        wheel.extractall(installed)

    # -S keeps the editable install out. The sweep needs only one small kernel compiled.
    script = "import sys; from stalewise.cli.main import main; sys.exit(main())"
    paths = os.pathsep.join([str(installed), *site.getsitepackages()])

    def sweep():
        return subprocess.run(
            [sys.executable, "-S", "-c", script, "sweep", "-", "--json"],
            input="time,feed,value\n0,a,1\n5,a,2\n",
            env=os.environ | {"PYTHONPATH": paths, "STALEWISE_CACHE": str(tmp_path / "cache")},
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=True,
        )

    first, second = sweep(), sweep()
    assert json.loads(first.stdout)["feeds"]["a"]["pairs"] == 1
    assert (first.stderr.count("Compiling"), second.stderr) == (1, "")
