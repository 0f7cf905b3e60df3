"""API keys, and the browser cookies that stand for them. Only digests are stored."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.schemas.access import Key, Role
from app.services.access import audit
from app.services.access.callers import ANONYMOUS, OPERATOR, Caller
from app.services.context import Context
from app.services.records import is_named
from app.storage.tables import KeyRow, SignInRow, now
from oddsmith.errors import ConflictError, InvalidError, NotFoundError, UnauthenticatedError, quote
from oddsmith.validation import NAME_PATTERN

SIGN_IN_TIME = timedelta(hours=12)
_IS_VALID = KeyRow.revoked_at.is_(None)
_PATTERN = re.compile(r"[A-Za-z0-9._*?-]{1,100}")


def create(
    context: Context, name: str, role: Role, only: Sequence[str] = (), expires_at: datetime | None = None
) -> str:
    if not re.fullmatch(NAME_PATTERN, name) or name in (ANONYMOUS.name, OPERATOR.name):
        raise InvalidError(
            "invalid_name", f"{quote(name)} cannot name a key. Use letters, digits, '.', '_' and '-', as in 'loan-app'."
        )
    for pattern in only:
        if not _PATTERN.fullmatch(pattern):
            raise InvalidError(
                "invalid_pattern", f"No name can match {quote(pattern)}. Give one name, with * or ? in it: 'cards-*'."
            )
    secret = "odd_" + secrets.token_urlsafe(32)
    with context.store.write() as session:
        if _valid_key(session, name):
            raise ConflictError("key_exists", f"A key named {name!r} exists. Revoke it first, or choose another name.")
        terms = {"role": role, "only": list(only)}
        session.add(KeyRow(name=name, digest=_digest(secret), created_by=OPERATOR.name, expires_at=expires_at, **terms))
        audit.record(
            session, OPERATOR.name, "key.created", name, expires_at=expires_at and expires_at.isoformat(), **terms
        )
    return secret


def revoke(context: Context, name: str) -> None:
    with context.store.write() as session:
        key = _valid_key(session, name)
        if key is None:
            raise NotFoundError("not_found", f"No valid key is named {quote(name)}. See `oddsmith keys list`.")
        key.revoked_at = now()
        audit.record(session, OPERATOR.name, "key.revoked", name)


def list_keys(context: Context) -> list[Key]:
    with context.store.read() as session:
        rows = session.scalars(select(KeyRow).order_by(KeyRow.position))
        return [Key.model_validate(row, from_attributes=True) for row in rows]


def identify(context: Context, secret: str) -> Caller:
    """The holder of a key or a cookie; anybody at all while no key has ever been made."""
    return context.callers.refresh(secret, lambda: _look_up(context, secret))


def require_unexpired(caller: Caller) -> None:
    """Checked at each use, since a cached caller outlives its look-up, and by minutes while the database is down."""
    if caller.expires_at and caller.expires_at <= now():
        raise UnauthenticatedError("invalid_key", "That key has expired. Ask the operator for a new one.")


def sign_in(context: Context, secret: str) -> str:
    """Exchanges a key for a cookie, so that the browser never keeps the key."""
    cookie = secrets.token_urlsafe(32)
    with context.store.write() as session:
        key_id = session.scalar(select(KeyRow.id).where(_IS_VALID, KeyRow.digest == _digest(secret)))
        if key_id is None:
            raise _invalid_key()
        session.execute(delete(SignInRow).where(SignInRow.expires_at < now()))
        session.add(SignInRow(digest=_digest(cookie), key_id=key_id, expires_at=now() + SIGN_IN_TIME))
    return cookie


def sign_out(context: Context, cookie: str) -> None:
    with context.store.write() as session:
        session.execute(delete(SignInRow).filter_by(digest=_digest(cookie)))
    context.callers.forget(cookie)


def _look_up(context: Context, secret: str) -> Caller:
    digest, two_person = _digest(secret), context.settings.two_person
    signed_in = select(SignInRow.key_id).where(SignInRow.digest == digest, SignInRow.expires_at > now())
    with context.store.read() as session:
        if key := session.scalar(select(KeyRow).where(_IS_VALID, (KeyRow.digest == digest) | KeyRow.id.in_(signed_in))):
            only = tuple(key.only or ())
            return Caller(key.name, Role(key.role), None, only, key.expires_at, two_person)
        if session.scalar(select(KeyRow.id).limit(1)) is None:
            return replace(ANONYMOUS, needs_second_person=two_person)
    if secret:
        raise _invalid_key()
    raise UnauthenticatedError("key_required", "This service needs an API key. Send `Authorization: Bearer KEY`.")


def _valid_key(session: Session, name: str) -> KeyRow | None:
    return session.scalar(select(KeyRow).where(_IS_VALID, is_named(KeyRow.name, name)))


def _invalid_key() -> UnauthenticatedError:
    return UnauthenticatedError("invalid_key", "That key is unknown or revoked. Ask the operator for a new one.")


def _digest(secret: str) -> str:
    """A key is 256 random bits, so a fast hash is as safe as a slow one."""
    return hashlib.sha256(secret.encode()).hexdigest()
