"""Keeps the server to the page that it serves.

Any site that the user visits can send requests to a loopback port, and by pointing its own name at
127.0.0.1 can read the answers too. The first shows in `Origin`, and the second in `Host`.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, since an SSH tunnel may give the page another.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?")
_HEADERS = {
    # Trusted types make the browser refuse to turn any string into markup.
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",  # the next version of the page will have the same address
}


class Guard:
    def __init__(self, app: ASGIApp, most_bytes: int, larger: Mapping[str, int]) -> None:
        """A request's body has at most `most_bytes`, except on the paths in `larger`."""
        self._app = app
        self._most_bytes = most_bytes
        self._larger = larger

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        is_request = scope["type"] != "lifespan"
        refusal = self._refusal(Headers(scope=scope), scope["path"]) if is_request else None
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, headers: Headers, path: str) -> PlainTextResponse | None:
        host = headers.get("host", "").lower()
        if not _LOOPBACK.fullmatch(host):
            return PlainTextResponse("this page is only for 127.0.0.1 and localhost.", 403)
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("requests from other pages are refused.", 403)
        if "transfer-encoding" in headers:
            return PlainTextResponse("a request must state its length.", 411)
        most = self._larger.get(path, self._most_bytes)
        # The HTTP server has checked that this is a number, and reads no more than it says.
        if int(headers.get("content-length", 0)) > most:
            return PlainTextResponse(f"a request is at most {most:,} bytes. Send less.", 413)
        return None
