"""Assemble the ASGI application from its routes, static files and middleware."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from anyio import to_thread
from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..driving.fleet.webhooks.dispatcher import WebhookDispatcher
from ..medical.heads import HEADS
from ..shared.report.document import NOTICE
from .auth.access import AuthenticationMiddleware
from .http_status import HANDLED_ERRORS
from .metrics import LatencyMiddleware, create_metrics_registry
from .responses import build_error_response
from .routes import (
    admin,
    driving,
    fleet,
    forecast,
    holter_review,
    identity,
    live,
    match,
    medical,
    reanalysis,
    retention,
    tokens,
    webhooks,
)
from .service import Service

STATIC_DIRECTORY = Path(__file__).with_name("static")
# Windows takes media types from its registry, where ".js" is often "text/plain".
MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
SECURITY_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none';"
    " form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def create_app(service: Service) -> FastAPI:
    """Create the application. Its lifespan runs `service.runner` and the webhook dispatcher."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        service.runner.start()
        with WebhookDispatcher(service.repository):
            yield
        await to_thread.run_sync(service.runner.stop)

    app = FastAPI(
        title="ecgid",
        version=version("ecgid"),
        description=f"Each route's `x-roles` lists the roles that may call it. {NOTICE}",
        docs_url=None,  # Swagger UI and ReDoc would load third-party scripts
        redoc_url=None,
        lifespan=lifespan,
        exception_handlers=dict.fromkeys(HANDLED_ERRORS, _handle_error),
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    app.state.metrics = create_metrics_registry(service)
    for module in (
        identity,
        match,
        medical,
        holter_review,
        reanalysis,
        driving,
        fleet,
        forecast,
        live,
        admin,
        retention,
        tokens,
        webhooks,
    ):
        app.include_router(module.router)

    @app.get("/healthz", name="health", tags=["admin"])
    def check_health() -> dict[str, str]:
        """Check that the store responds."""
        service.jobs.count_unfinished()
        return {"status": "ok"}

    _add_pages(app)
    app.add_middleware(AuthenticationMiddleware, service=service)
    app.add_middleware(_SecurityHeadersMiddleware)
    app.add_middleware(LatencyMiddleware, registry=app.state.metrics)
    app.openapi()["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return app


def _add_pages(app: FastAPI) -> None:
    @app.get("/", name="page", include_in_schema=False)
    async def get_index_page() -> Response:
        return FileResponse(STATIC_DIRECTORY / "index.html")

    @app.get("/pages/heads.json", include_in_schema=False)
    async def get_head_titles() -> dict[str, str]:
        return {name: head.title for name, head in HEADS.items()}

    for suffix, media_type in MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.mount("/pages", StaticFiles(directory=STATIC_DIRECTORY))


async def _handle_error(_: HTTPConnection, error: Exception) -> Response:
    return build_error_response(error)


class _SecurityHeadersMiddleware:
    """Adds `SECURITY_HEADERS` to each HTTP response."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SECURITY_HEADERS)
            await send(message)

        await self._app(scope, receive, send_with_headers)
