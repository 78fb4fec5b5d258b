"""Alerts on the model itself: intervals that miss too often, and losses to persistence."""

from __future__ import annotations

from ...simd.compiling import kernel
from ..fleet.row import Feed
from . import bets
from .raising import raise_alert
from .record import (
    MISCALIBRATED,
    UNSKILLED,
    Log,
    clear_alert,
)
from .watch import HISTORY

MISS_TOLERANCE = 0.125  # the 90% interval may miss this often
LOSS_TOLERANCE = 0.03  # of persistence's usual loss


@kernel
def note_scores(
    feed: Feed,
    slot: int,
    below: float,
    at_or_below: float,
    loss: float,
    their_loss: float,
    log: Log,
) -> None:
    """The reading's rank in its forecast, and the pinball losses of the model and persistence."""
    health, tally = feed.health, feed.tally
    span = max(at_or_below - below, 1e-9)
    missed = min(max((0.05 - below) / span, 0.0) + max((below + span - 0.95) / span, 0.0), 1.0)
    if feed.readings < HISTORY:
        return
    bets.play(health.misses, 1.0 + 2.5 * (missed - MISS_TOLERANCE), missed)
    # Wins count in full, or many small losses would outweigh a few large wins that repay them.
    excess = min((loss - their_loss) * tally.scored / max(tally.persistence.pinball, 1e-280), 2.0)
    bets.play(health.losses, max(1.0 + 0.25 * (excess - LOSS_TOLERANCE), 0.0), loss > their_loss)
    for alert, bet in ((MISCALIBRATED, health.misses), (UNSKILLED, health.losses)):
        if bets.won(bet):
            raise_alert(feed, slot, alert, feed.cadence.last_time, log)
        elif bets.lost(bet):
            clear_alert(health, alert)
