"""Bearer tokens for applications. Only a token's SHA-256 is stored."""

import hashlib
import secrets
import time
from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa

from faceveil.errors import BadInput
from faceveil.gallery.database import Database
from faceveil.gallery.schema import tokens
from faceveil.names import normal_name

_BY_DIGEST = sa.select(tokens.c.id).where(tokens.c.digest == sa.bindparam("digest"))


@dataclass(frozen=True)
class TokenRecord:
    id: str
    label: str
    created: datetime


class BearerTokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, label: str) -> tuple[str, str]:
        """Its id, and the token itself, which cannot be shown again."""
        token_id, token = secrets.token_hex(6), f"fv_{secrets.token_urlsafe(32)}"
        row = {"id": token_id, "digest": digest(token), "label": normal_name(label)}
        with self._database.transaction(write=True) as connection:
            connection.execute(tokens.insert(), row | {"created": int(time.time())})
        return token_id, token

    def identify(self, token: str) -> str | None:
        with self._database.transaction(write=False) as connection:
            return connection.execute(_BY_DIGEST, {"digest": digest(token)}).scalar()

    def records(self) -> list[TokenRecord]:
        with self._database.transaction(write=False) as connection:
            rows = connection.execute(sa.select(tokens).order_by(tokens.c.created))
            return [
                TokenRecord(r.id, r.label, datetime.fromtimestamp(r.created, UTC)) for r in rows
            ]

    def revoke(self, token_id: str) -> None:
        with self._database.transaction(write=True) as connection:
            if not connection.execute(tokens.delete().where(tokens.c.id == token_id)).rowcount:
                raise BadInput("no token has that id; `faceveil token list` shows them")


def digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()
