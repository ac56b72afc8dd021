import pytest


@pytest.fixture
def list_inputs(server):
    def list_matching(**query):
        page = server.clinician.get("/api/jobs", params=query).json()
        return [job["input"] for job in page["jobs"]], page["total"]

    return list_matching


def test_search_filters_and_pages_combine(server, list_inputs, simulate_intervals, waveform_csv):
    pause = simulate_intervals(2) + b"\n4200" + b"\n800\n810" * 30
    signed = server.add_job("holter", pause, "a.csv", patient_id="Müller-1")
    server.add_job("holter", pause, "b.csv", patient_id="Müller-12")
    server.add_job("rhythm", waveform_csv, "c.csv", patient_id="Müller-1")
    assert list_inputs(search="pause") == ([], 0)
    server.run_jobs()
    server.clinician.put(f"{signed}/review", json={"reviewed": True, "conclusion": "Sinus arrest"})

    assert list_inputs(search="PAUSE muller") == (["b.csv", "a.csv"], 2)
    assert list_inputs(search="arrest") == (["a.csv"], 1)
    assert list_inputs(search="muller", limit=1, offset=1) == (["c.csv"], 3)
    assert list_inputs(patient_id="Müller-1", order="newest") == (["c.csv", "a.csv"], 2)
    assert list_inputs(head="holter", reviewed=False) == (["b.csv"], 1)
    assert list_inputs(urgency="soon", limit=1, offset=1) == (["a.csv"], 2)
    server.clinician.delete(signed)
    assert list_inputs(search="arrest") == ([], 0)


def test_search_sees_the_changes_of_another_server(create_server, store, simulate_intervals):
    first = create_server(store)
    second = create_server(store, tokens=first.tokens)
    job = first.add_job("holter", simulate_intervals(2))
    first.run_jobs()
    assert second.clinician.get("/api/jobs?search=benign").json()["total"] == 0
    first.clinician.put(f"{job}/review", json={"reviewed": True, "conclusion": "Benign"})
    assert second.clinician.get("/api/jobs?search=benign").json()["total"] == 1
    assert second.clinician.get("/api/jobs?reviewed=true&urgency=no finding").json()["total"] == 1


@pytest.mark.parametrize("head", ["diagnose", "apnea"])  # the second fails, as it needs minutes
def test_patient_and_time_come_from_the_file_unless_the_form_has_them(server, data, head):
    content = (data / "formats/philips_sierra/129DYPRG.XML").read_bytes()
    from_file = server.add_job(head, content, "cart.xml")
    from_form = server.add_job(head, content, "cart.xml", patient_id="P-1")
    server.run_jobs()
    job = server.clinician.get(from_file).json()
    assert (job["patient_id"], job["recorded_at"][:16]) == ("1112010721168bdc", "2011-12-01T07:27")
    assert server.clinician.get(from_form).json()["patient_id"] == "P-1"
    assert server.clinician.get("/api/jobs?patient_id=1112010721168bdc").json()["jobs"] == [job]
