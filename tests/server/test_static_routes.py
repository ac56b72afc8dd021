import re

from ecgid.server.app import STATIC_DIRECTORY


def test_each_lazily_imported_page_is_exported():
    """Biome resolves static imports only."""
    routes = (STATIC_DIRECTORY / "routes.js").read_text("utf-8")
    imports = re.findall(r'importLazily\("(.+?)", "(\w+)"\)', routes)
    assert len(imports) == routes.count("importLazily(") > 0
    for path, name in imports:
        source = (STATIC_DIRECTORY / path).read_text("utf-8")
        assert re.search(rf"^export (async function|function|const) {name}\b", source, re.MULTILINE)
