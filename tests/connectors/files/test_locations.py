"""Patterns, URLs and compressed files. Every server here is the test's own, on loopback."""

import bz2
import gzip
import io
import json
import lzma
import os
import sys
import threading
import traceback
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import pyarrow as pa
import pyarrow.parquet
import pytest

from stalewise.api import replay
from stalewise.pipeline.readings import InputError

TABLE = b"time,feed,value\n0,a,1\n60,a,2\n"
ROWS = [(0, "a", 1), (60, "a", 2)]
PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": partial(pa.compress, codec="zstd", asbytes=True),
    "lz4": partial(pa.compress, codec="lz4", asbytes=True),
}
SECRET = "wJalr7XUtnFEMI/K7MDENG+bPxRfiCY"


def parquet(**columns):
    out = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(columns), out)
    return out.getvalue()


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def failure(load, location):
    """All that Python would print of it."""
    with pytest.raises(InputError) as caught:
        load(location)
    return "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("ending", PACKERS)
def test_compressed_files_are_read_in_a_folder_and_in_several_frames(load, tmp_path, ending):
    pack = PACKERS[ending]
    put(tmp_path, {f"tank.csv.{ending}": pack(b"time,value\n0,1\n") + pack(b"60,2\n")})
    assert load(tmp_path).rows == [(0, "tank", 1), (60, "tank", 2)]


@pytest.mark.parametrize("ending", PACKERS)
def test_a_compressed_file_that_is_cut_short_is_refused(read, ending):
    packed = PACKERS[ending](TABLE + b"".join(b"%d,a,%d\n" % (n, n * n) for n in range(99, 9999)))
    with pytest.raises(InputError, match="file is damaged or cut short"):
        read(packed[:-200])


def test_a_pattern_takes_matching_files_and_folders(load, tmp_path):
    put(tmp_path, {"x1/a.txt": TABLE, "x2/b.csv": b"time,feed,value\n5,b,3\n", "y/c.csv": b"?"})
    assert load(tmp_path / "**/*.txt").rows == load(f"file://{tmp_path}/x1/a.txt").rows == ROWS
    found = load(tmp_path / "x*")
    assert (found.rows, "a.txt" in found.notes) == ([(5, "b", 3)], True)
    assert "No file matches this pattern" in failure(load, tmp_path / "*.tsv")


def test_a_name_with_brackets_is_no_pattern(load, tmp_path):
    put(tmp_path, {"power [W].csv": TABLE})
    fsspec.filesystem("memory").pipe(f"{tmp_path}/power [W].csv", TABLE)
    assert load(tmp_path / "power [W].csv").rows == ROWS
    assert load(f"memory://{tmp_path}/power [W].csv").rows == ROWS


def test_the_pieces_of_a_table_are_one_feed_without_what_the_writer_left(load, tmp_path):
    files = {
        "day=1/part-00000-9f1c.c000.snappy.parquet": parquet(time=[0], value=[1.5]),
        "day=2/000000_0": parquet(time=[60], value=[2.5]),
        "_temporary/0/day=3/part-00001.parquet": parquet(time=[120], value=[9.5]),
        "_SUCCESS": b"",
        "_metadata": b"PAR1",
    }
    put(tmp_path / "tank.parquet", files)
    found = load(tmp_path / "tank.parquet")
    assert found.rows == [(0, "tank", 1.5), (60, "tank", 2.5)]
    assert "left out" not in found.notes


def test_numbered_files_outside_a_partition_stay_apart(load, tmp_path):
    put(tmp_path, dict.fromkeys(["00000017.csv", "data_2.csv"], b"time,value\n0,1\n"))
    assert load(tmp_path).feeds == ["00000017", "data_2"]


@pytest.mark.parametrize("log", ["_delta_log/0.json", "metadata/v1.metadata.json"])
def test_a_table_that_keeps_deleted_rows_is_refused(load, tmp_path, log):
    put(tmp_path, {"part-0.parquet": parquet(time=[0], value=[1.5]), log: b"{}"})
    assert "also keep deleted rows" in failure(load, tmp_path)


def test_urls_may_be_chained(load, tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("logs/a.csv", TABLE)
    assert load(f"zip://logs/*.csv::file://{tmp_path}/all.zip").rows == ROWS


@pytest.mark.parametrize(
    ("url", "module", "remedy"),
    [
        ("s3://bucket/a.csv", "s3fs", "pip install 'stalewise[s3]'"),
        ("gs://bucket/a.csv", "gcsfs", "gcsfs"),
        ("nothing://bucket/a.csv", "nothing", "No fsspec driver is known for nothing://"),
    ],
)
def test_a_missing_driver_is_named(load, monkeypatch, url, module, remedy):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules["fsspec.registry"]._registry, url.split(":")[0], False)
    assert remedy in failure(load, url)


class Handler(SimpleHTTPRequestHandler):
    """It gives no ranges of bytes."""

    def send_head(self):
        if "private" in self.path:
            return self.send_error(403)
        if "short" in self.path:
            self.send_response(200)
            self.send_header("Content-Length", str(len(TABLE) + 50))
            self.end_headers()
            return io.BytesIO(TABLE)
        return super().send_head()

    def log_message(self, *args):
        pass


@pytest.fixture
def web(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_signed_link_is_read_and_its_signature_names_nothing(load, web, tmp_path):
    put(
        tmp_path, {"tank.parquet": parquet(time=[0], value=[1.5]), "a.csv.gz": gzip.compress(TABLE)}
    )
    found = load(f"http://{web}/tank.parquet?sig={SECRET}", f"http://{web}/a.csv.gz?s={SECRET}")
    assert found.rows == [(0, "tank", 1.5), *ROWS]
    assert "K7MDENG" not in found.notes
    assert load(f"http://{web}/*.csv.gz").rows == ROWS


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("private.csv", "403 Forbidden"),
        ("absent.csv", "answered 404"),
        ("short.csv", "not completed"),
        ("empty.csv", "no rows of data"),
    ],
)
def test_a_failed_download_says_why_and_shows_no_secret(load, web, tmp_path, name, cause):
    put(tmp_path, {"empty.csv": b""})
    printed = failure(load, f"http://ann:hunter2222@{web}/{name}?X-Amz-Signature={SECRET}")
    assert f"{web}/{name}: " in printed
    assert cause in printed
    assert "hunter2222" not in printed
    assert "K7MDENG" not in printed


@contextmanager
def only_this_s3(endpoint):
    """With these settings the driver looks for no other host, and for no instance's metadata."""
    settings = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": "127.0.0.1",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        for name, value in settings.items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="module")
def lake():
    """A bucket with partitioned Parquet, and two packed logs."""
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    with only_this_s3("http://{}:{}".format(*server.get_host_and_port())):
        store = fsspec.filesystem("s3", skip_instance_cache=True)
        store.mkdir("lake")
        files = {
            "meters/site=north/year=2026/part-0.parquet": parquet(time=[0, 60], kwh=[1.5, 2.5]),
            "meters/site=south/year=2026/part-0.parquet": parquet(time=[30], kwh=[7.5]),
            "meters/_SUCCESS": b"",
            "logs/1.csv.zst": PACKERS["zst"](TABLE),
            "logs/2.csv.gz": gzip.compress(b"time,feed,value\n120,a,3\n"),
        }
        store.pipe({f"lake/{name}": content for name, content in files.items()})
        yield "s3://lake"
    server.stop()


def test_s3_gives_files_folders_and_patterns(load, lake):
    meters = [(0, "north", 1.5), (30, "south", 7.5), (60, "north", 2.5)]
    assert load(f"{lake}/meters").rows == load(f"{lake}/meters/").rows == meters
    assert load(f"{lake}/meters/**/*.parquet").rows == meters
    assert load(f"{lake}/meters/site=s*").rows == meters[1:2]
    assert load(f"{lake}/logs/1.csv.zst", f"{lake}/logs/*.csv.*").rows == [*ROWS, (120, "a", 3)]


def test_s3_is_read_by_the_commands_and_in_python(stalewise, lake):
    printed = json.loads(stalewise("replay", f"{lake}/meters", "--json").stdout)
    assert {name: it["readings"] for name, it in printed["feeds"].items()} == {
        "north": 2,
        "south": 1,
    }
    assert replay(f"{lake}/meters").forecasts["value"].tolist() == [1.5, 7.5, 2.5]


def test_failures_on_s3_name_the_place_and_no_secret(load, lake):
    assert f"{lake}/absent.csv: No such file or folder." in failure(load, f"{lake}/absent.csv")
    assert "No file matches this pattern" in failure(load, f"{lake}/*.tsv")
    printed = failure(load, f"s3://testing:{SECRET}@lake/logs")
    assert "s3://[secret]@lake/logs: " in printed
    assert not any(part in printed for part in SECRET.split("/"))
