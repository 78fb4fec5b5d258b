"""The import directions of the architecture."""

import ast
from importlib.util import resolve_name

import pytest

# A folder may import itself, and whatever lies under these names.
ALLOWED = {
    "simd": [],
    "scoring": ["simd"],
    "pipeline": ["simd", "scoring"],
    "storage": ["simd", "scoring", "pipeline"],
    "connectors": [  # they make batches, and never see an engine
        "simd.compiling",
        "pipeline.names",
        "pipeline.readings",
        "pipeline.settings",
        "pipeline.wording",
        "storage.shards.backlog",
        "storage.wallets.transfers",
    ],
    "dashboards": [  # they read views, and the values that views answer with
        "scoring",
        "pipeline.alerts",
        "pipeline.decisions.advice.FleetAdvice",
        "pipeline.decisions.schedule.Spending",
        "pipeline.names",
        "pipeline.readings",
        "pipeline.recurrence.calls.Beliefs",
        "pipeline.settings",
        "pipeline.steps",
        "pipeline.views",
        "pipeline.wording",
        "storage.alert_log",
    ],
    "service": ["scoring", "pipeline", "storage", "connectors", "dashboards"],
    "api": ["scoring", "pipeline", "storage", "connectors", "service"],
    "cli": [
        "simd.fingerprint",
        "scoring",
        "pipeline",
        "storage",
        "connectors",
        "dashboards",
        "service",
    ],
}
# A part of `pipeline` may import itself, and the parts on earlier lines.
PIPELINE_LAYERS = [
    ["names", "readings", "steps", "wording"],
    ["settings"],
    ["beliefs"],
    ["detectors"],
    ["fleet"],
    ["alerts"],
    ["recurrence"],
    ["causes", "order", "retention", "stages"],
    ["groups", "roles"],
    ["engine"],
    ["views"],
    ["decisions"],
]
DEPTHS = {part: depth for depth, layer in enumerate(PIPELINE_LAYERS) for part in layer}


def imported(source, package):
    """The full name of all that a module imports, also within functions."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def forbidden(source, module):
    _, folder, part, *_ = module.split(".")
    names = [folder, *ALLOWED[folder]]
    if folder == "pipeline":
        earlier = [name for name, depth in DEPTHS.items() if depth < DEPTHS.get(part, 0)]
        names[:1] = [f"pipeline.{name}" for name in (part, *earlier)]
    allowed = tuple(f"stalewise.{name}." for name in names)
    package = module.rpartition(".")[0]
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
            (checkout / path).read_bytes(), ".".join(["stalewise", *path.with_suffix("").parts])
        )
    }
    assert not found


@pytest.mark.parametrize(
    ("module", "source"),
    [
        ("scoring.tally", "from ..pipeline.readings import Batch"),
        ("pipeline.readings", "from .. import cli"),
        ("pipeline.readings", "def late():\n    import stalewise.connectors.files"),
        ("pipeline.readings", "import benchmarks.papers"),
        ("pipeline.fleet.row", "from ..alerts.table import ALERTS"),
        ("pipeline.order.buffers", "from ..retention import budget"),
        ("pipeline.roles.routing", "from ..engine.core import Engine"),
        ("connectors.files.text", "from ...pipeline import engine"),
        ("connectors.files.text", "from ...pipeline.readings_and_more import Batch"),
        ("dashboards.metrics", "from ..pipeline.recurrence.calls import Beliefs, run"),
        ("api.tracker", "from stalewise.dashboards import metrics"),
        ("cli.main", "from ..api import Tracker"),
    ],
)
def test_an_import_the_wrong_way_is_caught(module, source):
    assert len(forbidden(source, f"stalewise.{module}")) == 1
