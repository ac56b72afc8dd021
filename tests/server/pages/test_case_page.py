import io
import re
from dataclasses import replace

import numpy as np
import pypdfium2
import pytest
from playwright.sync_api import expect

from ecgid.medical.custom.result import CustomPrediction
from ecgid.medical.custom.settings import CARD_KEY
from ecgid.server.auth.tokens import create_token
from ecgid.shared.models.loader import load_model
from ecgid.shared.simulation.ecg import LEAD_GAINS, simulate_beat_times, simulate_ecg
from ecgid.shared.simulation.ppg import simulate_ppg

pytestmark = pytest.mark.xdist_group("case_page")


def encode_table(samples, rate_hz, column_names):
    rows = np.column_stack([np.arange(samples.shape[1]) / rate_hz, *samples])
    buffer = io.BytesIO()
    np.savetxt(buffer, rows, "%.4f", ",", header=",".join(["time_s", *column_names]), comments="")
    return buffer.getvalue()


def read_pdf_text(path):
    return " ".join(
        " ".join(page.get_textpage().get_text_range().split())
        for page in pypdfium2.PdfDocument(path)
    )


def read_record(header):
    return {path.name: path.read_bytes() for path in (header, header.with_suffix(".dat"))}


@pytest.fixture
def add_case(server, wait_until):
    def add_finished_job(contents_by_name, **fields):
        files = [("file", item) for item in contents_by_name.items()]
        job = server.clinician.post("/api/jobs", data=fields, files=files).headers["Location"]
        wait_until(lambda: not server.service.jobs.count_unfinished())
        return job

    return add_finished_job


@pytest.fixture
def open_case(sign_in):
    return lambda job, role="clinician": sign_in(role, f"case/{job[-16:]}")


@pytest.fixture(scope="module")
def pause_files(encode_waveform):
    """90 s of sinus rhythm, with a pause from 33.6 s to 37.9 s."""
    times_s = np.arange(0.5, 90, 0.85) + np.random.default_rng(0).normal(0, 0.015, 106)
    recording = simulate_ecg(1, 90, 128, beat_times_s=np.delete(times_s, [40, 41, 42, 43]))
    return {"night.csv": encode_waveform(recording)}


def click_button(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def go_to_time(page, text):
    page.get_by_label("Go to time").fill(text)
    page.keyboard.press("Enter")


def test_each_correction_is_listed_and_can_be_undone(server, add_case, open_case, pause_files):
    job = add_case(pause_files)
    original = server.clinician.get(f"{job}/result").json()
    page = open_case(job)
    corrections = page.get_by_role("region", name="Corrections")

    def save_label(label):
        page.get_by_label("Label of the beat").select_option(label)
        click_button(page, "Save label")

    page.get_by_role("button", name="Pause: one episode").click()
    save_label("X")
    expect(corrections).to_contain_text("Beat relabelled as X")
    expect(page.get_by_label("Label of the beat")).to_have_value("X")
    click_button(corrections, "Undo")
    expect(corrections).to_contain_text("No corrections.")

    save_label("S")
    expect(corrections).to_contain_text("Beat relabelled as S")
    save_label("N")
    expect(corrections).to_contain_text("No corrections.")

    group = page.locator(".beat-group").first
    page.get_by_role("region", name="Beat groups").scroll_into_view_if_needed()
    for label, expected_text in (("Q", "relabelled as Q"), ("N", "No corrections.")):
        group.get_by_role("combobox").select_option(label)
        click_button(group, "Save")
        expect(corrections).to_contain_text(expected_text)
        expect(group).to_contain_text(f"{label} · ")
    assert server.clinician.get(f"{job}/result").json() == original


def test_signing_after_a_colleagues_correction_is_a_conflict(
    server, add_case, open_case, pause_files, markup
):
    job = add_case(pause_files)
    page = open_case(job, create_token(server.service.database, "second reader", "clinician"))
    page.get_by_label("Conclusion").fill(markup)
    addition = {"action": "add", "label": "vt", "time_s": 60, "end_s": 70}
    server.clinician.post(f"{job}/corrections", json=addition)
    click_button(page, "Sign")
    expect(page.get_by_text("Nothing was saved")).to_be_visible()
    expect(page.locator(".findings")).to_contain_text("Ventricular run")
    expect(page.get_by_role("region", name="Corrections")).to_contain_text("Ventricular run added")
    assert server.clinician.get(job).json()["reviewed_by"] is None

    click_button(page, "Sign")
    expect(page.get_by_text("Signed by second reader")).to_be_visible()
    expect(page.locator(".conclusion")).to_have_text(markup)
    expect(page.get_by_role("button", name="Undo")).to_be_hidden()
    with page.expect_download() as download:
        click_button(page, "Report (PDF)")
    text = read_pdf_text(download.value.path())
    assert "Confirmed by second reader" in text
    assert markup in text


def test_every_episode_is_reachable_sortable_and_linked(add_case, open_case, check_layout):
    pauses_ms = [3100 + 10 * (index * 37 % 60) for index in range(60)]
    rr_ms = [value for pause_ms in pauses_ms for value in (*[800, 810] * 15, pause_ms)]
    content = "\n".join(map(str, ["rr_ms", *rr_ms, *[800] * 20])).encode()
    page = open_case(add_case({"day.csv": content}))
    finding = page.get_by_role("button", name="Pause: 60 episodes")
    named_time = re.search(r"\d:\d\d:\d\d", finding.inner_text())[0]
    finding.click()
    selected = page.locator(".episodes [aria-current] time")
    expect(selected).to_have_text(named_time)

    page.get_by_label("Order of episodes").select_option("onset")
    times = []
    for page_index in range(6):
        expect(
            page.get_by_text(f"{10 * page_index + 1}–{10 * page_index + 10} of 60")
        ).to_be_visible()
        times += page.locator(".episodes time").all_inner_texts()
        page.get_by_label("Next page of episodes").click(force=True)
    assert times == sorted(set(times))
    assert len(times) == 60
    for key, index in (("n", 0), ("n", 1), ("n", 2), ("p", 1)):
        page.keyboard.press(key)
        expect(selected).to_have_text(times[index])
    expect(page.locator(".editor").last).to_contain_text(times[1])
    check_layout(page, "intervals")


def test_record_207_has_gaps_labelled_kinds_one_clock_and_explicit_saves(
    server, data, add_case, open_case, check_layout
):
    job = add_case(read_record(data / "mitdb/207.hea"), clock="2026-03-31 23:50")
    episodes = server.clinician.get(f"{job}/result").json()["episodes"]
    vf = max(episodes, key=lambda item: (item["kind"] == "vf", item["end_s"] - item["start_s"]))
    page = open_case(job)
    path_data = page.locator("path[data-name=Mean]").get_attribute("d")
    drawn_s = np.array(re.findall(r"[\d.]+", path_data.replace("h0", "")), float)[::2]
    assert not ((drawn_s > vf["start_s"] + 5) & (drawn_s < vf["end_s"] - 5)).any()
    assert any(abs(float(x) - vf["end_s"]) < 10 for x in re.findall(r"M([\d.]+)", path_data))

    lanes = page.locator(".timeline-row.lane")
    assert {"VF", "V run"} <= set(lanes.all_inner_texts())
    colors = [path.get_attribute("fill") for path in lanes.locator("path").all()]
    assert len(set(colors)) == len(colors)

    page.get_by_role("button", name="Ventricular fibrillation or flutter:").click()
    onset = page.locator(".episodes [aria-current] time").inner_text()
    assert onset.startswith("01 Apr 00:")
    assert f"the longest at {onset}" in server.clinician.get(f"{job}/report?format=html").text
    expect(page.get_by_role("timer")).to_contain_text(onset[:-4])
    expect(page.get_by_role("img", name="ST level")).to_be_visible()
    expect(page.get_by_role("img", name="QTc")).to_be_visible()

    page.get_by_role("region", name="Beat groups").scroll_into_view_if_needed()
    mixed_count = sum(group["mixed"] for group in server.clinician.get(f"{job}/groups").json())
    assert mixed_count
    expect(page.get_by_text("mixed shapes")).to_have_count(mixed_count)
    check_layout(page, "holter")
    click_button(page.locator(".beat-group").filter(has_text="mixed shapes").first, "Step through")
    beat_editor = page.locator(".editor").last
    expect(beat_editor).to_contain_text("V beat")
    first_beat = beat_editor.locator(".caption").inner_text()
    page.keyboard.press("f")
    expect(beat_editor.locator(".caption")).not_to_have_text(first_beat)

    request_methods = []
    page.on("request", lambda request: request_methods.append(request.method))
    go_to_time(page, "23:55")
    page.keyboard.press(".")
    for select in (
        page.locator(".beat-group select").first,
        page.get_by_label("Label of the beat"),
    ):
        select.press("ArrowDown")
    expect(page.get_by_role("button", name="Save label")).to_be_enabled()
    assert "POST" not in request_methods
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Undo")).to_have_count(1)


def test_episodes_beats_and_diary_are_edited(server, add_case, open_case, pause_files, markup):
    job = add_case(pause_files)
    page = open_case(job)
    items = page.locator(".episodes li")
    go_to_time(page, "0:00:50")
    click_button(page, "Add episode")
    go_to_time(page, "0:01:10")
    click_button(page, "End at cursor")
    click_button(page, "Save episode")
    items.filter(has_text=re.compile(r"Atrial fibrillation.*(19|20)\.\d s")).click()

    click_button(page, "Edit")
    page.get_by_label("New kind of the episode").select_option("flutter")
    go_to_time(page, "0:01:20")
    click_button(page, "End at cursor")
    click_button(page, "Save episode")
    items.filter(has_text=re.compile(r"Atrial flutter.*(29|30)\.\d s")).click()
    click_button(page, "Delete episode")
    expect(items).to_have_text([re.compile("Pause")])

    go_to_time(page, "0:00:36")
    click_button(page, "Insert beat")
    expect(items).to_have_count(0)
    page.get_by_label("Symptom at 0:00:36").fill(markup)
    click_button(page, "Add entry")
    expect(page.locator(".entries strong")).to_have_text(markup)
    assert server.clinician.get(f"{job}/result").json()["diary"][0]["time_s"] == 36


def test_trace_is_prefetched_and_recovers_from_a_failure(add_case, open_case, pause_files):
    job = add_case(pause_files)
    page = open_case(job)
    trace = page.get_by_role("img", name="ECG trace")
    with page.expect_response(re.compile("trace.start_s=20&")):
        trace.scroll_into_view_if_needed()
    page.route("**/trace?*", lambda route: route.abort())
    trace.press("Shift+ArrowRight")
    expect(page.get_by_role("timer")).to_have_text("0:00:10 to 0:00:20")
    expect(trace).to_have_attribute("aria-busy", "false")
    go_to_time(page, "0:01:25")
    expect(page.get_by_text("unreachable. Retrying")).to_be_visible()
    page.unroute("**/trace?*")
    expect(trace).to_have_attribute("aria-busy", "false")


def test_resting_ecg_is_measured_compared_edited_and_signed(add_case, open_case, check_layout):
    def add_resting_ecg(name, patient_id, **options):
        recording = simulate_ecg(2, 10, leads=list(LEAD_GAINS), **options)
        content = encode_table(recording.read(), 250, [f"{lead}_mv" for lead in LEAD_GAINS])
        return add_case({name: content}, patient_id=patient_id)

    add_resting_ecg("earlier.csv", "Bo", heart_rate_bpm=60)
    add_resting_ecg("other.csv", "Bob")
    add_resting_ecg("again.csv", "Bo", heart_rate_bpm=90, day=1)
    page = open_case(add_resting_ecg("today.csv", "Bo", heart_rate_bpm=90, day=1))
    expect(page.get_by_role("img", name="Previous ECG")).to_be_visible()
    options = page.get_by_label("Compare with").locator("option")
    expect(options).to_have_text(["None", re.compile("again.*a copy"), re.compile("earlier.csv$")])
    expect(page.get_by_text(re.compile(r"rate (59|6\d) to (89|9\d) bpm"))).to_be_visible()

    box = page.get_by_role("img", name="Resting ECG").bounding_box()
    mm_px = box["width"] / 260  # 10 s at 25 mm/s, and the calibration pulse
    page.keyboard.press("c")
    page.mouse.move(box["x"] + 100 * mm_px, box["y"] + 20 * mm_px)
    page.mouse.down()
    page.mouse.move(box["x"] + 125 * mm_px, box["y"] + 30 * mm_px)
    page.mouse.up()
    readout = page.get_by_label("Caliper measurement").first
    expect(readout).to_have_text("1000 ms · 60 bpm · 1.00 mV")
    page.keyboard.press("Shift+ArrowRight")
    expect(readout).to_contain_text("1040 ms")
    check_layout(page, "resting")

    interpretation = page.get_by_label("Reader's interpretation")
    expect(interpretation).to_have_value(re.compile("^Sinus rhythm"))
    interpretation.fill("Sinus rhythm\nFaster than before")
    click_button(page, "Sign")
    expect(page.get_by_text("Signed by a clinician")).to_be_visible()
    with page.expect_download() as download:
        click_button(page, "Report (PDF)")
    text = read_pdf_text(download.value.path())
    for expected in ("Confirmed by a clinician", "rhythm · Faster than before", "The previous ECG"):
        assert expected in text
    page.locator("nav a").click()
    page.get_by_label("Search").fill("today.csv")
    expect(page.locator("tbody tr")).to_have_text([re.compile("Sinus rhythm · Faster than before")])


@pytest.mark.parametrize(
    ("header", "head", "image_name", "text"),
    [
        ("challenge-2013/a04.hea", "fetal", "Rate (bpm)", "Fetal heart rate"),
        ("afpdb/n01.hea", "af-risk", "ECG trace", "does not rule out AF"),
    ],
)
def test_head_has_a_view(data, add_case, open_case, check_layout, header, head, image_name, text):
    page = open_case(add_case(read_record(data / header), head=head))
    expect(page.get_by_text(text)).to_be_visible()
    expect(page.get_by_role("img", name=image_name)).to_be_visible()
    check_layout(page, head)


def test_pulse_waveform_is_classified_and_drawn(add_case, open_case, check_layout):
    samples = simulate_ppg(simulate_beat_times(30), 30, 100)[None]
    page = open_case(add_case({"finger.csv": encode_table(samples, 100, ["ppg"])}))
    expect(page.get_by_text("not an ECG")).to_be_visible()
    expect(page.get_by_role("meter", name="Atrial fibrillation")).to_be_visible()
    page.get_by_text("The whole recording").click()
    expect(page.get_by_role("img", name="Pulse trace")).to_have_attribute("aria-busy", "false")
    check_layout(page, "pulse")


def test_custom_head_is_offered_and_shown(
    sign_in, submit_files, waveform_csv, check_layout, tmp_path, monkeypatch, markup
):
    replace(load_model("vf").card, name="amyloid", settings={CARD_KEY: {}}).write(tmp_path)
    monkeypatch.setenv("ECGID_MODELS", str(tmp_path))
    prediction = CustomPrediction(
        model="amyloid", label=markup, probabilities={markup: 0.8, "other": 0.2}, leads=("I",)
    )
    monkeypatch.setattr("ecgid.medical.custom.predict_custom", lambda *_, **__: prediction)
    page = sign_in("clinician")
    page.get_by_role("form", name="Analyse").locator("[name=head]").select_option(
        label="Custom head: amyloid"
    )
    submit_files(page, "Analyse", {"ecg.csv": waveform_csv}).get_by_role("link").click()
    expect(page.get_by_role("meter", name=markup)).to_have_attribute("value", "0.8")
    check_layout(page, "predict")


def test_failed_job_is_signed_and_leads_to_the_next_case(add_case, open_case, pause_files):
    add_case(pause_files)
    job = add_case(pause_files, head="apnea")  # which needs five minutes
    page = open_case(job)
    expect(page.get_by_role("img", name="ECG trace")).to_have_attribute("aria-busy", "false")
    expect(page.locator("h1 .badge")).to_have_text("not analysed")
    page.get_by_label("Conclusion").fill("Too short; repeat.")
    click_button(page, "Sign")
    expect(page.get_by_role("button", name="Next case")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile(f"#case/(?!{job[-16:]})"))
