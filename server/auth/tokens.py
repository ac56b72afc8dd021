"""API tokens and their roles. The store keeps only each secret's hash."""

import hashlib
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, get_args

import sqlalchemy as sa

from ...shared.database import Database, audit, get_utc_now, validate_name
from ...shared.errors import EcgidError
from ..tables import tokens

Role = Literal["device", "operator", "clinician", "admin"]
TokenState = Literal["active", "suspended", "revoked"]
ROLES: tuple[Role, ...] = get_args(Role)

_SELECT_TOKENS = sa.select(*tokens.c["name", "role", "created_at", "revoked_at", "suspended_at"])
_SELECT_ACTIVE_TOKEN = _SELECT_TOKENS.where(
    tokens.c.digest == sa.bindparam("digest"),
    tokens.c.revoked_at.is_(None),
    tokens.c.suspended_at.is_(None),
)


@dataclass(frozen=True, kw_only=True)
class Token:
    name: str  # the caller's name in the audit log
    role: Role
    created_at: datetime
    revoked_at: datetime | None
    suspended_at: datetime | None

    @property
    def state(self) -> TokenState:
        if self.revoked_at:
            return "revoked"
        return "suspended" if self.suspended_at else "active"


def create_token(database: Database, name: str, role: Role, *, actor: str | None = None) -> str:
    """Create a token and return its secret, which cannot be recovered later."""
    name = validate_name(name)
    secret = f"ecgid_{secrets.token_urlsafe(32)}"
    if role not in ROLES:
        raise EcgidError(f"role must be one of {', '.join(ROLES)}, got {role!r}.")
    with database.begin_write() as connection:
        if connection.scalar(sa.select(tokens.c.name).where(tokens.c.name == name)):
            raise EcgidError(f"The token name '{name}' is taken, even if revoked; choose another.")
        connection.execute(
            tokens.insert(),
            {
                "name": name,
                "role": role,
                "digest": _hash_secret(secret),
                "created_at": get_utc_now(),
            },
        )
        audit.record_event(connection, "create_token", actor=actor, token=name, role=role)
    return secret


def revoke_token(database: Database, name: str, *, actor: str | None = None) -> None:
    """Revoke a token. Every server on the store rejects its next request or live message."""
    name = validate_name(name)
    now = sa.literal(get_utc_now(), tokens.c.revoked_at.type)
    update = tokens.update().values(revoked_at=sa.func.coalesce(tokens.c.revoked_at, now))
    with database.begin_write() as connection:
        if not connection.execute(update.where(tokens.c.name == name)).rowcount:
            raise EcgidError(f"There is no token named '{name}'.")
        audit.record_event(connection, "revoke_token", actor=actor, token=name)


def activate_tokens(
    database: Database, names: Iterable[str] | None = None, *, actor: str | None = None
) -> list[str]:
    """End the suspension of the tokens in `names`, or of all. Return the activated names."""
    with database.begin_write() as connection:
        query = _SELECT_TOKENS.where(tokens.c.revoked_at.is_(None)).order_by("created_at")
        unrevoked = {row.name: row for row in connection.execute(query)}
        requested = list(unrevoked if names is None else dict.fromkeys(map(validate_name, names)))
        for name in requested:
            if name not in unrevoked:
                raise EcgidError(f"The token '{name}' is revoked or does not exist.")
        activated = [name for name in requested if unrevoked[name].suspended_at]
        for name in activated:
            connection.execute(tokens.update().where(tokens.c.name == name), {"suspended_at": None})
            audit.record_event(connection, "activate_token", actor=actor, token=name)
    return activated


def list_tokens(database: Database) -> list[Token]:
    with database.begin_read() as connection:
        return [
            Token(**row._asdict())
            for row in connection.execute(_SELECT_TOKENS.order_by("created_at"))
        ]


def find_token(database: Database, secret: str) -> Token | None:
    """Return the token with `secret`, unless it is revoked or suspended."""
    with database.begin_read() as connection:
        row = connection.execute(_SELECT_ACTIVE_TOKEN, {"digest": _hash_secret(secret)}).first()
    return Token(**row._asdict()) if row else None


def _hash_secret(secret: str) -> str:
    """Hash with plain SHA-256: 256 random bits need neither a salt nor key stretching."""
    return hashlib.sha256(secret.encode()).hexdigest()
