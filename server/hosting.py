"""Run the application under uvicorn."""

import gc
import ipaddress
import signal
import socket
import ssl
import sys
import threading
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import uvicorn

from ..shared.database.connection import Location
from ..shared.errors import EcgidError
from .app import create_app
from .auth.tokens import list_tokens
from .path_prefix import LocationPrefixMiddleware, normalize_path_prefix
from .protocol import LimitedProtocol
from .service import Service
from .settings import MIB, Settings
from .temporary_directory import use_private_temporary_directory

SHUTDOWN_TIMEOUT_S = 30
# A login releases the GIL hundreds of times, and waits this long behind a busy thread each time.
GIL_SWITCH_INTERVAL_S = 0.0005


def run_server(
    db: Location | None,
    settings: Settings,
    host: str,
    port: int,
    *,
    certificate: Path | None = None,
    private_key: Path | None = None,
    behind_proxy: bool = False,
    proxy_addresses: Sequence[str] = (),
    path_prefix: str = "",
) -> None:
    """Serve until interrupted. A `port` of 0 selects a free port."""
    if private_key and not certificate:
        raise EcgidError("`private_key` needs `certificate`.")
    trusted_proxies = list_trusted_proxies(behind_proxy, proxy_addresses)
    path_prefix = normalize_path_prefix(path_prefix)
    if path_prefix and not behind_proxy:
        raise EcgidError("`path_prefix` needs `behind_proxy`.")
    family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    if not (certificate or behind_proxy or ipaddress.ip_address(address[0]).is_loopback):
        raise EcgidError(
            f"{host} is not a loopback address, so it needs TLS: set `certificate` and "
            "`private_key`, or `behind_proxy` if a reverse proxy terminates TLS."
        )
    service = Service(db, settings)
    config = build_config(service, certificate, private_key, trusted_proxies, path_prefix)
    with closing(service), socket.create_server(address, family=family) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        scheme = "https" if certificate else "http"
        url_host = f"[{host}]" if ":" in host else host
        print(f"Serving {scheme}://{url_host}:{listener.getsockname()[1]}", file=sys.stderr)
        if not list_tokens(service.database):
            print("Create a token with `ecgid tokens create NAME --role admin`.", file=sys.stderr)
        gc.freeze()
        sys.setswitchinterval(GIL_SWITCH_INTERVAL_S)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # uvicorn re-raises it after shutdown
        threading.Thread(target=service.trip_summaries.preload, daemon=True).start()
        with use_private_temporary_directory():
            uvicorn.Server(config).run([listener])


def list_trusted_proxies(behind_proxy: bool, addresses: Sequence[str]) -> list[str] | None:
    """Return the peers whose `X-Forwarded-*` headers apply, or None for uvicorn's default.

    The headers set only the scheme of redirects: no access decision uses a client's address.
    """
    if not addresses:
        return ["*"] if behind_proxy else None
    if not behind_proxy:
        raise EcgidError("`proxy_addresses` needs `behind_proxy`.")
    try:
        return [str(ipaddress.ip_network(address, strict=False)) for address in addresses]
    except ValueError as error:
        raise EcgidError(f"`proxy_addresses` must be an IP address or network: {error}.") from None


def build_config(
    service: Service,
    certificate: Path | None = None,
    private_key: Path | None = None,
    trusted_proxies: list[str] | None = None,
    path_prefix: str = "",
) -> uvicorn.Config:
    """Return uvicorn's loaded configuration for `service`."""
    config = uvicorn.Config(
        LocationPrefixMiddleware(create_app(service)),
        root_path=path_prefix,
        http=partial(LimitedProtocol, settings=service.settings),  # type: ignore[arg-type]
        forwarded_allow_ips=trusted_proxies,
        ssl_certfile=certificate,
        ssl_keyfile=private_key,
        log_level="warning",  # the access log would contain personal names
        server_header=False,
        ws_max_size=MIB,
        timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_S,
    )
    try:
        config.load()
    except (ssl.SSLError, FileNotFoundError) as error:
        raise EcgidError(f"Cannot load `certificate` and `private_key`: {error}") from None
    return config
