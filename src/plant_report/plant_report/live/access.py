"""Who may use the page: this machine's own browser, or anyone who has the token."""

import ipaddress
import re
import secrets
from dataclasses import dataclass

from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response

from plant_core.errors import GrowboxError

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
TOKEN = re.compile(r"[\w-]{16,200}", re.ASCII)
COOKIE_DAYS = 30
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; style-src 'unsafe-inline'; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Access:
    host: str
    token: str | None

    @classmethod
    def on(cls, host: str, token: str | None = None) -> "Access":
        """Anything but loopback takes a token, and gets a random one if none is given."""
        try:
            address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
        except ValueError:
            problem = f"--host {host!r} is not an IP address"
            raise GrowboxError(f"{problem}; give 0.0.0.0 to open the page to the network") from None
        if token is not None and not TOKEN.fullmatch(token):
            raise GrowboxError("the token is too weak; give 16 to 200 letters, digits, - and _")
        if token is None and not address.is_loopback:
            token = secrets.token_urlsafe(18)
        return cls(str(address), token)

    @property
    def url_host(self) -> str:
        return f"[{self.host}]" if ":" in self.host else self.host

    def middleware(self) -> list[Middleware]:
        # Another site can point its own name at 127.0.0.1, but cannot borrow ours or the token.
        names = ["*"] if self.token else [*LOOPBACK_NAMES, self.url_host]
        return [
            Middleware(TrustedHostMiddleware, allowed_hosts=names),
            Middleware(BaseHTTPMiddleware, dispatch=self._guard),
        ]

    async def _guard(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        response = self._sign_in(request) or _refuse_other_sites(request)
        response = response or await call_next(request)
        response.headers.update(HEADERS)
        return response

    def _sign_in(self, request: Request) -> Response | None:
        if self.token is None:
            return None
        # Browsers share cookies between a machine's ports, and each port may be another run.
        cookie = f"growbox{request.url.port or ''}"
        linked = request.query_params.get("token")
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        given = linked or bearer or request.cookies.get(cookie, "")
        if not secrets.compare_digest(given.encode(), self.token.encode()):
            advice = "Open the link that growbox watch printed; it ends in ?token=..."
            return PlainTextResponse(advice, 401, {"WWW-Authenticate": "Bearer"})
        if not linked or request.url.path != "/":
            return None
        response = RedirectResponse("/", 303)
        response.set_cookie(cookie, self.token, COOKIE_DAYS * 86400, httponly=True, samesite="lax")
        return response


def _refuse_other_sites(request: Request) -> Response | None:
    """Another page may link to this one, and do nothing more."""
    origin = request.headers.get("origin")
    foreign = origin is not None and origin.partition("://")[2] != request.headers["host"]
    foreign |= request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
    if foreign and (request.method, request.url.path) != ("GET", "/"):
        return PlainTextResponse("Other web pages may not use this one.", 403)
    # No page can send JSON to another site unless that site agrees, whatever the browser's age.
    media_type = request.headers.get("content-type", "").partition(";")[0].strip()
    if request.method == "POST" and media_type != "application/json":
        return PlainTextResponse("Send application/json.", 415)
    return None
