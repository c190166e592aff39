"""One request to a server, with a limit on the time that the whole answer may take."""

from __future__ import annotations

import http.client
import json
import time
import urllib.error
import urllib.request

from synthaccept.errors import Place, Refusal

DEFAULT_SECONDS = 10
"""How long a server has to answer."""

READ_BYTES = 1 << 16
"""How much of an answer is read between two looks at the clock."""

WAY_OUT = "check that the server is up, and that this is its metrics address"


class ErrorResponse(Refusal):
    """The server answered, but with an HTTP error."""


def fetch(url: str, seconds: float = DEFAULT_SECONDS, body: object = None) -> bytes:
    """Return the server's answer to a GET, or to a POST of `body` as JSON."""
    try:
        return _send(_request(url, body), seconds)
    except urllib.error.HTTPError as error:
        raise ErrorResponse(f"the server answered {error.code} {error.reason}", Place(url), WAY_OUT) from error
    except (OSError, ValueError, http.client.HTTPException) as error:
        reason = getattr(error, "reason", error)
        raise Refusal(f"no answer within {seconds:g} s: {reason}", Place(url), WAY_OUT) from error


def _request(url: str, body: object) -> urllib.request.Request:
    if body is None:
        return urllib.request.Request(url)
    return urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})


def _send(request: urllib.request.Request, seconds: float) -> bytes:
    # urllib's timeout applies to each read, so an answer that trickles in needs a deadline as well.
    deadline = time.monotonic() + seconds
    # The request goes straight to the server, since a proxy cannot reach a cluster's nodes.
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    parts = []
    with opener.open(request, timeout=seconds) as response:
        while part := response.read1(READ_BYTES):
            parts.append(part)
            if time.monotonic() > deadline:
                raise TimeoutError("timed out")
    return b"".join(parts)
