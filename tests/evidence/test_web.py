"""Scraping a running server."""

import contextlib
import http.server
import socket
import threading

import pytest
from engine_output import trtllm_metrics, vllm_metrics

from synthaccept import Refusal, verify
from synthaccept.evidence import web

FORCED = [0, 7300, 2700, 0]
"""The steps that accepted 0, 1, 2 and 3 drafts, in a run that is forced to 2.27."""

PAGES_BY_ENGINE = {
    "vLLM": {"/metrics": vllm_metrics(FORCED)},
    "TensorRT-LLM": {"/metrics": "[]", "/prometheus/metrics": trtllm_metrics(FORCED)},
}


@contextlib.contextmanager
def serving(pages):
    """Serve each page at its path, and give the server's address."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in pages else 404)
            self.end_headers()
            self.wfile.write(pages.get(self.path, "").encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.mark.parametrize("engine", PAGES_BY_ENGINE)
def test_a_bare_address_stands_for_the_engines_metrics_path(engine):
    with serving(PAGES_BY_ENGINE[engine]) as address:
        verdict = verify(address, al=2.27)

    assert verdict.verdict == "verified"


@pytest.mark.parametrize("engine", PAGES_BY_ENGINE)
def test_a_path_that_the_server_lacks_is_refused(engine):
    with serving(PAGES_BY_ENGINE[engine]) as address, pytest.raises(Refusal, match="answered 404"):
        verify(f"{address}/other", al=2.27)


def test_a_server_that_does_not_answer_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        _, port = silent.getsockname()

        with pytest.raises(Refusal, match=r"no answer within 0\.2 s"):
            web.fetch(f"http://127.0.0.1:{port}", seconds=0.2)
