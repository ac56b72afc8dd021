"""Train a custom head on LUDB's hypertrophy labels, and compare it with training from scratch."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ecgid.medical.training.custom.examples import read_examples
from ecgid.medical.training.custom.fine_tuning import cross_validate
from ecgid.medical.training.custom.manifest import read_labelled_files
from ecgid.medical.training.custom.validation import validate_outputs
from ecgid.shared.datasets import ludb
from ecgid.shared.readers import ReadOptions
from ecgid.shared.writers.table import write_csv

SCRATCH_STEP_COUNTS = (None, 200)  # None is the number of steps of fine-tuning


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        manifest = Path(directory, "labels.csv")
        rows = [
            [header.stem, str(header.resolve()), "hypertrophy" in ludb.read_diagnoses(header)]
            for header in ludb.list_headers()
        ]
        write_csv(manifest, ["patient", "file", "label"], rows)
        options = ["--labelled", str(manifest), "--name", "hypertrophy", "--output", directory]
        start_s = time.perf_counter()
        subprocess.run([sys.executable, "-m", "ecgid.cli", "train", "custom", *options], check=True)
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu_s = usage.ru_utime + usage.ru_stime
        print(f"Training took {time.perf_counter() - start_s:.0f} s, and {cpu_s:.0f} CPU s")
        examples = read_examples(read_labelled_files(manifest), ReadOptions(), seed=0)
    for step_count in SCRATCH_STEP_COUNTS:
        _, outputs = cross_validate(examples, step_count, seed=0, pretrained=False)
        metric = validate_outputs(examples, outputs).metrics[0]
        print(f"From scratch, {step_count or 'the same number of'} steps: {metric}")


if __name__ == "__main__":
    main()
