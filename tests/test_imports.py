"""The import directions in docs/architecture.md."""

import ast
from importlib.util import resolve_name

import pytest

# A folder may import itself, and whatever lies under these names.
ALLOWED = {
    "simd": [],
    "scoring": ["simd"],
    "pipeline": ["simd", "scoring"],
    "storage": ["simd", "scoring", "pipeline"],
    "connectors": ["pipeline.readings"],
    "dashboards": ["scoring", "pipeline.view", "pipeline.traces", "pipeline.readings"],
    "api": ["scoring", "pipeline", "connectors"],
    "service": ["scoring", "pipeline", "storage", "connectors", "dashboards"],
    "cli": ["scoring", "pipeline", "storage", "connectors", "dashboards", "service"],
}
# Single names beyond those. Each is an immutable value or a pure function, and gives no engine.
ALSO = {
    "connectors": [  # the simulated home declares its own feeds and roles
        f"pipeline.settings.{name}"
        for name in ("FeedSettings", "RoleInput", "RoleSettings", "Settings")
    ],
    "dashboards": [  # what the view's answers are made of, and patterns of feed names
        "pipeline.decisions.advice.Advice",
        "pipeline.decisions.schedule.Spending",
        "pipeline.engine.Beliefs",
        "pipeline.explanation.CLASSES",
        "pipeline.health.record.Alert",
        "pipeline.settings.matches",
    ],
}


def imported(source, package):
    """The full name of all that a module imports, also within functions."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def forbidden(source, package):
    folder = package.split(".")[1]
    allowed = tuple(
        f"stalewise.{name}." for name in (folder, *ALLOWED[folder], *ALSO.get(folder, ()))
    )
    ours = ("stalewise", "benchmarks", "tests", *ALLOWED)
    return [
        name
        for name in imported(source, package)
        if name.split(".")[0] in ours and not f"{name}.".startswith(allowed)
    ]


@pytest.mark.parametrize("folder", ALLOWED)
def test_imports_go_one_way(checkout, folder):
    paths = [path.relative_to(checkout) for path in (checkout / folder).rglob("*.py")]
    assert paths
    found = {
        f"{path} imports {name}"
        for path in paths
        for name in forbidden(
            (checkout / path).read_bytes(), ".".join(["stalewise", *path.parent.parts])
        )
    }
    assert not found


@pytest.mark.parametrize(
    ("package", "source"),
    [
        ("scoring.kernels", "from ...pipeline.readings import Batch"),
        ("pipeline", "from .. import cli"),
        ("pipeline", "def late():\n    import stalewise.connectors.files"),
        ("pipeline", "import benchmarks.papers"),
        ("connectors", "from ..pipeline import engine"),
        ("connectors", "from ..pipeline.readings_and_more import Batch"),
        ("dashboards.page", "from ...pipeline.engine import Beliefs, Engine"),
        ("api", "from stalewise.dashboards import metrics"),
        ("cli", "from ..api import Tracker"),
    ],
)
def test_an_import_the_wrong_way_is_caught(package, source):
    assert len(forbidden(source, f"stalewise.{package}")) == 1
