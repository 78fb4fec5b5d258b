"""stalewise from Python: `replay` for a whole DataFrame, and `Tracker` for live use.

The River estimators are in `stalewise.api.river`.
"""

from ..pipeline.alerts.findings import Finding
from ..pipeline.readings import InputError
from ..pipeline.settings import (
    FeedSettings,
    GroupSettings,
    RetentionSettings,
    RoleInput,
    RoleSettings,
    Settings,
)
from .advice import Advice, PollPlan
from .answers import Belief, TimeToReach, Update
from .history import Replay, replay
from .tracker import Tracker

__all__ = [
    "Advice",
    "Belief",
    "FeedSettings",
    "Finding",
    "GroupSettings",
    "InputError",
    "PollPlan",
    "Replay",
    "RetentionSettings",
    "RoleInput",
    "RoleSettings",
    "Settings",
    "TimeToReach",
    "Tracker",
    "Update",
    "replay",
]
