import json
import os
import shutil
import site
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import requires

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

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


HEAVY = {"pyspark", "py4j", "s3fs", "aiobotocore", "botocore", "polars", "duckdb", "moto"}
HEAVY |= {"fastavro", "grpcio", "grpcio-tools", "protobuf", "confluent-kafka"}


def pulled_in(lines, extras=("",)):
    """All that pip would install for these requirements, by the installed packages' metadata."""
    for each in map(Requirement, lines):
        if not each.marker or any(each.marker.evaluate({"extra": extra}) for extra in extras):
            yield canonicalize_name(each.name)
            yield from pulled_in(requires(each.name) or (), ("", *each.extras))


def test_a_plain_installation_has_no_heavy_extra(checkout):
    project = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]
    assert not HEAVY & set(pulled_in(project["dependencies"]))
    assert {"pyspark", "py4j"} <= set(pulled_in(project["optional-dependencies"]["spark"]))


def test_without_the_extras_replay_works_and_spark_names_its_extra():
    missing = [*HEAVY, "grpc", "grpc_tools", "google", "confluent_kafka"]
    script = f"""
import sys
sys.modules.update(dict.fromkeys({missing}))
import stalewise.cli.commands.replay, stalewise.cli.commands.run, stalewise.api, pandas
print(stalewise.api.replay(pandas.DataFrame(dict(time=[0], value=[1]))).counts)
import stalewise.api.spark
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "{'accepted': 1}\n"
    assert done.stderr.endswith("pip install 'stalewise[spark]'.\n")
