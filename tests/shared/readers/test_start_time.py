"""Start times and times of day, across formats."""

import struct
from datetime import datetime, time

import numpy as np
import pytest

from tests.shared.readers.exports import (
    build_edf,
    build_ishne,
    build_polar_rr,
    encode_lines,
    simulate_microvolts,
)

TIME_OF_DAY = time(10, 11, 12)


def build_ishne_without_date():
    content = bytearray(build_ishne())
    struct.pack_into("<3h", content, 138, -9, -9, -9)
    return bytes(content)


@pytest.mark.parametrize(
    "content",
    [
        build_edf().replace(b"04.03.24", b"01.01.85"),
        build_edf()[:88] + b"Startdate X X X X".ljust(80) + build_edf()[168:],
        build_ishne_without_date(),
        build_polar_rr(lambda _: "10:11:12.000"),
        encode_lines("Start time: 10:11:12", "rr_ms", ["800", "810"] * 20),
        encode_lines("time,hr", [f"10:11:{second},70" for second in range(12, 50)]),
    ],
    ids=["edf", "edf+", "ishne", "polar", "field", "column"],
)
def test_time_of_day_is_kept_without_a_date(read_content, content):
    recording = read_content(content)
    assert (recording.start_time, recording.start_time_of_day) == (None, TIME_OF_DAY)


@pytest.mark.parametrize("format", ["16", "16x2"])
def test_wfdb_time_of_day_is_used_for_fatigue_risk(save_file, ecgid, format):
    save_file(np.tile(simulate_microvolts(), 10).astype("<i2").tobytes(), "rec.dat")
    header = encode_lines("rec 1 250 10000 03:30:00", f"rec.dat {format} 1000 16 0 0 0 0 II")
    (result,) = ecgid("drive", "score", save_file(header, "rec.hea"), "--json").lines
    assert result["start_time"] is None
    assert result["windows"][0]["fatigue_risk"] > 0.7


@pytest.mark.parametrize("pattern", ["00:00:{:02}", "12:{:02}"])
def test_elapsed_time_is_not_a_time_of_day(read_content, pattern):
    rows = [f"{pattern.format(second)},70" for second in range(50)]
    recording = read_content(encode_lines("time,hr", rows))
    assert (recording.start_time, recording.start_time_of_day) == (None, None)


@pytest.mark.parametrize(
    ("heading", "value", "step_s", "row_count"),
    [("rr_ms", 800, 0.8, 100), ("ecg_mv", 1, 0.004, 2500)],
)
def test_spreadsheet_serial_dates_give_the_start_time(
    read_content, heading, value, step_s, row_count
):
    rows = [f"{46082.375 + index * step_s / 86_400:.11f},{value}" for index in range(row_count)]
    recording = read_content("\n".join([f"time,{heading}", *rows]))
    assert abs((recording.start_time - datetime(2026, 3, 1, 9)).total_seconds()) < 1
    assert recording.duration_s == pytest.approx(row_count * step_s, abs=0.01)
