"""WebSocket routes: the client streams rows of a table, and receives events as JSON."""

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from datetime import datetime
from typing import Annotated, Any

import anyio
from anyio import from_thread, to_thread
from fastapi import APIRouter, Query, WebSocket, WebSocketDisconnect, status

from ...biometric.matching.wearer_session import WearerSession
from ...driving import TripScorer, TripUpdate
from ...driving.fleet import LiveTripRecorder
from ...shared.execution.stalls import Stall
from ...shared.recording import Recording
from ...shared.results import to_plain
from ..auth.access import CallerDependency, ServiceDependency, get_bearer_secret, require_role
from ..auth.live_identity import DriverAlertFilter, watch_for_device
from ..auth.tokens import Token
from ..errors import RequestError, TooManyRequestsError
from ..forms import ReadFields
from ..http_status import HANDLED_ERRORS, to_http_error
from ..read_ahead import ReadAheadBuffer
from ..responses import ErrorBody, build_error_response
from ..serialization import serialize_result
from ..service import Service
from ..socket_reader import SocketReader
from .driving import TripFields
from .identity import VerifyFields, redact_result

router = APIRouter(prefix="/api/live")

MAX_STREAMS = 200


class LiveTripFields(TripFields):
    save: bool = True
    trip: int | None = None  # to resume after a dropped connection


class WatchFields(ReadFields):
    person: str


class LoginFields(VerifyFields, ReadFields):
    pass


@router.websocket("/drive")
async def stream_trip(
    socket: WebSocket,
    query: Annotated[LiveTripFields, Query()],
    service: ServiceDependency,
    caller: CallerDependency,
) -> None:
    def generate_updates(reader: SocketReader) -> Generator[dict[str, Any]]:
        options = query.to_trip_options()
        options = replace(options, clock=options.clock or datetime.now().replace(microsecond=0))
        options = service.fleet.get_driver_profile(query.driver).complete_options(options)
        scorer = TripScorer(options)
        recorder = LiveTripRecorder(
            service.fleet, scorer, trip_id=query.trip, actor=caller.name, is_enabled=query.save
        )
        chunks = reader.iter_chunks(query.to_read_options())
        with ExitStack() as stack:
            alert_filter = None
            if caller.role == "device" and options.driver and options.template is not None:
                session = stack.enter_context(_open_session(service, options.driver, caller))
                alert_filter = DriverAlertFilter(session)
            stack.enter_context(recorder)
            for update in _score_chunks(scorer, recorder, chunks, reader, alert_filter):
                yield to_plain(update) | {"trip": recorder.trip_id}
        scorer.result()  # raises for a trip that is too short to score

    await _serve_stream(socket, service, generate_updates)


@router.websocket("/watch")
async def watch_wearer(
    socket: WebSocket,
    query: Annotated[WatchFields, Query()],
    service: ServiceDependency,
    caller: CallerDependency,
) -> None:
    def generate_events(reader: SocketReader) -> Generator[Any]:
        chunks = reader.iter_chunks(query.to_read_options())
        if caller.role != "device":
            yield from service.registry.watch(query.person, chunks, actor=caller.name)
            return
        template = service.registry.get_template(query.person)
        with _open_session(service, query.person, caller) as session:
            for event in watch_for_device(template, session, chunks):
                yield redact_result(event, caller)

    await _serve_stream(socket, service, generate_events)


@router.websocket("/verify")
async def verify_stream(
    socket: WebSocket,
    query: Annotated[LoginFields, Query()],
    service: ServiceDependency,
    caller: CallerDependency,
) -> None:
    def generate_result(reader: SocketReader) -> Generator[dict[str, Any]]:
        policy = query.to_policy(caller, service.settings.far)
        chunks = reader.iter_chunks(query.to_read_options())
        result = service.registry.verify_live(query.person, chunks, **policy, actor=caller.name)
        yield redact_result(result, caller)

    await _serve_stream(socket, service, generate_result)


def _open_session(service: Service, person: str, caller: Token) -> WearerSession:
    return service.registry.open_wearer_session(person, far=service.settings.far, actor=caller.name)


def _score_chunks(
    scorer: TripScorer,
    recorder: LiveTripRecorder,
    chunks: Iterator[Recording | Stall],
    reader: SocketReader,
    alert_filter: DriverAlertFilter | None,
) -> Iterator[TripUpdate]:
    """Store each update whole, and yield the part that the caller may see."""
    for chunk in chunks:
        if isinstance(chunk, Stall):
            update = visible_update = scorer.report_stall(chunk)
        else:
            update = visible_update = scorer.feed(chunk, reader.pop_vehicle())
            if alert_filter:
                alert_filter.add_chunk(chunk)
                visible_update = alert_filter.filter_update(update, scorer.is_driver_verified)
                recorder.is_identity_confirmed = alert_filter.has_accepted_login
        recorder.record_update(update)
        if visible_update != TripUpdate():
            yield visible_update
    update = recorder.finish(is_interrupted=reader.is_disconnected)
    if reader.is_disconnected:
        raise WebSocketDisconnect
    yield alert_filter.filter_last_update(update, scorer.end_s) if alert_filter else update


async def _serve_stream(
    socket: WebSocket, service: Service, generate_messages: Callable[[SocketReader], Generator[Any]]
) -> None:
    """Authorise and accept `socket`, and send each message that `generate_messages` yields."""
    try:
        require_role(socket.user, ["device", "operator", "admin"])
        if service.stream_count >= MAX_STREAMS:
            raise TooManyRequestsError(f"The limit of {MAX_STREAMS} live streams is reached.")
    except RequestError as error:
        return await socket.send_denial_response(build_error_response(error))

    def send_messages(buffer: ReadAheadBuffer) -> None:
        reader = SocketReader(buffer, service.database, get_bearer_secret(socket))
        with closing(generate_messages(reader)) as messages:
            for message in messages:
                from_thread.run(socket.send_json, serialize_result(message))

    service.stream_count += 1
    try:
        with suppress(WebSocketDisconnect):
            await socket.accept()
            try:  # outside the shared thread pool, because a stream mostly blocks on its socket
                async with ReadAheadBuffer(socket) as buffer:
                    await to_thread.run_sync(
                        send_messages, buffer, limiter=anyio.CapacityLimiter(1)
                    )
            except HANDLED_ERRORS as error:
                await socket.send_json(serialize_result(ErrorBody(to_http_error(error).detail)))
                await socket.close(status.WS_1008_POLICY_VIOLATION)
            else:
                await socket.close()
    finally:
        service.stream_count -= 1
