"""Serve below a path prefix, which a reverse proxy removes from each request."""

import re

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..shared.errors import EcgidError

_PREFIX_PATTERN = re.compile(r"(/[\w~-][\w.~-]*)*", re.ASCII)


def normalize_path_prefix(path_prefix: str) -> str:
    """Return `path_prefix` with a leading slash and without a trailing one, or "" for the root."""
    normalized = f"/{path_prefix.strip('/')}".rstrip("/")
    if not _PREFIX_PATTERN.fullmatch(normalized):
        raise EcgidError(f"`path_prefix` must be a URL path such as /ecg, got {path_prefix!r}.")
    return normalized


def get_route_path(scope: Scope) -> str:
    """Return the request's path without the prefix, as the routes declare it."""
    return scope.get("path", "").removeprefix(scope.get("root_path", ""))


class LocationPrefixMiddleware:
    """Prepends the prefix to each `Location` header that is a path."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_prefix(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("Location", "").startswith("/"):
                    headers["Location"] = scope["root_path"] + headers["Location"]
            await send(message)

        await self._app(scope, receive, send_with_prefix)
