"""Enforce tokens, rate limits, roles and body size limits, before an upload is read."""

import math
import time
from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from typing import Annotated, Any, override

from anyio import move_on_after, to_thread
from fastapi import Depends, Request, Response
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...shared.errors import EcgidError
from ..errors import (
    ForbiddenError,
    RequestTimeoutError,
    TooManyRequestsError,
    UnauthorizedError,
    UploadTooLargeError,
)
from ..http_status import HANDLED_ERRORS
from ..path_prefix import get_route_path
from ..responses import ErrorBody, build_error_response
from ..service import Service
from ..settings import MAX_SYNCHRONOUS_UPLOAD_BYTES, MIB
from ..validation_messages import format_field_name
from ..workloads import Workload, make_slot_dependency
from .tokens import Role, Token, find_token


class AuthenticationMiddleware:
    """Requires a valid token for everything under /api, and applies its rate limit."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._database = service.database
        self._rate_limit = RateLimitItemPerMinute(service.settings.requests_per_minute)
        self._limiter = FixedWindowRateLimiter(MemoryStorage())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        handler = self._app
        if f"{get_route_path(scope)}/".startswith("/api/"):
            try:
                scope["user"] = await self._authenticate(HTTPConnection(scope))
                self._check_rate_limit(scope["user"])
            except HANDLED_ERRORS as error:
                handler = build_error_response(error)
        await handler(scope, receive, send)

    async def _authenticate(self, connection: HTTPConnection) -> Token:
        token = await to_thread.run_sync(find_token, self._database, get_bearer_secret(connection))
        if token is None:
            raise UnauthorizedError(
                "Send a valid token as 'Authorization: Bearer TOKEN'; "
                "`ecgid tokens create` creates one."
            )
        return token

    def _check_rate_limit(self, token: Token) -> None:
        if not self._limiter.hit(self._rate_limit, token.name):
            reset_time = self._limiter.get_window_stats(self._rate_limit, token.name).reset_time
            raise TooManyRequestsError(
                f"A token may make {self._rate_limit.amount:,} requests per minute.",
                retry_after_s=max(math.ceil(reset_time - time.time()), 1),
            )


def get_bearer_secret(connection: HTTPConnection) -> str:
    scheme, _, secret = connection.headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def configure_access(
    *roles: Role,
    large_upload: bool = False,
    workload: Workload | None = None,
    response_model: Any = None,
) -> dict[str, Any]:
    """Return the decorator arguments of a `GuardedRoute`. The admin role may call every route.

    A CPU-bound route names its `workload`; with `large_upload` the default is `Workload.TRIP`.
    """
    if workload is None and large_upload:
        workload = Workload.TRIP
    slots = [Depends(make_slot_dependency(workload), scope="function")] if workload else []
    return {
        "dependencies": slots,
        "openapi_extra": {
            "x-roles": [*roles, "admin"],
            "x-long-upload": large_upload,
            "x-queued": workload is not None,
            "security": [{"token": []}],
        },
        "response_model": response_model,
        "responses": {"4XX": {"model": ErrorBody, "description": "Rejected, with the cause."}},
    }


def require_role(caller: Token, roles: list[Role]) -> None:
    if caller.role not in roles:
        raise ForbiddenError(f"This route needs the role {' or '.join(roles)}, got {caller.role}.")


class GuardedRoute(APIRoute):
    """A route that enforces its `configure_access` settings, and cannot be declared without."""

    @override
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle_request = super().get_route_handler()
        extensions = self.openapi_extra or {}
        roles = extensions["x-roles"]
        parameter_names = {field.alias for field in get_flat_params(self.dependant)}

        async def handle_guarded_request(request: Request) -> Response:
            require_role(request.user, roles)
            _check_query(request, parameter_names)
            service = request.app.state.service
            max_bytes = service.settings.upload_mib * MIB
            if not extensions["x-long-upload"]:
                max_bytes = min(max_bytes, MAX_SYNCHRONOUS_UPLOAD_BYTES)
            request = _limit_body(request, max_bytes, service.settings.read_timeout_s)
            with service.workloads.admit_request() if extensions["x-queued"] else nullcontext():
                return await handle_request(request)

        return handle_guarded_request


def _check_query(request: Request, parameter_names: set[str]) -> None:
    """Reject an unknown query parameter, as ignoring it would drop a filter or a stricter `far`."""
    if unknown_names := request.query_params.keys() - parameter_names:
        raise EcgidError(
            f"This route has no query parameter '{format_field_name(min(unknown_names))}'. Send an "
            "upload's options as form fields; /openapi.json lists each route's."
        )


def _limit_body(request: Request, max_bytes: int, timeout_s: float) -> Request:
    """Wrap `request` to enforce `max_bytes`, also without a Content-Length, and `timeout_s`."""

    def check_size(byte_count: int) -> None:
        if byte_count > max_bytes:
            raise UploadTooLargeError(f"The request body exceeds {max_bytes // MIB:,} MiB.")

    check_size(int(request.headers.get("content-length", 0)))
    received_bytes = 0

    async def receive_limited() -> Message:
        nonlocal received_bytes
        message = await _receive_with_timeout(request, timeout_s)
        received_bytes += len(message.get("body", b""))
        check_size(received_bytes)
        return message

    return Request(request.scope, receive_limited)


async def _receive_with_timeout(request: Request, timeout_s: float) -> Message:
    with move_on_after(timeout_s):
        return await request.receive()
    raise RequestTimeoutError(f"No part of the request body arrived for {timeout_s:g} s.")


async def _get_caller(connection: HTTPConnection) -> Token:
    return connection.user


async def _get_service(connection: HTTPConnection) -> Service:
    return connection.app.state.service


CallerDependency = Annotated[Token, Depends(_get_caller)]
ServiceDependency = Annotated[Service, Depends(_get_service)]
