"""Users, their passwords and their API tokens."""

from datetime import datetime, timedelta

from axes.utils import reset as clear_lockout
from django.contrib.auth.password_validation import validate_password
from django.core import signing
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from predictor.models import Token, User
from predictor.services import audit
from predictor.services.audit import Action
from predictor.services.errors import Conflict, FieldError, Invalid, NotFound

SET_UP_LINK_LASTS = timedelta(days=1)


def needs_set_up() -> bool:
    return not User.objects.filter(role=User.Role.ADMIN).exists()


def set_up_key() -> str:
    """For the link that creates the first admin. It stops working once there is one."""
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


def add_user(*, user: User | None, username: str, role: str, password: str | None) -> User:
    """With no password, the account can only use tokens."""
    added = User(username=User.normalize_username(username), role=role)
    _choose_password(added, password)
    with transaction.atomic():
        if User.objects.named(username):
            raise Invalid("That name is taken.", field="username")
        try:
            added.full_clean()
        except ValidationError as error:
            raise Invalid(error.messages[0], field="username") from None
        added.save()
        audit.record(user, Action.USER_ADDED, f"{added.username} as {role}")
    return added


def set_password(*, user: User | None, account: User, password: str) -> None:
    """This also ends the account's sessions and lifts its lockout."""
    _choose_password(account, password)
    with transaction.atomic():
        account.save(update_fields=["password"])
        clear_lockout(username=account.username)
        audit.record(user, Action.PASSWORD_SET, account.username)


@transaction.atomic
def set_active(*, user: User, account: User, active: bool) -> None:
    if account == user:
        raise Conflict("You cannot deactivate yourself. Ask another admin.")
    # Two admins who deactivate each other at once would otherwise leave none.
    if user not in User.objects.select_for_update().filter(role=User.Role.ADMIN, is_active=True):
        raise Conflict("Your own account has been deactivated.")
    account.is_active = active
    account.save(update_fields=["is_active"])
    audit.record(user, Action.USER_REACTIVATED if active else Action.USER_DEACTIVATED, account.username)


@transaction.atomic
def issue_token(*, user: User | None, account: User, name: str, expires_at: datetime | None = None) -> str:
    """The token itself, which is stored only as a hash."""
    if not account.is_active:
        raise Conflict(f"{account.username} is deactivated.")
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


def token_holder(secret: str) -> User | None:
    if not (secret.isascii() and secret.isprintable()):
        return None
    try:
        token = Token.objects.get_from_key(secret)
    except Token.DoesNotExist:
        return None
    return None if token.has_expired else token.user  # type: ignore[attr-defined]


def _choose_password(account: User, password: str | None) -> None:
    if password is not None:
        try:
            validate_password(password, account)
        except ValidationError as error:
            raise Invalid(errors=[FieldError("password", message) for message in error.messages]) from None
    account.set_password(password)
