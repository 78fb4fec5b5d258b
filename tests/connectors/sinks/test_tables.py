import csv
import math

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from stalewise.connectors.sinks.tables import TableWriter, refuse_overwrite
from stalewise.pipeline.readings import InputError

READERS = {
    "csv": lambda path: pd.read_csv(path, converters={"value": lambda cell: float(cell or "nan")}),
    "csv.gz": lambda path: pd.read_csv(
        path, converters={"value": lambda cell: float(cell or "nan")}
    ),
    "jsonl": lambda path: pd.read_json(path, lines=True, precise_float=True),
    "parquet": pd.read_parquet,
}


def table(feeds, values):
    return pa.table({"feed": pa.array(feeds).dictionary_encode(), "value": values})


def write(path, *tables):
    with TableWriter(str(path), table(["a"], [1.0]).schema) as writer:
        for one in tables:
            writer.write(one)


@pytest.mark.parametrize("extension", READERS)
def test_numbers_and_names_round_trip(tmp_path, extension):
    feeds, values = ["a,b", 'c"d', "é", "f"], [0.1 + 0.2, 7e15 + 1, 1790000000.123456, math.nan]
    path = tmp_path / f"out.{extension}"
    write(path, table(feeds[:2], values[:2]), table(feeds[2:], values[2:]).to_batches()[0])
    frame = READERS[extension](path)
    assert frame["feed"].tolist() == feeds
    np.testing.assert_array_equal(frame["value"], values)


def test_the_header_is_plain_and_nan_is_empty(capsysbinary):
    write("-")
    write("-", table(["a"], [math.nan]))
    assert capsysbinary.readouterr().out == b'feed,value\nfeed,value\n"a",\n'


def test_names_cannot_run_as_formulas(tmp_path):
    names = ["=1+1", "+1", "-1", "@SUM(A1)", "\tx", " =1"]
    write(tmp_path / "out.csv", table([*names, "a=b"], [-1.0] * 7))
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))[1:]
    assert rows == [["'" + name, "-1"] for name in names] + [["a=b", "-1"]]


def test_a_failed_run_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "out.csv").write_text("old")
    rows = table(["a"], [1.0])
    with pytest.raises(KeyboardInterrupt), TableWriter(str(path), rows.schema) as writer:
        writer.write(rows)
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.parametrize("name", ["absent/out.csv", ".", "out.xlsx"])
def test_an_output_that_cannot_be_written_is_named(tmp_path, name):
    with pytest.raises(InputError, match=tmp_path.name):
        write(tmp_path / name)


def test_an_output_is_never_an_input_or_another_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (source := tmp_path / "in.csv").write_text("")
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    for output in ("./in.csv", "soft.csv", "hard.csv"):
        with pytest.raises(InputError, match="is an input"):
            refuse_overwrite([output], [str(source)])
    with pytest.raises(InputError, match="two outputs"):
        refuse_overwrite(["new.csv", None, str(tmp_path / "new.csv")], [str(source)])
    refuse_overwrite(["new.csv", "-", None], [str(source), "-"])
