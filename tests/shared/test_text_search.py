import pytest

from ecgid.shared.text_search import SearchQuery


@pytest.mark.parametrize(
    ("query", "text", "is_match"),
    [
        ("", "Ada", True),
        (" lovelace  AD ", "Ada Lovelace", True),
        ("jose", "José", True),
        ("JOSÉ", "jose", True),
        ("strasse", "Straße", True),
        ("ИВАН", "Иван", True),
        ("ada byron", "Ada Lovelace", False),
        ("%", "Ada", False),
    ],
)
def test_each_word_must_occur_in_any_order_case_and_accent(query, text, is_match):
    assert SearchQuery(query).matches(text) == is_match
