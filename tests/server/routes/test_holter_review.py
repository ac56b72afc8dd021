import pytest

from ecgid.medical.heads import Head


@pytest.fixture
def job(server, simulate_intervals):
    job = server.add_job("holter", simulate_intervals(2) + b"\n4200" + b"\n800\n810" * 30)
    server.run_jobs()
    return job


def test_job_is_corrected_and_reported_without_analysis(server, create_server, job, monkeypatch):
    monkeypatch.setattr(Head, "analyse", lambda *_: pytest.fail("The job was analysed again."))
    client = create_server(tokens=server.tokens).clinician
    first = client.get(f"{job}/result").json()
    requests = [
        {"action": "delete", "time_s": first["episodes"][-1]["start_s"], "episode": "pause"},
        {"action": "add", "label": "af", "time_s": 10, "end_s": 50},
    ]
    for request in requests:
        assert client.post(f"{job}/corrections", json=request).status_code == 204
    assert [item["kind"] for item in client.get(f"{job}/result").json()["episodes"]] == ["af"]
    assert "Set by the reviewer" in client.get(f"{job}/report?format=html").text
    corrections = client.get(f"{job}/corrections").json()
    assert [item["action"] for item in corrections] == ["delete", "add"]
    for correction in corrections:
        assert client.delete(f"{job}/corrections/{correction['id']}").status_code == 204
    assert client.delete(f"{job}/corrections/{correction['id']}").status_code == 409
    assert client.get(f"{job}/result").json() == first


def test_sign_off_is_reported_until_the_next_change(server, job):
    client = server.clinician
    client.put(f"{job}/review", json={"reviewed": True, "conclusion": "Sinus arrest."})
    assert client.get(f"{job}/result").json()["sign_off"]["conclusion"] == "Sinus arrest."
    assert "Sinus arrest." in client.get(f"{job}/report?format=html").text
    entries = [{"time": 120, "symptom": "dizzy"}]
    assert client.put(f"{job}/diary", json={"entries": entries}).status_code == 204
    assert client.get(f"{job}/result").json()["diary"][0]["episodes"] == ["pause"]
    report = client.get(f"{job}/report?format=html").text
    assert "Unconfirmed" in report
    assert "dizzy" in report


def test_outdated_revision_changes_nothing(server, job):
    client = server.clinician
    query = {"revision": client.get(job).json()["revision"]}
    addition = {"action": "add", "label": "af", "time_s": 10, "end_s": 50}
    assert client.post(f"{job}/corrections", params=query, json=addition).status_code == 204
    state = client.get(job).json()
    (correction,) = client.get(f"{job}/corrections").json()
    responses = [
        client.put(f"{job}/review", params=query, json={"reviewed": True}),
        client.post(f"{job}/corrections", params=query, json=addition),
        client.post(f"{job}/corrections/batch", params=query, json={"corrections": [addition]}),
        client.delete(f"{job}/corrections/{correction['id']}", params=query),
        client.put(f"{job}/diary", params=query, json={"entries": []}),
        client.delete(job, params=query),
    ]
    assert [response.status_code for response in responses] == [409] * 6
    assert client.get(job).json() == state


def test_repeated_edits_of_one_episode_accumulate_and_are_atomic(server, job):
    client = server.clinician

    def post_corrections(*corrections):
        return client.post(f"{job}/corrections/batch", json={"corrections": corrections})

    def list_af_ends_s():
        episodes = client.get(f"{job}/overview").json()["episodes"]
        return [episode["end_s"] for episode in episodes if episode["kind"] == "af"]

    addition = {"action": "add", "label": "af", "time_s": 10}
    deletion = {"action": "delete", "episode": "af", "time_s": 20}
    post_corrections(addition | {"end_s": 90})
    for end_s in (60, 30):
        assert post_corrections(deletion, addition | {"end_s": end_s}).status_code == 204
        assert list_af_ends_s() == [end_s]
    assert post_corrections(deletion, addition | {"end_s": 9999}).status_code == 400
    assert list_af_ends_s() == [30]
    correction_ids = [item["id"] for item in client.get(f"{job}/corrections").json()]
    assert "undo that first" in client.delete(f"{job}/corrections/{correction_ids[0]}").text
    for correction_id in reversed(correction_ids):
        assert client.delete(f"{job}/corrections/{correction_id}").status_code == 204
    assert list_af_ends_s() == []
