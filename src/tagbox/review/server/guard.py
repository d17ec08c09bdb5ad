"""Only the person who was given the address gets in, and no other site's page can act for them."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = ("127.0.0.1", "localhost")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """The token is the first part of every path, since a cookie would also go to the host's other ports."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        refusal = self._refusal(Headers(scope=scope), scope["path"])
        await (PlainTextResponse(refusal, 403) if refusal else self.app)(scope, receive, send_with_headers)

    def _refusal(self, headers: Headers, path: str) -> str | None:
        """Any port will do, as an SSH tunnel may begin at another."""
        host = headers.get("host", "")
        if host.partition(":")[0] not in LOOPBACK:
            return "tagbox review answers only at 127.0.0.1 or localhost. From another machine, use an SSH tunnel."
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return "tagbox review answers only its own page."
        if not secrets.compare_digest(path[1:].partition("/")[0].encode(errors="replace"), self.token.encode()):
            return "This address is incomplete or from an earlier start. Open the one that tagbox review printed."
        return None
