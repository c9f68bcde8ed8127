"""Ends users' sessions, and erases those that have run out."""

from django.contrib.auth import HASH_SESSION_KEY, SESSION_KEY
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from predictor.models import AuditEvent, User
from predictor.services.audit import Action


def end_all(users: QuerySet[User]) -> None:
    """Ends every session of these users for good. Even one who is reactivated must sign in again."""
    users.update(session_epoch=F("session_epoch") + 1)


def expire() -> None:
    """Erases the sessions that have run out, and audits each that was still signed in as timed out."""
    for session in list(Session.objects.filter(expire_date__lt=timezone.now())):
        held = session.get_decoded()
        user = User.objects.filter(pk=held.get(SESSION_KEY, 0)).first()
        with transaction.atomic():
            erased, _ = session.delete()  # none, if another process came first
            if erased and user and held.get(HASH_SESSION_KEY) == user.get_session_auth_hash():
                AuditEvent.objects.create(
                    at=session.expire_date, actor=user.username, action=Action.TIMED_OUT
                )
