"""The currencies and units that may stand beside a number."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

CURRENCY = (
    r"[A-Z]{0,2}\$|[€£¥₹₽₩₺₪₫₴₦฿₿Ξ¢]|kr\.?|Fr\.|zł|Kč|Ft|USD[TC]?|EUR|GBP|CHF|JPY|CNY|INR|CAD"
    r"|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|RON|TRY|RUB|UAH|BRL|MXN|ZAR|SGD|HKD|KRW|BTC|ETH|SOL|DAI"
    r"|AED|ARS|BGN|CLP|COP|EGP|IDR|ILS|ISK|KES|MYR|NGN|PHP|PKR|SAR|THB|TWD|VND"
    r"|ADA|ARB|ATOM|AVAX|BCH|BNB|BUSD|DOGE|LTC|MATIC|SHIB|TRX|WBTC|WETH|XLM|XMR|XRP|XTZ"
    r"|usd[tc]?|eur|btc|[Ee]ther|eth"
)
TICKER = re.compile(r"[a-z]{0,3}[A-Z]{2}[A-Z0-9]{0,8}(?:\.e)?")
_PREFIXES = {"n": 1e-9, "µ": 1e-6, "μ": 1e-6, "u": 1e-6, "m": 1e-3, "c": 1e-2, "h": 1e2, "k": 1e3}
_PREFIXES |= {"K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15, "": 1.0}
_PREFIXES |= {prefix: 1024.0**power for power, prefix in enumerate(["Ki", "Mi", "Gi", "Ti"], 1)}
_SCALABLE = r"(?i:Wh?|VAr?h?|V|Ah?|Hz|Pa|bar|Ohm)|J|Ω|N|S|Sv|g|m|s|[lL]|B|b|bit|bps"
_FIXED = (
    r"%(?: ?(?:RH|rH|H))?|‰|[°º] ?[CF]?|[℃℉CFKt]|m[²³23]|dB[mA]?|pp[mb]|lx|lm|psi|mmHg|inHg"
    r"|(?i:deg ?[CF]?|lux|rpm|bpm|mph|kph|kn|kt|ft|in|mi|gal|lbs?|oz|h|d|pcs|req|ops|sats?|g?wei"
    r"|(?:sec|min|hour|day|week|year|step|unit|watt|volt|byte)s?)"
)
_UNIT = re.compile(
    rf"(?:(?P<fixed>{_FIXED}|{CURRENCY})|(?P<prefix>{'|'.join(_PREFIXES)})(?P<base>{_SCALABLE}))"
    r"(?P<per>/[^\W\d]{1,5}[23]?)?"
)

# Other names for the same quantity, and multiples that have no prefix.
_SAME = {"€": "eur", "£": "gbp", "$": "usd", "us$": "usd", "₿": "btc", "ξ": "eth", "₹": "inr"}
_SAME |= {"ether": "eth"}
_SAME |= {"℃": "c", "℉": "f", "watt": "w", "volt": "v", "lux": "lx", "sec": "s", "ω": "ohm"}
_SECONDS = {"min": 60, "h": 3600, "hour": 3600, "d": 86_400, "day": 86_400, "week": 604_800}


class Unit(NamedTuple):
    """A unit as a multiple of its base: kW is 1000 W."""

    name: str
    base: str
    size: float


@lru_cache(1024)
def find_unit(name: str) -> Unit | None:
    """The unit of this name. Unknown text is none, so that a mistyped "2O" is not read as 2."""
    found = _UNIT.fullmatch(name)
    if not found:
        return None
    base, size = found["fixed"] or found["base"], _PREFIXES[found["prefix"] or ""]
    if base not in ("B", "S"):  # b is a bit, and s a second
        base = re.sub(r"^(?:[°º]|deg) ?(?=[cf])|(?<=[a-z]{3})s$", "", base.lower())
    if base in _SECONDS:
        base, size = "s", _SECONDS[base]
    return Unit(name, _SAME.get(base, base) + (found["per"] or ""), size)
