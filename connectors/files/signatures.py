"""Formats that are not read, known by how they begin, so that they can be refused by name."""

from __future__ import annotations

import re

from ...pipeline.readings import InputError
from .compression import STARTS

_UNPACK, _EXPORT = "Unpack it first", "Export its readings as CSV"
_BINARY = {
    rb"\xd0\xcf\x11\xe0": "an old or encrypted Excel file. Save it as xlsx or CSV",
    rb"\xff\x06\x00\x00sNaPpY": f"packed with Snappy. {_UNPACK}",
    **{start: f"packed twice, with {name} inside. {_UNPACK}" for name, start in STARTS.items()},
    rb"7z\xbc\xaf": f"a 7z archive. {_UNPACK}",
    rb"Rar!\x1a": f"a RAR archive. {_UNPACK}",
    rb".{257}ustar(?:\x00|  \x00)": f"a tar archive. {_UNPACK}",
    rb"SQLite format": f"an SQLite database. {_EXPORT}",
    rb".{8}DUCK.\x00": f"a DuckDB database. {_EXPORT}",
    rb"%PDF": f"a PDF. {_EXPORT}",
    rb"ARROW1|FEA1": "an Arrow or Feather file. Save it as Parquet",
    rb"Obj\x01": "an Avro file. Save it as Parquet",
    rb"ORC[\x00-\x1f]": "an ORC file. Save it as Parquet",
    rb"\x89HDF": f"an HDF5 or NetCDF file. {_EXPORT}",
    rb"CDF[\x01\x02\x05]": f"a NetCDF file. {_EXPORT}",
    rb"\x93NUMPY": f"a NumPy array. {_EXPORT}",
    rb"\x80[\x02-\x05][^\x00]": f"a Python pickle. {_EXPORT}",
    rb"MATLAB [57]": f"a MATLAB file. {_EXPORT}",
    rb"TDSm": f"a TDMS file. {_EXPORT}",
    rb"RRD\x00": f"an RRDtool database. {_EXPORT}",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image. Export the readings as CSV",
}
_TEXT = {
    rb"OFXHEADER|(?:<\?[^>]*+>\s*+)*+<OFX>": "an OFX statement",
    rb"(?i:<!doctype html|<html|<table)": "an HTML page",
    rb"<.{0,2000}naesb\.org/espi": "Green Button XML",
    rb"<\?xml|<!--|<([\w:.-]++)(?:\s[^<>]*+)?>(?:\s*+<|[^<]*+</\1>)": "XML",
    rb"100,NEM12,|200,\w{10},[^\n]*+\n300,[0-9]{8},": "NEM12 meter data",
    rb"100,NEM13,": "NEM13 meter data",
    rb'\[\s*+\{[^}]*?"b[nt]"\s*+:[^}]*?"[nv]"\s*+:': "SenML",
    rb"!(?:Type:|Account\n)": "a QIF statement",
    rb"\{1:F01|:20:[^\n]*+\n:2[15]:": "an MT940 statement",
    rb"UNA:\+|UNB\+UNO": "an EDIFACT message",
    rb"# (?:HELP|TYPE) [\w:]++ |[\w:]++\{\w++=\"[^\n]*\} \S": "Prometheus' text format",
}


def refuse_binary(start: bytes) -> None:
    for pattern, problem in _BINARY.items():
        if re.match(pattern, start, re.DOTALL):
            raise InputError(f"This is {problem}.")


def refuse_text(start: bytes) -> None:
    for pattern, name in _TEXT.items():
        if re.match(pattern, start.lstrip(), re.DOTALL):
            raise InputError(f"This is {name}, which is not read. {_EXPORT}.")
