"""Adds and changes users, and manages their passwords and API tokens."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.password_validation import validate_password
from django.core import signing
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from predictor.models import SignOnProvider, Team, Token, User
from predictor.models.user import LONGEST_FULL_NAME
from predictor.services import audit
from predictor.services.accounts import lockouts, sessions, teams
from predictor.services.audit import Action
from predictor.services.errors import Conflict, FieldError, Invalid, NotFound

SET_UP_LINK_LASTS = timedelta(days=1)
TOKENS_OUTLAST_SIGN_IN = timedelta(days=30)


def needs_set_up() -> bool:
    return not User.objects.filter(role=User.Role.ADMIN).exists()


def set_up_key() -> str:
    """Makes the key for the link that creates the first admin. It stops working once there is one."""
    return signing.dumps("first admin", salt="set-up")


def check_set_up_key(key: str) -> None:
    try:
        signing.loads(key, salt="set-up", max_age=SET_UP_LINK_LASTS)
    except signing.BadSignature:
        raise NotFound("This set-up link is wrong or has expired. Restart HeartDSS for a new one.") from None
    if not needs_set_up():
        raise NotFound("This set-up link has been used.")


@transaction.atomic
def set_up(*, key: str, username: str, password: str) -> User:
    check_set_up_key(key)
    return add_user(user=None, username=username, role=User.Role.ADMIN, password=password)


def add_user(
    *, user: User | None, username: str, role: str, password: str | None, in_teams: Iterable[Team] = ()
) -> User:
    """Adds a user. One with no password can use only API tokens, single sign-on or a launch."""
    added = User(username=User.normalize_username(username), role=role)
    _validate_and_set_password(added, password)
    try:
        added.clean_fields()
        with transaction.atomic():
            added.save()
            audit.record(user, Action.USER_ADDED, f"{added.username} as {role}")
            for team in in_teams:
                teams.add_member(user=user, team=team, account=added)
    except ValidationError as error:
        raise Invalid(error.messages[0], field="username") from None
    except IntegrityError:
        raise Invalid("That name is taken.", field="username") from None
    return added


def set_password(*, user: User | None, account: User, password: str) -> None:
    """Sets a user's password, which also ends their sessions and lifts their lockout."""
    # Only the account's own user is told this. An admin could use it to test guesses at the password.
    if user == account and account.check_password(password):
        raise Invalid("That is your current password. Choose another.", field="password")
    _validate_and_set_password(account, password)
    with transaction.atomic():
        account.save(update_fields=["password"])
        audit.record(user, Action.PASSWORD_SET, account.username)
        lockouts.lift(user=user, account=account)


@transaction.atomic
def set_active(*, user: User, account: User, active: bool) -> None:
    if account == user:
        raise Conflict("You cannot deactivate yourself. Ask another admin.")
    if not active:
        _require_another_admin(account)
    if User.objects.filter(pk=account.pk, is_active=not active).update(is_active=active):
        end_sessions(account)
        audit.record(user, Action.USER_REACTIVATED if active else Action.USER_DEACTIVATED, account.username)
    account.refresh_from_db()


@transaction.atomic
def set_role(*, user: User | None, account: User, role: str) -> None:
    """Changes a user's role. The change holds from their next request, and for their tokens too."""
    if role != User.Role.ADMIN:
        _require_another_admin(account)
    if User.objects.filter(pk=account.pk).exclude(role=role).update(role=role):
        audit.record(user, Action.ROLE_CHANGED, f"{account.username} to {role}")
    account.refresh_from_db()


@transaction.atomic
def set_full_name(*, user: User | None, account: User, full_name: str) -> None:
    """Sets the name that signs a user's letters, as one line with no control characters. It may be empty."""
    name = re.sub(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+", " ", full_name).strip()[:LONGEST_FULL_NAME]
    if name != account.full_name:
        account.full_name = name
        account.save(update_fields=["full_name"])
        audit.record(user, Action.NAME_CHANGED, f"{account.username} to {f'“{name}”' if name else 'no name'}")


def end_sessions(account: User) -> None:
    sessions.end_all(User.objects.filter(pk=account.pk))


def local_admin() -> User | None:
    """Returns the one admin whose password still works if passwords are off, and otherwise None."""
    provider = SignOnProvider.objects.select_related("local_admin").first()
    return provider.local_admin if provider else None


def may_use_password(account: User) -> bool:
    return local_admin() in (None, account)


def admins_with_passwords() -> QuerySet[User]:
    return _active_admins().exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX)


def must_stay_admin(account: User) -> bool:
    """Tells whether this user is the one admin whose password works, or the last who can sign in.

    The admins' rows are locked, so that two cannot remove each other at once.
    """
    admins = list(_active_admins().select_for_update())
    people = [admin for admin in admins if not admin.is_system]
    return people == [account] or account == local_admin()


def _require_another_admin(account: User) -> None:
    if must_stay_admin(account):
        kind = "the one admin whose password works" if account == local_admin() else "the only admin"
        raise Conflict(f"{account.username} is {kind}. Choose another first.")


def _active_admins() -> QuerySet[User]:
    return User.objects.filter(role=User.Role.ADMIN, is_active=True)


@transaction.atomic
def issue_token(*, user: User | None, account: User, name: str, expires_at: datetime | None = None) -> str:
    """Makes an API token and returns it. Only its hash is stored."""
    if not account.is_active:
        raise Conflict(f"{account.username} is deactivated.")
    if account.tokens_have_lapsed:
        raise Conflict(f"{account.username} must sign in again before any token of theirs can work.")
    if expires_at and expires_at <= timezone.now():
        raise Invalid("The expiry must be in the future.", field="expires_at")
    token, secret = Token.objects.create_key(user=account, name=name, expiry_date=expires_at)
    audit.record(user, Action.TOKEN_ISSUED, f"{token.prefix} for {account.username}")
    return secret


@transaction.atomic
def revoke_token(*, user: User, token: Token) -> None:
    token.revoked = True
    token.save(update_fields=["revoked"])
    audit.record(user, Action.TOKEN_REVOKED, f"{token.prefix} for {token.user.username}")


def renew_tokens(account: User) -> None:
    """Lets the tokens of a user who has an outside identity work for 30 days from this sign-in."""
    if account.identities.exists():
        account.tokens_lapse_at = timezone.now() + TOKENS_OUTLAST_SIGN_IN
        account.save(update_fields=["tokens_lapse_at"])


def suspend(users: QuerySet[User]) -> None:
    """Ends these users' sessions, and stops their tokens until they next sign in."""
    users.update(tokens_lapse_at=timezone.now())
    sessions.end_all(users)


def token_holder(secret: str) -> User | None:
    """Finds the user of an API token. It gives None unless the token works now."""
    if not (secret.isascii() and secret.isprintable()):
        return None
    try:
        token = Token.objects.get_from_key(secret)
    except Token.DoesNotExist:
        return None
    holder: User = token.user  # type: ignore[attr-defined]
    return None if token.has_expired or holder.tokens_have_lapsed else holder


def _validate_and_set_password(account: User, password: str | None) -> None:
    if password is not None:
        if not may_use_password(account):
            raise Conflict(
                f"Passwords are off for everyone but {local_admin()}, so this one could not be used. "
                "An admin can turn them on under Admin, Sign-on."
            )
        try:
            validate_password(password, account)
        except ValidationError as error:
            raise Invalid(errors=[FieldError("password", message) for message in error.messages]) from None
    account.set_password(password)
