"""Fill a store with simulated people, trips, tokens and audit entries, for timing its lists."""

import itertools
import random
import tempfile
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np

from ecgid.biometric.storage.repository import begin_transaction
from ecgid.driving import Alert, TripScore, score_trip
from ecgid.driving.alerts import ALERT_REASONS
from ecgid.driving.duty import Duty
from ecgid.driving.fleet import records
from ecgid.driving.fleet.tables import trips
from ecgid.server.auth.tokens import create_token
from ecgid.server.service import Service
from ecgid.shared.database import audit, get_utc_now
from ecgid.shared.simulation.ecg import simulate_beat_times, simulate_ecg

GIVEN_NAMES = (
    "Ada",
    "Bo",
    "Chloé",
    "Dmitri",
    "Eun-ji",
    "Farah",
    "Giulia",
    "Håkon",
    "Imani",
    "José",
)
FAMILY_NAMES = ("Müller", "Okafor", "Nguyen", "Silva", "Kowalski", "Haddad", "Tanaka", "O'Brien")
# The probability of each kind of alert in a trip.
ALERT_PROBABILITIES = {
    "needs_help": 0.0005,
    "driver_changed": 0.005,
    "drowsiness": 0.15,
    "rest_due": 0.1,
    "distraction": 0.2,
    "stress": 0.25,
    "signal_lost": 0.1,
}
TRIPS_PER_DRIVER = 20
TRIP_HOURS = 2
HISTORY_DAYS = 120
AUDIT_ENTRIES_PER_PERSON = 10


def generate_names(count: int) -> list[str]:
    pairs = itertools.cycle(itertools.product(FAMILY_NAMES, GIVEN_NAMES))
    return [
        f"{given} {family} {index + 1000}"
        for index, (family, given) in enumerate(itertools.islice(pairs, count))
    ]


def seed_people(service: Service, names: list[str]) -> None:
    """Enroll `names` with random templates, lock one in 100, and log their logins."""
    service.registry.enroll("Template", [simulate_ecg(1)])
    dimension = len(service.registry.get_template("Template"))
    embeddings = np.random.default_rng(0).standard_normal((len(names), dimension), np.float32)
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    service.registry.add_templates(dict(zip(names, embeddings, strict=True)))
    rng = random.Random(0)
    with begin_transaction(service.repository) as transaction:
        for name in names[::100]:
            transaction.update_person(name, locked_until=get_utc_now() + timedelta(days=1))
        entries = [
            {
                "time": get_utc_now(),
                "action": "verify",
                "person": name,
                "outcome": "accept" if score > 0.5 else "reject",
                "actor": f"door {rng.randrange(20)}",
                "details": {"score": score},
            }
            for name in names * AUDIT_ENTRIES_PER_PERSON
            for score in [rng.uniform(0.45, 0.9)]
        ]
        transaction.connection.execute(audit.audit_log.insert(), entries)


def seed_tokens(service: Service, count: int) -> None:
    for index in range(count):
        create_token(service.database, f"van {index}", "device")


def seed_trips(service: Service, names: list[str], count: int, live_count: int) -> None:
    """Store `count` trips with random alerts. The last `live_count` are in progress for a day."""
    rr_ms = 1000 * np.diff(simulate_beat_times(3600 * TRIP_HOURS, seed=0))
    with tempfile.TemporaryDirectory() as directory:
        np.savetxt(f"{directory}/trip.csv", rr_ms, "%.0f", header="rr_ms", comments="")
        template = score_trip(f"{directory}/trip.csv")
    compressed_score = records.compress_score(template)
    drivers = itertools.cycle(names[: max(count // TRIPS_PER_DRIVER, 1)])
    rng = random.Random(0)
    now = datetime.now().replace(microsecond=0)
    with service.repository.begin_write() as transaction:
        for index, driver in enumerate(itertools.islice(drivers, count)):
            age = timedelta(days=HISTORY_DAYS * (1 - index / count), hours=rng.uniform(0, 12))
            score = _randomize_score(template, now - age, rng)
            record = records.build_summary(score, f"{index}.csv", driver)
            if index >= count - live_count:
                record = replace(record, latest_window=vars(rng.choice(score.windows)))
            trip_id = records.insert_trip(
                transaction,
                record,
                compressed_score,
                driver=driver,
                fingerprint=f"copy {index}",
                day=(now - age).date(),
                trip_id=None,
            )
        transaction.connection.execute(
            trips.update().where(trips.c.id > trip_id - live_count),
            {"live_until": get_utc_now() + timedelta(days=1)},
        )


def _randomize_score(template: TripScore, start_time: datetime, rng: random.Random) -> TripScore:
    end_s = rng.uniform(0.25, 1.75) * template.end_s
    alerts = tuple(
        Alert(
            kind=kind,
            start_s=start_s,
            end_s=start_s + rng.uniform(60, 600),
            reason=ALERT_REASONS.get(kind, ""),
            raised_s=start_s,
        )
        for kind, probability in ALERT_PROBABILITIES.items()
        if rng.random() < probability
        for start_s in [rng.uniform(0, 0.6 * end_s)]
    )
    duty = Duty(driving_spans_s=((0, end_s),))
    coverage = rng.uniform(0.85, 1)
    return replace(
        template, start_time=start_time, end_s=end_s, alerts=alerts, duty=duty, coverage=coverage
    )
