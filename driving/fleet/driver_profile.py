"""The stored data that scoring uses for a driver. It is picklable, for worker processes."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from itertools import takewhile
from operator import attrgetter
from typing import Self

import numpy as np

from ...shared.recording import Recording
from ..baseline import Baseline, average_baselines
from ..duty import DatedDuty, Duty
from ..policy import AlertPolicy
from ..scorer import TripOptions
from ..streaming.clock import compute_wall_time, get_local_start_time, is_reset_clock

MAX_BASELINE_TRIPS = 10
FINGERPRINT_EXCERPT_S = 30


@dataclass(frozen=True, kw_only=True)
class PastTrip:
    trip_id: int
    fingerprint: str
    day: date
    start_time: datetime | None
    calm_part: Baseline | None
    hours: float = 0.0
    duty: Duty | None = None  # None if it was not stored: the whole trip then counts as driving


@dataclass(frozen=True, eq=False, kw_only=True)
class DriverProfile:
    name: str | None = None  # None if the driver is unknown
    template: np.ndarray | None = field(default=None, repr=False)
    baseline: Baseline | None = None  # from `Fleet.set_baseline`
    trips: tuple[PastTrip, ...] = ()  # oldest first
    policy: AlertPolicy = field(default_factory=AlertPolicy)

    def complete_options(
        self, options: TripOptions, recording: Recording | None = None
    ) -> TripOptions:
        """Add the name, template, earlier duties and policy, and a baseline if there is none.

        Without `recording`, the trip is live, and therefore later than all stored trips.
        """
        if self.name is None:  # trips without a driver belong to different people
            return replace(options, driver=None, template=None, policy=self.policy)
        fingerprint = compute_fingerprint(recording) if recording and self.trips else None
        baseline = options.baseline or self.baseline
        return replace(
            options,
            driver=self.name,
            template=self.template,
            baseline=baseline or self._derive_baseline(options, recording, fingerprint),
            earlier_duties=self.list_duties(excluded_fingerprint=fingerprint),
            policy=self.policy,
        )

    def add_trips(self, new_trips: Iterable[PastTrip]) -> Self:
        """Return a profile with `new_trips`, which replace any trips of the same fingerprint."""
        trips = {trip.fingerprint: trip for trip in (*self.trips, *new_trips)}.values()
        return replace(self, trips=tuple(sorted(trips, key=attrgetter("day", "trip_id"))))

    def list_duties(self, excluded_fingerprint: str | None = None) -> tuple[DatedDuty, ...]:
        """List the duties of the trips that have a start time."""
        return tuple(
            DatedDuty(trip.start_time, trip.duty or Duty(driving_spans_s=((0, 3600 * trip.hours),)))
            for trip in self.trips
            if trip.start_time and trip.fingerprint != excluded_fingerprint
        )

    def _derive_baseline(
        self, options: TripOptions, recording: Recording | None, fingerprint: str | None
    ) -> Baseline | None:
        """Average the calm parts of the last trips that precede `recording`."""
        trips = list(self.trips)
        if recording and trips:
            trips = list(takewhile(lambda trip: trip.fingerprint != fingerprint, trips))
            clock = options.clock or get_local_start_time(recording)
            start = compute_wall_time(clock, recording.start_s)
            if start and not is_reset_clock(start):
                trips = [trip for trip in trips if not trip.start_time or trip.start_time < start]
        calm_parts = [trip.calm_part for trip in trips if trip.calm_part]
        return average_baselines(calm_parts[-MAX_BASELINE_TRIPS:]) if calm_parts else None


def compute_fingerprint(recording: Recording) -> str:
    """Hash a recording's content, independently of its file name. The result is persisted.

    Of a waveform, only three excerpts are read.
    """
    digest = hashlib.sha256(f"{recording.start_time} {recording.duration_s:.2f}".encode())
    if recording.has_samples:
        starts_s = np.linspace(recording.start_s, recording.end_s - FINGERPRINT_EXCERPT_S, 3)
        arrays = [recording.read(start_s, start_s + FINGERPRINT_EXCERPT_S) for start_s in starts_s]
    else:
        arrays = [recording.times_s.round(3), recording.heart_rate_bpm]
    for array in arrays:
        digest.update(np.nan_to_num(array).tobytes())
    return digest.hexdigest()[:32]
