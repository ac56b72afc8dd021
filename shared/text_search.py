"""Match a search box's text against names."""

import unicodedata


class SearchQuery:
    """Matches a text that contains each word of `query`, ignoring order, case and accents."""

    def __init__(self, query: str) -> None:
        self.words = _normalize_text(query).split()

    def matches(self, text: str) -> bool:
        normalized = _normalize_text(text)
        return all(word in normalized for word in self.words)


def _normalize_text(text: str) -> str:
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    return "".join(character for character in decomposed if not unicodedata.combining(character))
