"""Serve the HTTP API and the web pages."""

from pathlib import Path
from typing import Annotated

import typer

from ...server.settings import Settings
from ...shared.errors import EcgidError
from ..store import DbOption


def run_command(
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="TCP port; 0 selects a free one.")
    ] = 8000,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Address to bind; any but loopback needs TLS.")
    ] = "127.0.0.1",
    certificate: Annotated[
        Path | None, typer.Option(metavar="PEM", help="TLS certificate file.")
    ] = None,
    private_key: Annotated[
        Path | None, typer.Option(metavar="PEM", help="TLS private key file.")
    ] = None,
    behind_proxy: Annotated[
        bool, typer.Option("--behind-proxy", help="A reverse proxy terminates TLS.")
    ] = False,
    proxy_address: Annotated[
        list[str] | None,
        typer.Option(metavar="IP_OR_CIDR", help="Trust only this proxy's headers; repeatable."),
    ] = None,
    path_prefix: Annotated[
        str, typer.Option(metavar="PATH", help="URL path that the proxy removes, such as /ecg.")
    ] = "",
    far: Annotated[
        float, typer.Option(metavar="RATE", help="Maximum false accept rate (FMR) of logins.")
    ] = Settings.far,
    upload_mib: Annotated[
        int, typer.Option(metavar="N", min=1, help="Maximum upload size of a job or trip, in MiB.")
    ] = Settings.upload_mib,
    requests_per_minute: Annotated[
        int, typer.Option(metavar="N", min=1, help="Rate limit for each token.")
    ] = Settings.requests_per_minute,
    read_timeout: Annotated[
        float,
        typer.Option(metavar="SECONDS", min=1, help="Timeout for headers and for a stalled body."),
    ] = Settings.read_timeout_s,
    max_connections: Annotated[
        int, typer.Option(metavar="N", min=1, help="Maximum open connections, with WebSockets.")
    ] = Settings.max_connections,
    db: DbOption = None,
) -> None:
    try:
        from ...server.hosting import run_server
    except ModuleNotFoundError as error:
        raise EcgidError(f"The service needs {error.name}: install ecgid[server].") from None

    settings = Settings(
        far=far,
        upload_mib=upload_mib,
        requests_per_minute=requests_per_minute,
        read_timeout_s=read_timeout,
        max_connections=max_connections,
    )
    run_server(
        db,
        settings,
        host,
        port,
        certificate=certificate,
        private_key=private_key,
        behind_proxy=behind_proxy,
        proxy_addresses=proxy_address or (),
        path_prefix=path_prefix,
    )
