"""Time a large fleet's import and report, and an emergency's delivery to a webhook.

python benchmarks/fleet.py [--trips 5000] [--files 1000]
"""

import argparse
import json
import os
import queue
import statistics
import tempfile
import threading
import time
from dataclasses import replace
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
from processes import ECGID_EXECUTABLE, measure_command
from server_process import ServerProcess
from websockets.sync.client import connect

from ecgid.driving import Alert, score_trip
from ecgid.driving.fleet import Fleet
from ecgid.driving.fleet.webhooks.endpoints import add_webhook

DRIVER_COUNT = 100
EMERGENCY_COUNT = 10
EMERGENCY_ROWS = "\n".join(["rr_ms", *["800", "820"] * 40, *["280", "284"] * 120])


def write_trip_files(directory: Path, file_count: int) -> None:
    rng = np.random.default_rng(0)
    for index in range(file_count):
        path = directory / f"driver{index % DRIVER_COUNT}" / f"{index}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(path, rng.normal(800, 20, 80), "%.0f", header="rr_ms", comments="")


def add_trips(fleet: Fleet, template_path: Path, trip_count: int) -> None:
    """Store copies of one score as hour-long trips, a tenth of them with an alert."""
    template = replace(score_trip(template_path), end_s=3600)
    alert = Alert(kind="drowsiness", start_s=600, end_s=900, reason="", raised_s=630)
    for index in range(trip_count):
        start_time = datetime(2026, 1, 1) + timedelta(minutes=29 * index)
        score = replace(template, start_time=start_time, alerts=(alert,) * (index % 10 == 0))
        fleet.add_trip(f"driver{index % DRIVER_COUNT}", score, f"copy {index}", "trip.csv")


def measure_webhook_latencies_s(server: ServerProcess, fleet: Fleet) -> list[float]:
    """Measure from sending the rows that raise `needs_help` to its arrival at a local receiver."""
    arrivals_s: queue.Queue[float] = queue.Queue()

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if event["type"] == "alert.raised":
                arrivals_s.put(time.perf_counter())
            self.send_response_only(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        receiver_url = f"http://127.0.0.1:{receiver.server_port}/"
        add_webhook(fleet.repository, "benchmark", receiver_url, ["needs_help"])
        url = f"{server.url.replace('http', 'ws')}/api/live/drive"
        headers = {"Authorization": f"Bearer {server.token}"}
        latencies_s = []
        for _ in range(EMERGENCY_COUNT):
            with connect(url, additional_headers=headers) as socket:
                start_s = time.perf_counter()
                socket.send(EMERGENCY_ROWS)
                latencies_s.append(arrivals_s.get(timeout=60) - start_s)
        receiver.shutdown()
    return latencies_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trips", type=int, default=5000, help="in the store, in all")
    parser.add_argument("--files", type=int, default=1000, help="to import, twice")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        os.environ.update(ECGID_DB=f"{directory}/store.db", ECGID_KEY_FILE=f"{directory}/keys")
        write_trip_files(directory / "trips", options.files)
        for label in ("First import", "Second import"):
            usage = measure_command(ECGID_EXECUTABLE, "fleet", "import", directory / "trips")
            print(f"{label} of {options.files:,} files: {usage.wall_s:.1f} s", flush=True)
        with Fleet() as fleet:
            add_trips(fleet, directory / "trips/driver0/0.csv", options.trips - options.files)
            report_path = directory / "report.html"
            usage = measure_command(ECGID_EXECUTABLE, "fleet", "report", report_path)
            size_kb = report_path.stat().st_size / 1000
            print(f"Report on {options.trips:,} trips: {usage.wall_s:.1f} s, {size_kb:.0f} kB")
            server = ServerProcess(directory)
            try:
                latencies_s = measure_webhook_latencies_s(server, fleet)
            finally:
                server.process.terminate()
        median_s = statistics.median(latencies_s)
        print(f"needs_help at the webhook: median {median_s:.2f} s, max {max(latencies_s):.2f} s")


if __name__ == "__main__":
    main()
