import pytest

FORM_HEADERS = {"Content-Type": "application/x-www-form-urlencoded"}  # curl's default for -d
JSON_HEADERS = {"Content-Type": "application/json"}


@pytest.mark.parametrize(
    ("path", "arguments", "expected_text"),
    [
        ("verify", {"data": {"person": "ada", "file": "ecg.csv"}}, "-F file=@PATH"),
        ("verify", {"content": "ecg_mv" + "\n0.1" * 999, "headers": FORM_HEADERS}, "-F file=@PATH"),
        ("verify?far=0.001", {"data": {"person": "a"}, "files": {"file": "1"}}, "parameter 'far'"),
        ("tokens", {"content": '{"name": "van"}', "headers": FORM_HEADERS}, "application/json"),
        ("tokens", {"content": '{"name": "van"', "headers": JSON_HEADERS}, "a JSON object"),
        ("webhooks", {"json": {"name": "a", "url": "", "kinds": [1]}}, "kinds: Input should be"),
    ],
)
def test_a_common_client_mistake_gets_a_short_remedy(server, path, arguments, expected_text):
    response = server.admin.post(f"/api/{path}", **arguments)
    message = response.json()["error"]["message"]
    assert response.status_code == 400
    assert expected_text in message
    assert len(message) < 300
