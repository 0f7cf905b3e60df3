"""API keys, and the browser cookies that stand for them. Only digests are stored."""

import hashlib
import re
import secrets
from datetime import timedelta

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


def create(context: Context, name: str, role: Role) -> str:
    if not re.fullmatch(NAME_PATTERN, name) or name in (ANONYMOUS.name, OPERATOR.name):
        raise InvalidError(
            "invalid_name", f"{quote(name)} cannot name a key. Use letters, digits, '.', '_' and '-', as in 'loan-app'."
        )
    secret = "odd_" + secrets.token_urlsafe(32)
    with context.store.write() as session:
        if _valid_key(session, name):
            raise ConflictError("key_exists", f"A key named {name!r} exists. Revoke it first, or choose another name.")
        session.add(KeyRow(name=name, role=role, digest=_digest(secret), created_by=OPERATOR.name))
        audit.record(session, OPERATOR.name, "key.created", name, role=role)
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
    digest = _digest(secret)
    signed_in = select(SignInRow.key_id).where(SignInRow.digest == digest, SignInRow.expires_at > now())
    with context.store.read() as session:
        if key := session.scalar(select(KeyRow).where(_IS_VALID, (KeyRow.digest == digest) | KeyRow.id.in_(signed_in))):
            return Caller(key.name, Role(key.role))
        if session.scalar(select(KeyRow.id).limit(1)) is None:
            return ANONYMOUS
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
