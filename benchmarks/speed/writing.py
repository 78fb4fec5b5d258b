"""Writes the synthetic history in one of the forms that files have."""

from __future__ import annotations

import gzip
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv
import pyarrow.parquet

from ..synthetic import START, history

compute: Any = pyarrow.compute

UNAVAILABLE_EVERY = 200
WIDEST = 1000


class Row(msgspec.Struct, gc=False):
    time: float
    feed: str
    value: float | str


def csv(table: pa.Table, path: Path, header: str | None = None) -> None:
    plain = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    with path.open("wb") as file:
        file.write(f"{header or ','.join(table.column_names)}\n".encode())
        pyarrow.csv.write_csv(table, file, plain)


def shuffled(table: pa.Table, path: Path) -> None:
    csv(table.take(np.random.default_rng(0).permutation(len(table))), path)


def home_assistant(table: pa.Table, path: Path) -> None:
    """As in a real export, the header names attributes that most rows lack."""
    table = table.take(np.argsort(table["feed"].combine_chunks().indices, kind="stable"))
    lost = np.arange(len(table)) % UNAVAILABLE_EVERY == UNAVAILABLE_EVERY - 1
    states = compute.if_else(lost, "unavailable", table["value"].cast(pa.string()))
    rows = pa.table([table["feed"], states, _iso(table["time"].to_numpy())], list("abc"))
    csv(rows, path, "entity_id,state,last_changed,current_temperature,hvac_action")


def wide(table: pa.Table, path: Path) -> None:
    """The feeds' values end to end, cut into columns, with a row each minute."""
    feeds = table["feed"].combine_chunks()
    values = table["value"].to_numpy()[np.argsort(feeds.indices, kind="stable")]
    columns = values.reshape(min(len(feeds.dictionary), WIDEST), -1)
    times = _iso(START + 60.0 * np.arange(columns.shape[1]))
    csv(pa.table({"Time": times} | {f"point {n}": it for n, it in enumerate(columns)}), path)


def gzipped(table: pa.Table, path: Path) -> None:
    csv(table, path)
    path.write_bytes(gzip.compress(path.read_bytes(), 1))


def json_lines(table: pa.Table, path: Path, mixed: bool = False) -> None:
    with path.open("wb") as file:
        for part in table.to_batches(1 << 20):
            rows = _rows(part)
            for row in rows[UNAVAILABLE_EVERY - 1 :: UNAVAILABLE_EVERY] if mixed else ():
                row.value = "unavailable"
            file.write(msgspec.json.Encoder().encode_lines(rows))


def line_protocol(table: pa.Table, path: Path) -> None:
    feeds, values = (table[name].cast(pa.string()) for name in ("feed", "value"))
    stamps = pa.array((table["time"].to_numpy() * 1000).round().astype(np.int64) * 10**6)
    parts = "reading,feed=", feeds, " value=", values, " ", stamps.cast(pa.string()), "\n"
    path.write_text("".join(compute.binary_join_element_wise(*parts, "").to_pylist()))


def transfers(table: pa.Table, path: Path) -> None:
    """Every feed is a wallet, which pays out small amounts and is now and then topped up."""
    random = np.random.default_rng(0)
    amounts = random.lognormal(2, 1, len(table)) * np.where(
        random.random(len(table)) < 0.05, 19, -1
    )
    hashes = _hexadecimal(random, len(table), 32)
    columns = {"time": table["time"], "wallet": table["feed"], "amount": amounts.round(2)}
    csv(pa.table(columns | {"hash": hashes}), path)


def xlsx(table: pa.Table, path: Path) -> None:
    with path.open("wb") as file:
        table.to_pandas().to_excel(file, index=False, engine="openpyxl")


def flood(names: int) -> pa.Table:
    """Addresses of 42 characters, ten a second."""
    random = np.random.default_rng(0)
    addresses = _hexadecimal(random, names, 20)
    values = random.lognormal(2, 1, names).round(2)
    return pa.table({"time": START + np.arange(names) // 10, "feed": addresses, "value": values})


def _hexadecimal(random: np.random.Generator, count: int, size: int) -> pa.Array:
    digits = np.frombuffer(random.bytes(size * count).hex().encode(), f"S{2 * size}")
    return pa.array(np.char.add(b"0x", digits)).cast(pa.string())


def _iso(times: np.ndarray) -> pa.Array:
    stamps = pa.array((times * 1000).round().astype("M8[ms]")).cast(pa.string())
    return compute.binary_join_element_wise(compute.replace_substring(stamps, " ", "T"), "Z", "")


def _rows(table: pa.Table | pa.RecordBatch) -> list[Row]:
    times, values = (table[name].to_numpy().tolist() for name in ("time", "value"))
    return list(map(Row, times, table["feed"].cast(pa.string()).to_pylist(), values))


WRITERS: dict[str, Callable[[pa.Table, Path], object]] = {
    "csv": csv,
    "shuffled": shuffled,
    "home-assistant": home_assistant,
    "wide": wide,
    "gzip": gzipped,
    "parquet": pyarrow.parquet.write_table,
    "json-lines": json_lines,
    "mixed-json-lines": lambda table, path: json_lines(table, path, mixed=True),
    "json": lambda table, path: path.write_bytes(msgspec.json.encode(_rows(table))),
    "line-protocol": line_protocol,
    "transfers": transfers,
    "xlsx": xlsx,
}


def main(path: str, readings: str, feeds: str, busiest_share: str, form: str) -> None:
    if form == "flood":
        csv(flood(int(readings)), Path(path))
    else:
        WRITERS[form](history(int(readings), int(feeds), float(busiest_share)), Path(path))


if __name__ == "__main__":
    main(*sys.argv[1:])
