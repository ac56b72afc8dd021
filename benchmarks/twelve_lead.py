"""Time `ecgid medical diagnose` on many ECGs, against NeuroKit's `ecg_process` on lead II.

Each is one single-threaded process, timed from start to exit, and reads the files itself.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

from ecgid.shared.datasets.base import list_headers

NEUROKIT_SCRIPT = """
import pathlib, sys, neurokit2, wfdb
for path in sorted(pathlib.Path(sys.argv[1]).rglob("*.hea")):
    lead = wfdb.read_record(path, layout="expanded", channels=[1]).signals.values[0]
    try:
        neurokit2.ecg_process(lead, len(lead) // 10)  # every record lasts 10 s
    except (ValueError, IndexError, ZeroDivisionError):  # raised when it finds too few beats
        continue
    print(path)
"""


def run_python(*arguments: str) -> tuple[float, int]:
    """Run the interpreter, and return its CPU seconds and the number of lines that it printed."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    process = subprocess.run(
        [sys.executable, *arguments],
        capture_output=True,
        text=True,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        check=True,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return cpu_s, len(process.stdout.splitlines())


def copy_record(header: Path, directory: Path) -> None:
    """Copy a WFDB header and its signal files to a new directory."""
    directory.mkdir()
    shutil.copyfile(header, directory / header.name)
    for pattern in (f"{header.stem}.dat", f"{header.stem}_*.dat"):
        for signal_path in header.parent.glob(pattern):
            shutil.copyfile(signal_path, directory / signal_path.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--data", choices=["ptbxl", "ludb"], default="ptbxl", help="100 or 500 Hz")
    options = parser.parse_args()
    headers = list_headers(options.data, "**/*.hea")
    with tempfile.TemporaryDirectory() as root:
        for index, header in enumerate(islice(cycle(headers), options.count)):
            copy_record(header, Path(root, f"{index:05}"))
        ecgid_s, ecgid_count = run_python("-m", "ecgid.cli", "medical", "diagnose", root, "--json")
        neurokit_s, neurokit_count = run_python("-c", NEUROKIT_SCRIPT, root)
    print(f"ecgid, twelve leads: {ecgid_s:.1f} CPU s, {ecgid_count} of {options.count} ECGs")
    print(f"NeuroKit, one lead:  {neurokit_s:.1f} CPU s, {neurokit_count} of {options.count} ECGs")
    print(f"{neurokit_s / ecgid_s:.1f} times as fast")


if __name__ == "__main__":
    main()
