"""Score a driver's drowsiness, stress and distraction."""

from contextlib import ExitStack, nullcontext
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...shared.errors import EcgidError
from ...shared.progress import Progress
from ..batch_runner import InputOptions, run_batch
from ..exit_status import ExitStatus, get_trip_status
from ..live_input import SensorOption, read_live_chunks
from ..options import FilesArgument, add_input_options
from ..output import print_notice, print_result
from ..store import DbOption, open_fleet

if TYPE_CHECKING:
    from ...driving import TripOptions, TripScore, TripUpdate
    from ...shared.recording import Recording

app = typer.Typer()

BaselineOption = Annotated[
    str | None,
    typer.Option(
        metavar="FILE",
        help="A resting recording of a minute or more, or a .json from `ecgid drive baseline`.",
    ),
]
DriverOption = Annotated[
    str | None,
    typer.Option(metavar="ID", help="Use this driver's enrolment, baseline and earlier trips."),
]
VehicleOption = Annotated[
    str | None,
    typer.Option(
        metavar="CSV",
        help="Vehicle data: time_s, speed_kmh, steering_rad, lane_position_m, perclos, lat, lon.",
    ),
]
WokeOption = Annotated[
    str | None, typer.Option(metavar="HH:MM", help="Time at which the last sleep ended.")
]
SleptOption = Annotated[
    str | None, typer.Option(metavar="HOURS", help="Duration of the last sleep: 7.5 or 7:30.")
]


@app.command("score")
@add_input_options
def score_trips(
    inputs: InputOptions,
    files: FilesArgument,
    baseline: BaselineOption = None,
    driver: DriverOption = None,
    vehicle: VehicleOption = None,
    clock: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Local time at 0 s: '2026-03-31 22:15', or 22:15 today."),
    ] = None,
    woke: WokeOption = None,
    slept: SleptOption = None,
    save: Annotated[bool, typer.Option("--save", help="Add the trips to the fleet.")] = False,
    db: DbOption = None,
) -> ExitStatus:
    """Score trips from a waveform, RR intervals or heart rate, and list their alerts."""
    from ...driving import score_trip
    from ...driving.report.text import describe_trip

    # Loaded during the first input, so that a poor baseline gives each input a regular error line.
    load_options = cache(lambda: _build_trip_options(inputs, baseline, vehicle, clock, woke, slept))
    with open_fleet(db) if save or driver is not None else nullcontext() as fleet:

        def score_recording(name: str, recording: Recording, progress: Progress) -> TripScore:
            options = load_options()
            if fleet:
                options = fleet.get_driver_profile(driver).complete_options(options, recording)
            score = score_trip(recording, options, progress)
            if fleet and save:
                from ...driving.fleet.descriptions import describe_import
                from ...driving.fleet.driver_profile import compute_fingerprint

                result = fleet.add_trip(driver, score, compute_fingerprint(recording), name)
                print_notice(f"{name}: {describe_import(result)}")
            return score

        return run_batch(inputs, files, score_recording, describe_trip, get_status=get_trip_status)


@app.command("live")
@add_input_options
def score_stream(
    inputs: InputOptions,
    baseline: BaselineOption = None,
    driver: DriverOption = None,
    vehicle: VehicleOption = None,
    clock: Annotated[str, typer.Option(metavar="TIME", help="Local time at 0 s.")] = "now",
    woke: WokeOption = None,
    slept: SleptOption = None,
    sensor: SensorOption = None,
    save: Annotated[
        bool,
        typer.Option(
            "--save", help="Store the trip as it runs, and send its alerts to the webhooks."
        ),
    ] = False,
    db: DbOption = None,
) -> ExitStatus:
    """Score a sensor's signal, or a table that is streamed to standard input."""
    from ...driving import TripScorer
    from ...shared.execution.stalls import Stall, detect_stalls

    options = _build_trip_options(inputs, baseline, vehicle, clock, woke, slept)
    with ExitStack() as stack:
        fleet = stack.enter_context(open_fleet(db)) if save or driver is not None else None
        if fleet:
            options = fleet.get_driver_profile(driver).complete_options(options)
        scorer = TripScorer(options)
        recorder = None
        if fleet and save:
            from ...driving.fleet import LiveTripRecorder
            from ...driving.fleet.webhooks.dispatcher import WebhookDispatcher

            stack.enter_context(WebhookDispatcher(fleet.repository))
            recorder = stack.enter_context(LiveTripRecorder(fleet, scorer))
        for chunk in detect_stalls(read_live_chunks(inputs, sensor)):
            update = scorer.report_stall(chunk) if isinstance(chunk, Stall) else scorer.feed(chunk)
            if recorder:
                recorder.record_update(update)
            _print_update(update, inputs.as_json)
        _print_update((recorder or scorer).finish(), inputs.as_json)
    score = scorer.result()
    print_notice("\n".join(score.notes))
    return get_trip_status(score)


@app.command("baseline")
@add_input_options
def record_baseline(
    inputs: InputOptions,
    files: FilesArgument,
    driver: Annotated[
        str | None, typer.Option(metavar="ID", help="Store the baseline for this driver.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="JSON", help="Write the baseline to this file.")
    ] = None,
    db: DbOption = None,
) -> None:
    """Measure one driver's baseline from a minute or more of sitting awake and calm."""
    from ...driving import measure_baseline, write_baseline
    from ...shared.readers import list_inputs

    recordings = []
    for name in list_inputs(files):
        try:
            recordings.append(inputs.read_recording(name))
        except EcgidError as error:
            raise type(error)(f"{name}: {error}") from error
    baseline = measure_baseline(*recordings)
    destinations = []
    if output:
        write_baseline(baseline, output)
        destinations.append(f"in {output}")
    if driver is not None:
        with open_fleet(db) as fleet:
            fleet.set_baseline(driver, baseline)
        destinations.insert(0, f"for {driver}")
    outcome = "pass --driver or --output to save it"
    if destinations:
        outcome = f"saved {' and '.join(destinations)}"
    text = f"{baseline.heart_rate_bpm:.0f} bpm over {baseline.duration_s:.0f} s; {outcome}."
    print_result(baseline, text, inputs.as_json, driver=driver)


def _print_update(update: TripUpdate, as_json: bool) -> None:
    from ...driving.report.text import describe_alert, describe_window

    if lines := [*map(describe_window, update.windows), *map(describe_alert, update.alerts)]:
        print_result(update, "\n".join(lines), as_json)


def _build_trip_options(
    inputs: InputOptions,
    baseline: str | None,
    vehicle: str | None,
    clock: str | None,
    woke: str | None,
    slept: str | None,
) -> TripOptions:
    from ...driving import Sleep, TripOptions, read_baseline, read_vehicle
    from ...driving.duty import parse_sleep_hours
    from ...driving.streaming.clock import parse_start_time
    from ...shared.time_parsing import parse_time

    return TripOptions(
        baseline=read_baseline(baseline, inputs.read_options) if baseline else None,
        vehicle=read_vehicle(vehicle) if vehicle else None,
        clock=parse_start_time(clock) if clock else None,
        sleep=Sleep(parse_time(woke) if woke else None, parse_sleep_hours(slept or "")),
    )
