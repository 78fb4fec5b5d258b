"""HTTP's Content-Encoding. aiohttp's own decoding takes half a stream for a whole one."""

from __future__ import annotations

import zlib

import pyarrow as pa

from ...pipeline.readings import InputError

_CODECS = {"gzip": "gzip", "x-gzip": "gzip", "br": "brotli", "zstd": "zstd"}  # by Arrow's names
ENCODINGS = ("", "identity", "deflate", *_CODECS)


def decompressed(body: bytes, encoding: str, most: int) -> bytes:
    """Undo one of ENCODINGS. It stops past `most` bytes, so the caller must check the length."""
    encoding = encoding.lower()
    if encoding in ("", "identity") or not body:
        return body
    try:
        if encoding == "deflate":
            return _inflated(body, most)
        stream, parts, left = pa.input_stream(pa.py_buffer(body), _CODECS[encoding]), [], most + 1
        while left and (part := stream.read(min(left, 2**20))):
            parts.append(part)
            left -= len(part)
        return b"".join(parts)
    except (OSError, zlib.error) as error:
        raise InputError(f"The body was cut short, or is not {encoding}.") from error


def _inflated(body: bytes, most: int) -> bytes:
    has_header = body[0] & 0xF == zlib.DEFLATED  # many clients leave out zlib's
    stream = zlib.decompressobj(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
    content = stream.decompress(body, most + 1)
    if len(content) <= most and (stream.unused_data or not stream.eof):
        raise zlib.error("the stream does not end with the body")
    return content
