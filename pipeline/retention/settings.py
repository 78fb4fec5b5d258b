"""What a user may declare about eviction."""

from __future__ import annotations

from typing import Annotated, Literal

import msgspec

PolicyName = Literal["lfu", "lru", "exponential", "power_law", "value_aware"]


class RetentionSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    policy: PolicyName = "value_aware"
    half_life: Annotated[float, msgspec.Meta(gt=0)] = 7 * 86400.0  # of a use, for "exponential"
