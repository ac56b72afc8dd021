"""Time the web pages' lists in headless Chromium, on a store with 10,000 people, trips and jobs.

Each time runs from the action until the new rows are painted. "First" loads the whole page from a
server that has not served that list; the others are medians. The CPU time is the sum over the
server and all of the browser's processes, so it depends little on other load.
"""

import argparse
import math
import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import large_store
import psutil
from job_seeding import seed_jobs
from playwright.sync_api import Page, sync_playwright
from server_process import ApiClient, ServerProcess

from ecgid.server.service import Service

LIVE_TRIP_COUNT = 200  # a server's limit of streams
TOKEN_COUNT = 500
REPEAT_COUNT = 3
IDLE_INTERVAL_S = 3
MAX_IDLE_CPU_S = 0.1  # in each interval
TIMEOUT_MS = 120_000
# Resolves after the frame in which the first table's text differs from `window.previousText`.
WAIT_FOR_ROWS_SCRIPT = """() => new Promise((resolve) => {
    const checkRows = () => {
        const text = document.querySelector("main tbody")?.textContent;
        if (!text || text === window.previousText) return;
        window.previousText = text;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(resolve));
    };
    const observer = new MutationObserver(checkRows);
    observer.observe(document, { childList: true, subtree: true });
    checkRows();
})"""


class ListPage(NamedTuple):
    title: str
    fragment: str
    search: str | None = None  # None if the page has neither a search nor a next page


class Timing(NamedTuple):
    wall_s: float
    cpu_s: float

    def __str__(self) -> str:
        return f"{self.wall_s:.2f} ({self.cpu_s:.2f})"


LIST_PAGES = (
    ListPage("People", "people", "jose muller"),
    ListPage("Drivers", "fleet", "okafor"),
    ListPage("Trips", "fleet/trips", "okafor"),
    ListPage("Days", "fleet/days", "okafor"),
    ListPage("A driver, with the forecast", f"driver/{large_store.generate_names(1)[0]}"),
    ListPage("Live board", "live"),
    ListPage("Worklist", "worklist", "P-004"),
    ListPage("Tokens", "tokens", "van 12"),
    ListPage("Audit log", "audit", "reject"),
)


def seed_store(directory: Path, count: int) -> None:
    names = large_store.generate_names(count)
    with closing(Service(directory / "store.db")) as service:
        large_store.seed_people(service, names)
        large_store.seed_trips(service, names, count, LIVE_TRIP_COUNT)
        large_store.seed_tokens(service, TOKEN_COUNT)
        seed_jobs(service.repository, count)


def get_cpu_times_s() -> dict[int, float]:
    """Return the CPU time of the server and the browser by process id, without Playwright's."""
    times_s = {}
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if "run-driver" not in process.cmdline():
                times_s[process.pid] = sum(process.cpu_times()[:2])
    return times_s


def measure_action(page: Page, action: Callable[[], object]) -> Timing:
    start_cpu_s = get_cpu_times_s()
    start_s = time.perf_counter()
    action()
    page.evaluate(WAIT_FOR_ROWS_SCRIPT)
    wall_s = time.perf_counter() - start_s
    cpu_s = sum(value - start_cpu_s.get(pid, 0) for pid, value in get_cpu_times_s().items())
    return Timing(wall_s, cpu_s)


def compute_median(timings: list[Timing]) -> Timing | str:
    return Timing(*map(statistics.median, zip(*timings, strict=True))) if timings else ""


def measure_list(page: Page, url: str, list_page: ListPage) -> list[Timing | str]:
    """Time the first load, an opening from another page, the next page, and a search."""

    def open_fragment(fragment: str) -> None:
        page.evaluate("(hash) => { window.previousText = null; location.hash = hash; }", fragment)

    page.goto(f"{url}/healthz")
    first = measure_action(
        page, lambda: page.goto(f"{url}/#{list_page.fragment}", wait_until="commit")
    )
    openings = []
    page_turns = []
    searches = []
    for _ in range(REPEAT_COUNT):
        open_fragment("policy")
        page.get_by_role("heading", name="Policy").wait_for()
        openings.append(measure_action(page, lambda: open_fragment(list_page.fragment)))
        if search := list_page.search:
            next_button = page.locator(".pager button:last-child").first.element_handle()
            page_turns.append(
                measure_action(page, lambda button=next_button: button.press("Enter"))
            )
            page.locator("input[type=search]").focus()
            searches.append(
                measure_action(page, lambda text=search: page.keyboard.insert_text(text))
            )
    return [first, *map(compute_median, (openings, page_turns, searches))]


def wait_until_idle() -> None:
    """Wait for the server's and the browser's own start-up work to end."""
    previous_cpu_s = -math.inf
    while (cpu_s := sum(get_cpu_times_s().values())) - previous_cpu_s > MAX_IDLE_CPU_S:
        previous_cpu_s = cpu_s
        time.sleep(IDLE_INTERVAL_S)


def measure_pages(server: ServerProcess) -> None:
    ApiClient(server).request_json("/healthz")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(TIMEOUT_MS)
        page.goto(server.url)
        page.get_by_label("Token").wait_for()
        page.evaluate("(token) => sessionStorage.setItem('token', token)", server.token)
        wait_until_idle()
        print(f"The server starts and fills its caches in {server.get_cpu_s():.1f} CPU s.")
        print("Seconds (CPU seconds):\n\n| List | First | Again | Next page | Search |")
        print("|---" * 5 + "|")
        for list_page in LIST_PAGES:
            timings = measure_list(page, server.url, list_page)
            print("|", " | ".join(map(str, [list_page.title, *timings])), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000, help="of people, trips and jobs")
    parser.add_argument("--directory", type=Path, help="keep the store here, and reuse it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = options.directory or Path(temporary_directory)
        os.environ["ECGID_KEY_FILE"] = f"{directory}/keys"
        if not (directory / "store.db").exists():
            seed_store(directory, options.count)
        server = ServerProcess(directory)
        try:
            measure_pages(server)
        finally:
            server.process.terminate()
            server.process.wait()


if __name__ == "__main__":
    main()
