"""Print pip constraints that hold each dependency at its declared lower bound."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = [lines for extra, lines in project["optional-dependencies"].items() if extra != "dev"]
for lines in (project["dependencies"], *extras):
    for requirement in map(Requirement, lines):
        [lowest] = (bound.version for bound in requirement.specifier if bound.operator == ">=")
        print(f"{requirement.name}=={lowest}")
