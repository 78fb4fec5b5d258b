"""Everything that is kept about one feed. It has a fixed size, and starts as zeros."""

from __future__ import annotations

from ...scoring.by_age import Pending
from ...scoring.persistence import Persistence
from ...scoring.tally import Tally
from ...simd.records import Count, Flag, Record, Short, Single, Small, reader
from ..beliefs.cadence import Cadence
from ..beliefs.counters import Counter
from ..beliefs.drain.flow import Flow
from ..beliefs.drain.spending import Burn
from ..beliefs.drain.top_ups import TopUps
from ..beliefs.numeric.glitches import Glitches
from ..beliefs.numeric.lattice import Lattice
from ..beliefs.numeric.levels import Levels
from ..beliefs.numeric.resets import Resets
from ..beliefs.on_off.fusion import Fusion
from ..beliefs.on_off.role import Drive
from ..beliefs.on_off.role_score import Truth
from ..beliefs.on_off.switch import Switch
from ..beliefs.outlook.history import PathHistory
from ..beliefs.zones import Zone
from ..detectors.outflows import Outflows
from ..detectors.presence import Presence
from ..detectors.rearm import Rearm
from ..detectors.repetition import StateRuns
from ..detectors.state import AlertState

INFER, YES, NO = range(3)


class Declared(Record, permanent=True):
    """The feed's settings, in the form that kernels read."""

    without: Short
    feed_class: Small
    on_off: Small  # these three are INFER, YES or NO
    on_change: Small
    counter: Small
    rearm: Flag
    below: float
    above: float
    probability: Single  # of being past those limits, at which to alert; 0 with no limits
    minimum: float  # infinite unless declared
    maximum: float
    zone: Zone
    availability: Flag  # its name is that of an availability topic
    within: Single  # seconds of warning that are wanted; 0 for none
    drains: Small  # INFER, YES or NO
    stale_after: Single  # 0 unless declared
    detector: Small  # of activity, such as motion: YES, NO for a contact or a relay, or INFER
    grouped: Flag


class OnOff(Record):
    switch: Switch
    rearm: Rearm
    runs: StateRuns


class Role(Record, permanent=True):
    drive: Drive
    truth: Truth
    heard: int
    fingerprint: Count  # of its declaration


class Drain(Record):
    flow: Flow
    burn: Burn
    top_ups: TopUps
    outflows: Outflows


class Model(Record, union=True):
    """`is_role` and `numeric` say which of these a row holds."""

    levels: Levels
    on_off: OnOff
    role: Role


class Feed(Record, permanent=True, shares=("history", "fusion")):
    model: Model
    persistence: Persistence
    cadence: Cadence
    tally: Tally
    lattice: Lattice
    counter: Counter
    resets: Resets
    glitches: Glitches
    drain: Drain
    health: AlertState
    presence: Presence
    declared: Declared
    readings: int
    last_value: float
    unit: float  # the size of the first move; 0 until the numeric model has started
    surprise: Single
    provenance: Short  # of the last reading; see `downtime`
    octaves: Small  # from the unit up to the largest move that was learned from
    numeric: Flag  # it is no on/off feed
    known_on_off: Flag  # by declaration, by its words, or by flipping between 0 and 1 twice
    said_on_off: Flag  # by declaration or by its words
    summed: Flag  # its last reading was a sum of transfers
    is_role: Flag  # the row is a declared role's, and has no readings of its own
    drift_excused: Flag  # `drifted` holds, but is not shown, as the feed's group accounts for it
    pending: Pending
    history: PathHistory  # last, and not prefetched, as a reading touches little of it
    fusion: Fusion  # a role has this in its place


feed_at = reader(Feed)
