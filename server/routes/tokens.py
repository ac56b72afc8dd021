"""The administration of tokens."""

from http import HTTPStatus

from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict

from ...shared.text_search import SearchQuery
from ..auth import tokens
from ..auth.access import CallerDependency, GuardedRoute, ServiceDependency, configure_access
from ..paging import Limit, Offset, SearchText, build_page_response
from ..responses import build_response

router = APIRouter(prefix="/api/tokens", tags=["admin"], route_class=GuardedRoute)


class TokenBody(BaseModel):
    model_config = ConfigDict(extra="forbid", str_max_length=200)

    name: str
    role: tokens.Role


@router.get("", **configure_access(response_model=list[tokens.Token]))
def list_tokens(
    service: ServiceDependency,
    search: SearchText = "",
    state: tokens.TokenState | None = None,
    limit: Limit = None,
    offset: Offset = 0,
) -> Response:
    """Return the tokens without their secrets, oldest first. `search` finds names and roles."""
    query = SearchQuery(search)
    matches = [
        token
        for token in tokens.list_tokens(service.database)
        if state in (None, token.state) and query.matches(f"{token.name} {token.role}")
    ]
    return build_page_response(matches[offset:][:limit], len(matches))


@router.post("", status_code=HTTPStatus.CREATED, **configure_access())
def create_token(body: TokenBody, service: ServiceDependency, caller: CallerDependency) -> Response:
    """Create a token, and return its `secret`, which cannot be shown again."""
    secret = tokens.create_token(service.database, body.name, body.role, actor=caller.name)
    return build_response({"name": body.name, "secret": secret}, HTTPStatus.CREATED)


@router.delete("", status_code=HTTPStatus.NO_CONTENT, **configure_access())
def revoke_token(name: str, service: ServiceDependency, caller: CallerDependency) -> None:
    """Permanently revoke a token."""
    tokens.revoke_token(service.database, name, actor=caller.name)


@router.post("/activate", status_code=HTTPStatus.NO_CONTENT, **configure_access())
def activate_token(name: str, service: ServiceDependency, caller: CallerDependency) -> None:
    """End the suspension of a token after a restore. A revoked token stays revoked."""
    tokens.activate_tokens(service.database, [name], actor=caller.name)
