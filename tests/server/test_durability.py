import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "service_durability.py"


def test_kills_of_the_service_lose_no_acknowledged_write(store):
    db_arguments = ["--db", store] if "://" in store else []
    command = [sys.executable, SCRIPT, "--kills", "4", *db_arguments]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "4 kills" in run.stdout and "a backup has every row" in run.stdout
