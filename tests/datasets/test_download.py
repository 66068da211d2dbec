import gzip
import hashlib
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from tqdm import tqdm

import replicate as rp
from replicate.datasets import download, registry
from replicate.datasets.download import DataUnavailableError

CONTENT = b'{"reviewerID": "u", "asin": "i", "overall": 4, "reviewText": "fine"}\n' * 3
COMPRESSED_CONTENT = gzip.compress(CONTENT)
DATASET_NAME = "amazon2014/Toy_5"
DATASET_FILE = "amazon2014/reviews_Toy_5.json.gz"
PRIMARY_PATH = "/amazon/categoryFiles/reviews_Toy_5.json.gz"
MIRROR_PATH = "/mirror/reviews_Toy_5.json.gz"


class DatasetServer(HTTPServer):
    """A loopback server that records requests. Tests set its attributes to inject faults."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), DatasetHandler)
        self.requested_paths = []
        self.stalled_request_count = 0
        self.primary_status = HTTPStatus.OK
        self.body = COMPRESSED_CONTENT
        self.headers = {}


class DatasetHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requested_paths.append(self.path)
        if len(server.requested_paths) <= server.stalled_request_count:
            self.rfile.read(1)  # blocks until the client disconnects
            return
        self.send_response(server.primary_status if self.path == PRIMARY_PATH else HTTPStatus.OK)
        for name, value in {"Content-Length": len(server.body), **server.headers}.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(server.body)


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Replace both Amazon hosts with a loopback server, and use an empty cache."""
    with DatasetServer() as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        base_url = f"http://127.0.0.1:{server.server_port}/"
        monkeypatch.setattr(registry, "AMAZON_URL", base_url)
        monkeypatch.setattr(registry, "AMAZON_2014_MIRROR_URL", f"{base_url}mirror/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("REPLICATE_CACHE", str(tmp_path))
        monkeypatch.delenv("REPLICATE_OFFLINE", raising=False)
        yield server
        server.shutdown()


def assert_download_fails(cache_directory, cause):
    with pytest.raises(DataUnavailableError, match=f"{cause}.* Save http.* as .*{DATASET_FILE}"):
        rp.load_dataset(DATASET_NAME)
    assert not [path for path in cache_directory.rglob("*") if path.is_file()]


def test_download_happens_once(server):
    rp.load_dataset(DATASET_NAME)
    assert list(rp.load_dataset(DATASET_NAME)["rating"]) == [4, 4, 4]
    assert server.requested_paths == [PRIMARY_PATH]


def test_download_accepts_digest_of_decompressed_content(server, monkeypatch):
    monkeypatch.setitem(registry.DIGESTS, DATASET_FILE, hashlib.sha256(CONTENT).hexdigest())
    assert len(rp.load_dataset(DATASET_NAME)) == 3


def test_download_rejects_wrong_digest(server, monkeypatch, tmp_path):
    monkeypatch.setitem(registry.DIGESTS, DATASET_FILE, "0")
    assert_download_fails(tmp_path, "SHA-256")


@pytest.mark.parametrize(
    ("body", "cause"),
    [(COMPRESSED_CONTENT[:-9], "truncated"), (b"<html>", "damaged"), (b"", "empty")],
    ids=["truncated", "error page", "empty"],
)
def test_download_rejects_corrupt_file(server, tmp_path, body, cause):
    server.body = body
    assert_download_fails(tmp_path, cause)


def test_download_rejects_dropped_connection(server, tmp_path):
    server.headers = {"Content-Length": len(server.body) + 9}
    assert_download_fails(tmp_path, "connection closed")


def test_download_rejects_incomplete_chunk(server, tmp_path):
    server.headers = {"Content-Length": None, "Transfer-Encoding": "chunked"}
    server.body = b"ff\r\nshort"
    assert_download_fails(tmp_path, "IncompleteRead")


def test_download_accepts_unknown_length(server):
    server.headers = {"Content-Length": None}
    assert len(rp.load_dataset(DATASET_NAME)) == 3


def test_download_tries_each_url_three_times(server, tmp_path):
    server.body = b"<html>"
    assert_download_fails(tmp_path, "damaged")
    assert server.requested_paths == [PRIMARY_PATH, MIRROR_PATH] * 3


def test_download_retries_after_timeout(server, monkeypatch):
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.5)
    server.stalled_request_count = 2
    assert len(rp.load_dataset(DATASET_NAME)) == 3
    assert server.requested_paths[:3] == [PRIMARY_PATH, MIRROR_PATH, PRIMARY_PATH]


def test_download_uses_mirror_after_http_error(server):
    server.primary_status = HTTPStatus.NOT_FOUND
    assert len(rp.load_dataset(DATASET_NAME)) == 3
    assert server.requested_paths == [PRIMARY_PATH, MIRROR_PATH]


def test_download_follows_redirect(server):
    server.primary_status = HTTPStatus.FOUND
    server.headers = {"Location": "/moved"}
    assert len(rp.load_dataset(DATASET_NAME)) == 3
    assert server.requested_paths == [PRIMARY_PATH, "/moved"]


def test_download_reports_progress_in_bytes(server, monkeypatch):
    progress_bars = []

    def create_progress_bar(steps, label, **options):
        progress_bars.append(tqdm(steps, label, **options))
        return progress_bars[-1]

    monkeypatch.setattr(download, "track_progress", create_progress_bar)
    rp.load_dataset(DATASET_NAME)
    assert [(bar.n, bar.total) for bar in progress_bars] == [(len(server.body), len(server.body))]


def test_offline_mode_makes_no_request(server, monkeypatch):
    monkeypatch.setenv("REPLICATE_OFFLINE", "1")
    with pytest.raises(DataUnavailableError, match="REPLICATE_OFFLINE"):
        rp.load_dataset("amazon2023/Toy")
    assert not server.requested_paths
