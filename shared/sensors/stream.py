"""Read a sensor as consecutive short recordings."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta
from threading import Event

from ..errors import EcgidError, UnreadableError, UnusableError
from ..readers.channels import Channel, select_leads
from ..readers.limits import check_rate
from ..readers.options import ReadOptions
from ..readers.stream import crop_chunks
from ..recording import Recording
from ..signal.units import MILLIVOLTS_PER_UNIT
from .connection import StatusCallback, receive_packets
from .packets import Transport, require_sensors_extra
from .timelines import HeartRateTimeline, WaveformTimeline

FIRST_SIGNAL_TIMEOUT_S = 30.0

type Timeline = HeartRateTimeline | WaveformTimeline


def read_sensor(
    sensor: str,
    options: ReadOptions | None = None,
    *,
    stop_event: Event | None = None,
    on_status: Callable[[str], None] | None = None,
) -> Iterator[Recording]:
    """Connect to a sensor, and read its signal as it arrives.

    A lost connection is a gap, during which chunks continue and the same device is reconnected.
    Closing the iterator disconnects.

    Parameters
    ----------
    sensor : str
        `heart-rate`, `polar`, either with `:ID` (an address, a name or its last word), or
        `serial:PORT` with an optional `@BAUD`. `list_sensors` gives these names.
    options : ReadOptions, optional
        The segment to read, and a serial port's sampling rate (required) and units.
    stop_event : threading.Event, optional
        Ends the stream when it is set. By default the stream ends only at `options.duration_s`.
    on_status : callable, optional
        Called from another thread with a message at each connection and disconnection.

    Returns
    -------
    iterator of Recording
        Consecutive chunks of about 1 s, as from `read_stream`. 0 s is the start of the signal.

    Raises
    ------
    EcgidError
        If `sensor` is invalid, or the `sensors` extra is not installed.
    UnreadableError
        If a serial port has no `options.rate_hz`. During iteration, if the first connection fails
        or a serial port sends at another rate.
    UnusableError
        During iteration, if no signal arrives within 30 s of the first connection.
    """
    options = options or ReadOptions()
    with require_sensors_extra():
        transport, timeline = _create_pipeline(sensor, options)
    chunks = _iter_chunks(transport, timeline, stop_event or Event(), on_status or (lambda _: None))
    return crop_chunks(_add_start_time(chunks), options)


def _create_pipeline(sensor: str, options: ReadOptions) -> tuple[Transport, Timeline]:
    protocol, _, address = sensor.partition(":")
    select_leads([Channel("ECG", "mV")], options)  # rejects any other lead
    match protocol.lower():
        case "heart-rate":
            from .bluetooth import HeartRateTransport

            return HeartRateTransport(address), HeartRateTimeline()
        case "polar":
            from .polar import NOMINAL_RATE_HZ, PolarTransport

            return PolarTransport(address), WaveformTimeline("polar", NOMINAL_RATE_HZ, "uV")
        case "serial":
            from .serial_port import SerialTransport

            transport = SerialTransport(address)
            if not options.rate_hz:
                raise UnreadableError("A serial port states no sampling rate: set `rate_hz`.")
            check_rate(options.rate_hz)
            unit = options.normalised_unit
            units = unit if unit in MILLIVOLTS_PER_UNIT else None
            return transport, WaveformTimeline("serial", options.rate_hz, units)
    raise EcgidError(
        f"`sensor` must be heart-rate[:ID], polar[:ID] or serial:PORT[@BAUD], got {sensor!r}."
    )


def _iter_chunks(
    transport: Transport, timeline: Timeline, stop_event: Event, on_status: StatusCallback
) -> Iterator[Recording]:
    deadline_s = None
    with closing(receive_packets(transport, stop_event, on_status)) as arrivals:
        for arrival in arrivals:
            yield from timeline.add_arrival(arrival)
            deadline_s = deadline_s or arrival.time_s + FIRST_SIGNAL_TIMEOUT_S
            if not timeline.has_signal and arrival.time_s > deadline_s:
                raise UnusableError(
                    f"No signal came from {transport.name} in {FIRST_SIGNAL_TIMEOUT_S:g} s:"
                    f" {transport.no_data_hint}."
                )
    yield from timeline.flush_chunks()


def _add_start_time(chunks: Iterator[Recording]) -> Iterator[Recording]:
    """Set each chunk's local date and time at 0 s, from the time at which the first one ends."""
    start_time = None
    for chunk in chunks:
        start_time = start_time or datetime.now().astimezone() - timedelta(seconds=chunk.end_s)
        yield replace(chunk, start_time=start_time)
