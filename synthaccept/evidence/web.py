"""One bounded request to a server."""

from __future__ import annotations

import http.client
import json
import time
import urllib.error
import urllib.request

from synthaccept.errors import Place, Refusal

SECONDS = 10
CHECK = "check that the server is up, and that this is its metrics address"


class Declined(Refusal):
    """The server answered, with an error."""


def fetch(url: str, seconds: float = SECONDS, body: object = None) -> bytes:
    """Straight to the server, since a proxy cannot reach a cluster's nodes."""
    deadline, parts = time.monotonic() + seconds, []
    try:
        sent = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(url, sent, {"Content-Type": "application/json"} if sent else {})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=seconds) as response:
            while part := response.read1(1 << 16):
                parts.append(part)
                if time.monotonic() > deadline:
                    raise TimeoutError("timed out")
    except urllib.error.HTTPError as error:
        raise Declined(f"the server answered {error.code} {error.reason}", Place(url), CHECK) from error
    except (OSError, ValueError, http.client.HTTPException) as error:
        cause = f"no answer within {seconds:g} s: {getattr(error, 'reason', error)}"
        raise Refusal(cause, Place(url), CHECK) from error
    return b"".join(parts)
