"""A format that is not read is refused by its name."""

import gzip
import io
import tarfile
import zipfile

import pytest

from stalewise.pipeline.readings import InputError

TABLE = b"time,level\n0,1\n"


def zipped(name):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr(name, TABLE)
    return out.getvalue()


FORMATS = [
    ("XML", '<?xml version="1.0"?>\n<log>\n<row time="0" level="1,5"/>\n</log>'),
    ("XML", "<log><row>1</row></log>"),
    ("Green Button XML", '<feed xmlns:espi="http://naesb.org/espi"></feed>'),
    ("an HTML page", "\n<!DOCTYPE html><title>Sign in</title>"),
    ("an OFX statement", "OFXHEADER:100\nDATA:OFXSGML\n"),
    ("a QIF statement", "!Type:Bank\nD02/17/2026\nT-5.00\n^\n"),
    ("an MT940 statement", ":20:STATEMENT\r\n:25:1234/5678\r\n"),
    ("NEM12", "100,NEM12,202602170600,FROM,TO\n200,ABCD123456,E1,1,E1,N1,7,kWh,30,\n"),
    ("NEM12", "200,ABCD123456,E1,1,E1,N1,7,kWh,30,\n300,20260217,1,2\n"),
    ("Prometheus' text format", "# TYPE up gauge\nup 1\n"),
    ("Prometheus' text format", 'up{job="a",zone="b"} 1 1771308000000\n'),
    ("SenML", '[{"bn": "tank:", "bt": 1771308000, "n": "level", "v": 3}]'),
    ("packed twice, with gzip", gzip.compress(gzip.compress(TABLE))),
    ("a tar archive", gzip.compress(tarfile.TarInfo("a.csv").tobuf())),
    ("a zip archive", zipped("a.csv")),
    ("an OpenDocument file", zipped("content.xml")),
    ("an Arrow or Feather file", b"ARROW1\0\0"),
    ("a Python pickle", b"\x80\x04\x95"),
]


@pytest.mark.parametrize(("name", "content"), FORMATS, ids=[name for name, _ in FORMATS])
def test_the_format_is_named(read, name, content):
    with pytest.raises(InputError, match=f"This is {name}"):
        read(content)


@pytest.mark.parametrize(
    "top",
    [
        "<DATE>,<CLOSE>",
        "Logger id=7\ndate,close",
        "# site=north\ndate,close",
        "Export a=1,b=2\ndate,x",
    ],
)
def test_a_table_that_only_begins_like_another_format_is_read(read, top):
    assert read(f"{top}\n2026-02-17,1.5\n").values == [1.5]
