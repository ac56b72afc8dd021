"""Fuzz each parser with mutated files, under memory and CPU limits. Run from the checkout:

    python -m benchmarks.fuzz [--seconds 600] [PARSER...]

A parser may read a file or raise EcgidError. A crash, a timeout, a RuntimeWarning, running out of
memory or a recording that violates an invariant is a finding, and its file is kept.
"""

import argparse
import ctypes
import multiprocessing
import os
import random
import re
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ecgid.shared.datasets.base import get_data_directory
from ecgid.shared.errors import EcgidError
from ecgid.shared.readers import ReadOptions

from .fuzz_targets import TARGETS

MAX_MEMORY_BYTES = 2 << 30
MAX_FILE_BYTES = 1 << 20
MAX_CPU_S_PER_FILE = 5
MAX_FINDINGS = 10
HEADER_BYTES = 800  # half of the mutations are within these
NUMBER_PATTERN = re.compile(rb"[\d.]+ *")
BOUNDARY_NUMBERS = (
    b"0 -1 1 2 255 65535 99999999 1e9 1e308 1e-308 nan inf -0 0.0001 4294967296 1,024".split()
)
TOKENS = [
    *(bytes([delimiter]) for delimiter in b"\0\t\n\r \"#',-./:;<[]x\xff"),
    b"\n" * 9,
    b"9" * 400,
    *b"time ecg rr_ms hr [uV] (s) 23:59:59 9999-12-31T23:59:59Z x4 /2 \xef\xbb\xbf".split(),
]
READ_OPTIONS = [
    *[ReadOptions()] * 6,
    ReadOptions(rate_hz=250),
    ReadOptions(units="ms"),
    ReadOptions(leads=("III",), start_s=0.1, duration_s=1),
]


class FuzzCounters(ctypes.Structure):
    """Totals in shared memory, which outlive a crashed process."""

    _fields_ = (
        ("file_count", ctypes.c_long),
        ("accepted_count", ctypes.c_long),
        ("cpu_s", ctypes.c_double),
    )


def mutate_content(content: bytes, rng: random.Random) -> bytes:
    """Apply one to eight random overwrites, deletions, insertions or substitutions."""
    data = bytearray(content)
    for _ in range(rng.choice((1, 1, 1, 2, 3, 8))):
        start = rng.randint(0, min(len(data), rng.choice((HEADER_BYTES, len(data)))))
        size = rng.choice((1, 1, 2, 4, 8, 60, 500))
        match rng.randrange(9):
            case 0:
                data[start : start + size] = rng.randbytes(size)
            case 1:
                data[start : start + size] = rng.choice((b"\0", b"\xff", b"\x7f", b" ")) * size
            case 2:
                del data[start : start + rng.choice((size, size, len(data)))]
            case 3:
                data[start:start] = data[start : start + size] * rng.choice((1, 3, 200, 5000))
            case 4:
                data[start:start] = rng.choice(TOKENS)
            case 5:
                data = data.replace(data[start : start + 1] or b",", rng.choice(TOKENS[:-2]), 2000)
            case mutation if number_match := NUMBER_PATTERN.search(data, start):
                number = rng.choice(BOUNDARY_NUMBERS)
                if mutation != 6:  # preserve the width of a fixed-width field
                    width = number_match.end() - number_match.start()
                    number = number.ljust(width)[:width]
                data[slice(*number_match.span())] = number
    return bytes(data[:MAX_FILE_BYTES])


def fuzz_target(name: str, path: Path, seed: int, cpu_s: float, counters: FuzzCounters) -> None:
    """Fuzz until `counters` reaches `cpu_s`. A finding ends the process; its input is at `path`."""
    resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    warnings.simplefilter("error", RuntimeWarning)
    target = TARGETS[name]
    rng = random.Random(seed)
    corpus = target.build_seeds()
    seed_count = len(corpus)
    error_locations = set()
    previous_cpu_s = counters.cpu_s
    while counters.cpu_s < cpu_s:
        original = rng.choice(corpus[: rng.choice((seed_count, seed_count, None))])
        content = mutate_content(original, rng)
        path.write_bytes(content)
        counters.file_count += 1
        signal.setitimer(signal.ITIMER_PROF, MAX_CPU_S_PER_FILE)
        try:
            target.open_file(path, rng.choice(READ_OPTIONS))
            counters.accepted_count += 1
        except EcgidError as error:
            if isinstance(error.__context__, MemoryError | RuntimeWarning):
                raise error.__context__ from None
            frame = traceback.extract_tb((error.__context__ or error).__traceback__)[-1]
            if (location := (frame.filename, frame.lineno)) not in error_locations:
                error_locations.add(location)
                corpus.append(content)  # it covers new code, so mutate it further
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            counters.cpu_s = previous_cpu_s + time.process_time()


def run_target(name: str, cpu_s: float, seed: int, findings_directory: Path) -> int:
    """Fuzz one target, restarting its process after each finding. Return the finding count."""
    context = multiprocessing.get_context("spawn")
    counters = context.RawValue(FuzzCounters)
    finding_count = 0
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "file.hea" if name == "wfdb" else "file")
        if name == "wfdb":
            for sample_path in (get_data_directory() / "formats/wfdb").iterdir():
                shutil.copyfile(sample_path, path.with_name(sample_path.name))
        while counters.cpu_s < cpu_s and finding_count < MAX_FINDINGS:
            arguments = (name, path, seed + finding_count, cpu_s, counters)
            process = context.Process(target=fuzz_target, args=arguments)
            process.start()
            process.join()
            if process.exitcode:
                finding_count += 1
                findings_directory.mkdir(parents=True, exist_ok=True)
                copy = shutil.copy(path, findings_directory / f"{name}-{seed}-{finding_count}")
                print(f"{name} exited with status {process.exitcode} on {copy}", file=sys.stderr)
    cells = f"{counters.file_count:,} | {counters.accepted_count:,} | {counters.cpu_s:.0f}"
    print(f"| {name} | {cells} | {finding_count} |", flush=True)
    return finding_count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parsers", nargs="*", default=list(TARGETS), help=" ".join(TARGETS))
    parser.add_argument("--seconds", type=float, default=600, help="CPU time of each parser")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, default=Path("build/fuzz"), help="for findings")
    options = parser.parse_args()
    print("| Parser | Files | Read | CPU s | Findings |\n|---|---|---|---|---|")
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        finding_counts = pool.map(
            lambda name: run_target(name, options.seconds, options.seed, options.keep),
            options.parsers,
        )
    sys.exit(any(finding_counts))


if __name__ == "__main__":
    main()
