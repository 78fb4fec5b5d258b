"""What the name of a column says about it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile

from .units import CURRENCY

INFLUX_YIELD = "_yield"  # a column that is added to a Flux query's rows if it has several results


@lru_cache(4096)
def _words(name: str) -> tuple[str, ...]:
    """The name's words in lower case, without a unit in brackets."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"[(\[].*[)\]]", " ", name[:300]))
    return tuple(re.findall(r"[^\W_]+", spaced.casefold()))


# In order of preference.
_TIMES = _words(
    "time timestamp unixtimestamp unixtime datetime lastchanged lastupdated ts epoch "
    "zeitstempel date datum fecha zeit t year"
)
# As keys. In a message no cells are sampled, so only these sure names count.
MESSAGE_TIMES = _words(
    "time timestamp ts datetime lastseen lastupdated lastchanged eventtime eventtimestamp "
    "readingtime timestampms timems measuredat observedat recordedat takenat sampledat"
)
_TIME_WORDS = set(_words("time timestamp datetime date datum ts dt stamp epoch at seconds uhrzeit"))
_TIME_UNITS = _words("s sec ms millis us ns utc local iso")
_TICKS = {"ns": 1e9, "us": 1e6, "ms": 1e3, "millis": 1e3, "min": 1 / 60, "h": 1 / 3600}
_DATE_WORDS = set(_words("date datum fecha day month year giorno jour dia"))
_FEEDS = _words(
    "feed entity sensor device account wallet address series metric topic symbol ticker asset "
    "token coin meter channel station host node field variable parameter item signal konto"
)
_NAMING_WORDS = _words("id name key no nr number code type")
_MAYBE_FEEDS = _words("name id key label tag tags location room site source measurement")
_VALUES = _words("value reading val wert messwert valor valeur")
BALANCES = set(_words("balance bal saldo kontostand solde"))
_COMMENTS = set(
    _words("unit units status state note notes comment comments description memo quality flag")
    + _words("remark remarks currency message")
)
_EQUIPMENT = _words("serial sn mac imei deveui eui ean mpan mprn nmi pod cups obis register")
_IDENTIFIERS = _words(
    "id uuid guid hash txhash txid blockno nonce iban serial imei iccid deveui ean gtin mpan mprn "
    "nmi bsb blz zip firmware version seq eui mac crc checksum"
)
_ROW_NUMBERS = _words(
    "index idx row nr unnamed0 reference ref record rec recno recnum rownum seqno seqnum "
    "sequence fcnt fport specversion transactionindex logindex"
)
_JOINED_IDENTIFIER = re.compile(
    r".+(nummer|nummer[0-9]|numero)|(ean|bar|post|zip|sort|status|error)code.*"
    r"|(user|order|trade|tx|trans|transaction|transfer|row|record|entry|event|msg|message|packet"
    r"|session|customer|serial|block|account|device|sensor|meter|station|node)(id|no|nr|number)"
    r"|(tag|item|point|mote|logger|chip|client|channel|site|location|asset|esi|esp[0-9]+)id"
)
_ROW_COUNTERS = set(
    _words("no n num number line sample scan sweep frame packet entry item msg message lfd block")
)
_ONE_SIDE = _words(
    "valuein valueout debit credit debits credits paidin paidout moneyin moneyout deposit deposits "
    "withdrawal withdrawals debitamount creditamount soll haben débit crédit"
)
_AMOUNTS = _words("amount amt betrag umsatz bedrag montant importe importo belopp kwota")
_FEES = set(_words("fee fees txnfee txfee gas commission gebühr gebühren frais"))
_ACCOUNTS = set(_words("account wallet asset coin token konto rekening compte cuenta portfolio"))
_COUNTERPARTIES = set(
    _words("counterparty counter contra payee payer merchant beneficiary recipient sender partner")
    + _words("destination to from other tegenrekening gegenkonto empfänger auftraggeber contract")
)
_KINDS = set(_words("type kind direction side operation action typ art indicator dc cd dr cr"))
_PAYMENT_WORDS = set(_words("description memo details narrative category label note method"))
_UNITS = set(_words("unit units uom currency ccy währung einheit devise"))
_DATE_PARTS = [
    _words(part)
    for part in (
        "year yr yyyy yy jahr",
        "month mon mo mm monat",
        "day dy dd tag",
        "hour hr hh stunde",
        "minute min mn mm2",
        "second sec ss",
    )
]


def key(name: str) -> str:
    """The name without case, punctuation and unit."""
    return "".join(_words(name))


def unique(names: Iterable[str]) -> list[str]:
    """Names for all columns: an unnamed one goes by its number, a repeated one is numbered."""
    seen: dict[str, int] = {}
    for number, name in enumerate(names, 1):
        first = name = " ".join(name.split()) or f"column {number}"
        while name in seen:
            seen[first] += 1
            name = f"{first} ({seen[first]})"
        seen[name] = 1
    return list(seen)


def is_unnamed(name: str) -> bool:
    return re.fullmatch(r"column [0-9]+", name) is not None


def time_rank(name: str) -> int | None:
    """The place of the name among the usual names of a time column."""
    if name.strip() == "T":  # a temperature
        return None
    bare = "".join(word for word in _words(name) if word not in _TIME_UNITS)
    return _TIMES.index(bare) if bare in _TIMES else None


def mentions_time(name: str) -> bool:
    return time_rank(name) is not None or not _TIME_WORDS.isdisjoint(_words(name))


def means_date(name: str) -> bool:
    """Whether small numbers under this name are dates in some format, rather than seconds."""
    return key(name) == "datetime" or not _DATE_WORDS.isdisjoint(_words(name))


def stated_ticks(name: str) -> float:
    """Ticks in a second by the unit that the name states, as in "time (ms)"; 1 if none."""
    last = re.findall(r"[^\W_]+", name.casefold())[-1:]
    return _TICKS.get("".join(last), 1.0)


def means_other_time(name: str) -> bool:
    """Whether this is when a reading was handled or will lapse, rather than when it was taken."""
    stems = ("receiv", "ingest", "insert", "upload", "import", "export", "creat", "modif", "sync")
    return any(word.startswith((*stems, "expir", "install", "due")) for word in _words(name))


def means_booking(name: str) -> bool:
    """Whether this is when a payment reached the balance."""
    stems = ("complet", "post", "book", "settle", "clear", "process", "finish", "buchung", "boek")
    return any(word.startswith(stems) for word in _words(name))


def means_end(name: str) -> bool:
    return not {"end", "until", "to", "stop", "bis"}.isdisjoint(_words(name))


def means_time_of_day(name: str) -> bool:
    hours = ("time", "hour", "hr", "hourending", "he", "hhmm", "stunde", "heure", "hora", "ora")
    return key(name) in (*hours, "period", "settlementperiod", "interval", "quarter", "halfhour")


def means_part_of_day_or_week(name: str) -> bool:
    cycles = {"weekday", "dow", "wochentag", "shift", "period", "season"}
    return mentions_time(name) or means_date(name) or not cycles.isdisjoint(_words(name))


def date_part(name: str) -> int | None:
    """0 for a column of years, 1 for months, and so on to 5 for seconds."""
    bare = "mm2" if name == "mm" else key(name)
    return next((place for place, words in enumerate(_DATE_PARTS) if bare in words), None)


def date_parts(columns: Iterable[str]) -> tuple[str, ...]:
    """The columns of year, month and any finer parts, if a date is spread over several."""
    found = {date_part(name): name for name in reversed(list(columns))}
    parts = tuple(found[place] for place in takewhile(found.__contains__, range(len(_DATE_PARTS))))
    return parts if len(parts) > 1 else ()


def qualifiers(name: str) -> set[str]:
    """The words that say which time or unit this is, as "start" does in "Start date"."""
    return set(_words(name)) - _TIME_WORDS - _DATE_WORDS - _UNITS


def means_duration(name: str) -> bool:
    return not {"duration", "elapsed", "pace", "length"}.isdisjoint(_words(name))


def may_qualify_feed(name: str) -> bool:
    """Whether the column may tell apart several series of one device."""
    return may_mean_feed(name) or key(name) in ("type", "kind", "quantity", "measure", "unit")


def means_equipment(name: str) -> bool:
    """Whether the column holds the number under which a device or connection is registered."""
    return key(name).startswith("eancode") or any(word in _EQUIPMENT for word in _words(name)[:2])


def means_account(name: str) -> bool:
    words = _words(name)
    return bool(words) and words[-1] in (*_ACCOUNTS, "address") and not means_fee(name)


def means_counterparty(name: str) -> bool:
    return not _COUNTERPARTIES.isdisjoint(_words(name))


def means_kind(name: str) -> bool:
    return not _KINDS.isdisjoint((*_words(name), key(name)))


def means_status(name: str) -> bool:
    return not {"status", "state", "cleared", "reconciled"}.isdisjoint(_words(name))


def describes_payment(name: str) -> bool:
    return means_kind(name) or not _PAYMENT_WORDS.isdisjoint(_words(name))


def means_unit(name: str) -> bool:
    """Whether the column holds the unit or currency of the row's value, amount or balance."""
    subject = qualifiers(name) - {*_VALUES, *_AMOUNTS, *BALANCES, *_ACCOUNTS}
    return not _UNITS.isdisjoint(_words(name)) and subject <= {
        "code",
        "of",
        "measure",
        "measurement",
    }


def unit_subject(name: str) -> set[str]:
    """What the column holds the unit of, as "price" for "Price currency"."""
    return set() if _UNITS.isdisjoint(_words(name)) else qualifiers(name)


def states_currency(name: str) -> bool:
    return re.search(rf"(?<![A-Za-z])(?:{CURRENCY})(?![A-Za-z])", name) is not None


def means_feed(name: str) -> bool:
    return any(key(name).removesuffix(word) in _FEEDS for word in ("", *_NAMING_WORDS))


def may_mean_feed(name: str) -> bool:
    words = _words(name)
    return key(name) in _MAYBE_FEEDS or (bool(words) and words[-1] in _FEEDS + _MAYBE_FEEDS)


def means_value(name: str) -> bool:
    return key(name) in _VALUES


def means_balance(name: str) -> bool:
    return not BALANCES.isdisjoint(_words(name))


def closing_balances(columns: Iterable[str]) -> list[str]:
    """The balances among the columns, without any from before the row's change."""
    balances = list(filter(means_balance, columns))
    earlier = {"before", "previous", "prev", "prior", "opening", "beginning", "starting", "old"}
    return [name for name in balances if earlier.isdisjoint(_words(name))] or balances


def means_comment(name: str) -> bool:
    return not _COMMENTS.isdisjoint(_words(name))


def means_transfer(name: str) -> bool:
    words = [word for word in _words(name) if not re.fullmatch(CURRENCY, word.upper())]
    bare = "".join(word for word in words if word not in ("transaction", "net", "gross"))
    return bare in _AMOUNTS or means_one_side(name)


def means_one_side(name: str) -> bool:
    """Whether the column holds only what came in, or only what went out."""
    return key(name).removesuffix("amt") in _ONE_SIDE


def means_fee(name: str) -> bool:
    return not _FEES.isdisjoint(_words(name))


def means_quantity(name: str) -> bool:
    """Whether the name says that its numbers are measured, whatever they look like."""
    unit = re.search(r"[(\[]\D", name) is not None
    return unit or means_value(name) or means_balance(name) or means_transfer(name)


def may_count_rows(name: str) -> bool:
    words = set(_words(name)) - {"count", "counter", "cnt"}
    return name != "NO" and (words <= _ROW_COUNTERS if words else key(name) == "counter")


def means_identifier(name: str) -> bool:
    words = _words(name)
    if name.endswith("#") or key(name) in _ROW_NUMBERS or _JOINED_IDENTIFIER.fullmatch(key(name)):
        return True
    if len(words) > 1 and (words[0] == "id" or words[-1] in ("no", "nr", "number", "code")):
        return True
    return bool(words) and words[-1] in _IDENTIFIERS
