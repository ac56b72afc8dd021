from dataclasses import replace

import pytest

from ecgid.medical.heads import Head
from ecgid.server.jobs import runner

NEW_STATEMENT = "Statement of another model"


@pytest.fixture
def change_model(monkeypatch):
    analyse = Head.analyse

    def analyse_differently(*arguments):
        return replace(analyse(*arguments), device_interpretation=(NEW_STATEMENT,))

    return lambda: monkeypatch.setattr(Head, "analyse", analyse_differently)


def sign_job(server, job):
    body = {"reviewed": True, "conclusion": "Sinus rhythm\n\nNormal <ECG>"}
    assert server.clinician.put(f"{job}/review", json=body).status_code == 204


@pytest.mark.parametrize("head", ["diagnose", "rhythm", "fetal", "waves"])
def test_signed_report_needs_no_model(server, create_server, waveform_csv, monkeypatch, head):
    job = server.add_job(head, waveform_csv, patient_id="P-7")
    server.run_jobs()
    sign_job(server, job)
    monkeypatch.setattr(Head, "analyse", lambda *_: pytest.fail("The job was analysed again."))
    client = create_server(tokens=server.tokens).clinician
    report = client.get(f"{job}/report?format=html").text
    for text in ("P-7", "Confirmed by a clinician", "Sinus rhythm · Normal &lt;ECG&gt;"):
        assert text in report
    assert "Unconfirmed" not in report
    assert client.get(f"{job}/report").content.startswith(b"%PDF")


def test_comparison_by_a_new_model_is_outside_the_signature(
    server, create_server, waveform_csv, change_model
):
    job, previous = (server.add_job("diagnose", waveform_csv) for _ in range(2))
    server.run_jobs()
    sign_job(server, job)
    url = f"{job}/report?format=html&previous={previous[-16:]}"
    assert "new analysis" not in server.clinician.get(url).text
    assert "Confirmed by" in server.clinician.get(url).text

    change_model()
    client = create_server(tokens=server.tokens).clinician
    signed_part, new_part = client.get(url).text.split("which no sign-off covers")
    assert ("Confirmed by" in signed_part, NEW_STATEMENT in signed_part) == (True, False)
    assert ("Confirmed by" in new_part, NEW_STATEMENT in new_part) == (False, True)
    assert "new analysis" in client.get(f"{job}/comparison/{previous[-16:]}").json()["warnings"][-1]


def test_job_without_stored_report_signs_only_its_stored_findings(
    server, create_server, waveform_csv, change_model, monkeypatch
):
    monkeypatch.setattr(runner, "encode_report", lambda _: None)
    job = server.add_job("diagnose", waveform_csv)
    server.run_jobs()
    sign_job(server, job)
    change_model()
    report = create_server(tokens=server.tokens).clinician.get(f"{job}/report?format=html").text
    signed_part, new_part = report.split("which no sign-off covers")
    assert server.clinician.get(job).json()["summary"][0] in signed_part
    assert ("Confirmed by" in signed_part, NEW_STATEMENT in signed_part) == (True, False)
    assert ("Confirmed by" in new_part, NEW_STATEMENT in new_part) == (False, True)


def test_failed_job_keeps_its_conclusion(server):
    job = server.add_job("holter", b"nothing")
    server.run_jobs()
    sign_job(server, job)
    summary = server.clinician.get(job).json()
    assert summary["sign_off"]["conclusion"].startswith("Sinus rhythm")
    assert summary["error"]["kind"] == "unreadable"
