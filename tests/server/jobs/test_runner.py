import threading

from ecgid.medical.heads import Head, WorklistSummary
from ecgid.server.jobs import records, repository, runner


def test_outdated_urgencies_are_raised_once_and_never_lowered(
    server, create_server, waveform_csv, simulate_intervals, monkeypatch
):
    def add_outdated_job(content, urgency):
        job = server.add_job("holter", content)
        with monkeypatch.context() as patch:
            patch.setattr(records, "TRIAGE_VERSION", 1)
            patch.setattr(
                Head, "summarize", lambda *_: WorklistSummary(urgency, ("Stored finding.",))
            )
            server.run_jobs()
        return job

    asystole = simulate_intervals(2) + b"\n12000" + b"\n800\n810" * 30
    overrated = add_outdated_job(waveform_csv, "routine")
    underrated = add_outdated_job(asystole, "no finding")
    reviewed = add_outdated_job(asystole, "no finding")
    server.clinician.put(f"{reviewed}/review", json={"reviewed": True})
    stored_result = server.clinician.get(f"{underrated}/result").json()

    assert [server.service.runner.retriage_next_job() for _ in range(3)] == [True, True, False]
    worklist = server.clinician.get("/api/jobs").json()["jobs"]
    assert [(f"/api/jobs/{job['id']}", job["urgency"]) for job in worklist] == [
        (underrated, "immediate"),
        (overrated, "routine"),
        (reviewed, "no finding"),
    ]
    assert "Raised from 'no finding'" in worklist[0]["summary"][-1]
    assert worklist[1]["summary"] == ["Stored finding."]
    result = server.clinician.get(f"{underrated}/result").json()
    assert result == stored_result | {"urgency": "immediate"}
    assert not create_server(tokens=server.tokens).service.runner.retriage_next_job()


def test_large_upload_is_analysed_once_while_it_is_stored(server, waveform_csv, monkeypatch):
    analyse = Head.analyse
    encrypt_files = repository._encrypt_files
    analysis_starts = threading.Semaphore(0)

    def count_analysis(*arguments):
        analysis_starts.release()
        return analyse(*arguments)

    def encrypt_after_analysis_starts(*arguments):
        assert analysis_starts.acquire(timeout=30)
        return encrypt_files(*arguments)

    monkeypatch.setattr(runner, "MIN_EARLY_ANALYSIS_BYTES", 0)
    monkeypatch.setattr(Head, "analyse", count_analysis)
    monkeypatch.setattr(repository, "_encrypt_files", encrypt_after_analysis_starts)
    job = server.add_job("holter", waveform_csv)
    server.run_jobs()
    assert len(server.clinician.get(f"{job}/result").json()["beats"]["times_s"]) > 30
    assert not analysis_starts.acquire(blocking=False)
