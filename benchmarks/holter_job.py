"""Measure Holter jobs of `ecgid serve` on loopback. It needs the public data.

python benchmarks/holter_job.py ratio [--hours 24]  a job over HTTP against the Python call
python benchmarks/holter_job.py pan [--hours 168]   the case page; needs Debian's chromium
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from server_process import ApiClient, ServerProcess

from ecgid.medical.holter import analyse_holter
from ecgid.shared.datasets import mitdb
from ecgid.shared.readers import read_recording

RATES_HZ = {"ratio": 250, "pan": 128}
COUNTS_PER_MV = 200
SOURCE_DURATION_S = 1800
POLL_INTERVAL_S = 1.0
POLLS_PER_ANALYSIS = 50  # for the ratio, so that the cost of polling is the same under any load
TIMEOUT_MS = 600_000
KEY_COUNT = 20
# Presses `key`, and resolves to the milliseconds and the frames until the trace is complete.
PRESS_KEY_SCRIPT = """async (key) => {
    const canvas = document.querySelector(".trace canvas");
    const start_ms = performance.now();
    canvas.dispatchEvent(new KeyboardEvent("keydown", { key, shiftKey: true, bubbles: true }));
    let frameCount = 0;
    for (; canvas.ariaBusy === "true"; frameCount++) await new Promise(requestAnimationFrame);
    return [performance.now() - start_ms, frameCount];
}"""


def write_record(directory: Path, hours: float, rate_hz: int) -> Path:
    """Write a two-lead record that concatenates and repeats MIT-BIH DS2, and return its header."""
    recordings = map(read_recording, mitdb.get_headers(mitdb.DS2_RECORDS))
    samples = np.hstack([item.resampled(rate_hz, 0, SOURCE_DURATION_S) for item in recordings])
    counts = (COUNTS_PER_MV * np.nan_to_num(samples).T).round().astype("<i2")
    length = round(hours * 3600 * rate_hz)
    np.resize(counts, (length, 2)).tofile(directory / "ecg.dat")
    lines = [f"ecg 2 {rate_hz} {length} 08:30:00 31/03/2026"]
    lines += [f"ecg.dat 16 {COUNTS_PER_MV}/mV 16 0 0 0 0 {lead}" for lead in ("II", "V1")]
    (header := directory / "ecg.hea").write_text("\n".join(lines) + "\n")
    return header


def run_job(
    server: ServerProcess, header: Path, poll_interval_s: float = POLL_INTERVAL_S, **fields: str
) -> str:
    """Upload the record, wait until its job is done, and return the job's ID."""
    client = ApiClient(server)
    files = {path.name: path.read_bytes() for path in (header, header.with_suffix(".dat"))}
    job = client.request_json("/api/jobs", files, head="holter", **fields)
    while (job := client.request_json(f"/api/jobs/{job['id']}"))["status"] != "done":
        assert job["status"] != "failed", job
        time.sleep(poll_interval_s)
    return job["id"]


def benchmark_ratio(server: ServerProcess, header: Path) -> None:
    """Time a warm job, from the start of its upload until it is done, and a warm Python call."""
    analyse_holter(read_recording(header).crop(0, 600))
    run_job(server, header, duration="600")
    start_s, start_cpu_s = time.perf_counter(), time.process_time()
    analyse_holter(header)
    python_s, python_cpu_s = time.perf_counter() - start_s, time.process_time() - start_cpu_s
    start_s, start_cpu_s = time.perf_counter(), server.get_cpu_s()
    run_job(server, header, python_s / POLLS_PER_ANALYSIS)
    job_s, job_cpu_s = time.perf_counter() - start_s, server.get_cpu_s() - start_cpu_s
    print(f"Wall: Python {python_s:.2f} s, job {job_s:.2f} s, {job_s / python_s:.2f}×")
    print(
        f"CPU: Python {python_cpu_s:.2f} s, job {job_cpu_s:.2f} s, {job_cpu_s / python_cpu_s:.2f}×"
    )


def measure_case_page(server: ServerProcess, job_id: str, key_interval_s: float) -> None:
    """Open the case page, page through the trace and the episodes, and delete an episode."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(TIMEOUT_MS)
        page.goto(f"{server.url}/#case/{job_id}")
        page.get_by_label("Token", exact=True).fill(server.token)
        start_s, start_cpu_s = time.perf_counter(), server.get_cpu_s()
        page.keyboard.press("Enter")
        page.locator("canvas[aria-busy=false]").scroll_into_view_if_needed()
        cpu_s = server.get_cpu_s() - start_cpu_s
        print(f"First open: {time.perf_counter() - start_s:.1f} s, server CPU {cpu_s:.1f} s")
        for name, key in (("Next page", "ArrowRight"), ("Next episode", "n")):
            measurements = []
            start_cpu_s = server.get_cpu_s()
            for _ in range(KEY_COUNT):
                time.sleep(key_interval_s)
                measurements.append(page.evaluate(PRESS_KEY_SCRIPT, key))
            latencies_ms, frame_counts = np.array(measurements).T
            cpu_ms = 1000 * (server.get_cpu_s() - start_cpu_s) / KEY_COUNT
            print(
                f"{name}: {np.sum(frame_counts <= 1)} of {KEY_COUNT} in the next frame; median "
                f"{np.median(latencies_ms):.0f} ms, maximum {latencies_ms.max():.0f} ms; "
                f"server CPU {cpu_ms:.0f} ms each"
            )
        start_s, start_cpu_s = time.perf_counter(), server.get_cpu_s()
        page.get_by_role("button", name="Delete episode").click()
        page.get_by_role("button", name="Undo").wait_for()
        cpu_s = server.get_cpu_s() - start_cpu_s
        print(f"First correction: {time.perf_counter() - start_s:.1f} s, server CPU {cpu_s:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("scenario", choices=RATES_HZ)
    parser.add_argument("--hours", type=float)
    parser.add_argument("--key-interval", type=float, default=0.4, help="in seconds")
    options = parser.parse_args()
    hours = options.hours or (24 if options.scenario == "ratio" else 168)
    with tempfile.TemporaryDirectory() as directory:
        header = write_record(Path(directory), hours, RATES_HZ[options.scenario])
        server = ServerProcess(Path(directory))
        try:
            if options.scenario == "ratio":
                benchmark_ratio(server, header)
            else:
                measure_case_page(server, run_job(server, header), options.key_interval)
        finally:
            server.process.terminate()
            server.process.wait()


if __name__ == "__main__":
    main()
