"""Downloads and S3, against stand-ins on this host with a certificate of the test's own."""

import os
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from markerlab.cli.downloads import download
from markerlab.cli.errors import CommandError
from markerlab.cli.reference_sources import SOURCES
from tests.support.requirements import program

CONTENT = bytes(range(256)) * 40


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("tls") / "server.pem"
    command = [program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1"]
    command += ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    command += ["-keyout", path.with_suffix(".key"), "-out", path]
    subprocess.run(command, check=True, capture_output=True)
    return path


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@contextmanager
def serving(certificate, answer, only_cipher=None):
    """`answer` turns a request's headers into a status, headers and as much as is to be sent."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = answer(self.headers)
            self.send_response_only(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_HEAD = do_GET

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    if only_cipher:
        context.maximum_version = ssl.TLSVersion.TLSv1_2
        context.set_ciphers(only_cipher)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def part_of(content, version, request, most=3000):
    """As a server that drops each connection after `most` bytes."""
    headers, first = {"ETag": version}, 0
    if request["If-Range"] == version:
        first = int(request["Range"].removeprefix("bytes=").rstrip("-"))
        headers["Content-Range"] = f"bytes {first}-{len(content) - 1}/{len(content)}"
    headers["Content-Length"] = len(content) - first
    return 206 if first else 200, headers, content[first : first + most]


def test_mirtarbase_gets_its_cipher_a_verified_certificate_and_resumption(
    certificate, tmp_path, monkeypatch
):
    cipher = SOURCES["mirtarbase"].extra_cipher
    with serving(certificate, lambda r: part_of(CONTENT, '"1"', r), "AES128-GCM-SHA256") as url:
        with pytest.raises(CommandError, match="CERTIFICATE_VERIFY_FAILED"):
            download(url, tmp_path, 2**20, extra_cipher=cipher)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        with pytest.raises(CommandError, match="HANDSHAKE_FAILURE"):
            download(url, tmp_path, 2**20)
        assert download(url, tmp_path, 2**20, extra_cipher=cipher).read_bytes() == CONTENT


def test_a_download_never_joins_two_versions_or_tries_for_ever(certificate, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    versions = iter([(CONTENT, '"1"')])
    newer = CONTENT[::-1], '"2"'
    with serving(certificate, lambda request: part_of(*next(versions, newer), request)) as url:
        assert download(url, tmp_path, 2**20).read_bytes() == CONTENT[::-1]
    with (
        serving(certificate, lambda _: (200, {"Content-Length": 9}, b"half")) as url,
        pytest.raises(CommandError, match="Cannot download"),
    ):
        download(url, tmp_path, 2**20)


def test_s3_trusts_the_authorities_of_ssl_cert_file(certificate):
    code = "from markerlab.runtime.storage import Storage; assert Storage('s3://b/p').exists('k')"
    with serving(certificate, lambda _: (200, {"Content-Length": 0}, b"")) as url:
        env = {
            "AWS_ENDPOINT_URL": url,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "SSL_CERT_FILE": certificate,
        }
        subprocess.run([sys.executable, "-c", code], env=env, check=True)
