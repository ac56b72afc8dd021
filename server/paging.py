"""The query parameters and the response of a paginated list."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import Query, Response

from .responses import build_response

Limit = Annotated[int | None, Query(ge=1, description="Default: all.")]
Offset = Annotated[int, Query(ge=0, le=10**9, description="Number of items to skip.")]
SearchText = Annotated[
    str, Query(max_length=200, description="Words to find, in any order and letter case.")
]


def build_page_response(items: Sequence[Any], total_count: int) -> Response:
    """Return `items`, with the length of the whole list in `X-Total-Count`."""
    return build_response(items, headers={"X-Total-Count": str(total_count)})
