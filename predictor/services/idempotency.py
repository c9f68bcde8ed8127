"""Makes a repeated request create nothing more. It serves REST's `Idempotency-Key` and forms' hidden keys.

The first request claims its key by inserting a row, so the database decides between simultaneous repeats.
Only the id of what it made is kept, so a repeat's access is checked again and no secret is shown twice.
"""

import hashlib
import hmac
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

import orjson
from django.core.files import File
from django.db import transaction
from django.utils import timezone
from django.utils.datastructures import MultiValueDict

from predictor.models import IdempotencyKey
from predictor.services.errors import Conflict, Invalid

KEPT_FOR = timedelta(days=1)
LONGEST_WAIT = timedelta(seconds=20)  # from the first request's start; slow work goes to a worker
POLL_SECONDS = 0.05

Reply = TypeVar("Reply")


@dataclass(frozen=True)
class Attempt:
    user_id: int | None
    address: str
    key: str
    body: str  # its `fingerprint`

    @property
    def row_id(self) -> str:
        return hashlib.sha256(repr((self.user_id, self.address, self.key)).encode()).hexdigest()

    @property
    def body_hash(self) -> str:
        """Hashes the body, keyed by what only the client keeps, so that it matches after a restore."""
        return hmac.new(self.key.encode(), self.body.encode(), "sha256").hexdigest()


def fingerprint(body: Mapping[str, object]) -> str:
    """Hashes what a body says, whatever its order of keys, spacing or multipart boundary."""
    plain = dict(body.lists()) if isinstance(body, MultiValueDict) else body
    try:
        content = orjson.dumps(plain, default=_file_fingerprint, option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError:
        raise Invalid("The body is nested too deeply.") from None
    return hashlib.sha256(content).hexdigest()


def once(
    attempt: Attempt,
    *,
    first: Callable[[], Reply],
    made: Callable[[Reply], str | None],
    again: Callable[[str], Reply],
    atomic: bool = False,
) -> Reply:
    """Replies with `first()`, or to a repeat with `again(id)`.

    `made` finds that id in the first reply. If it gives None, or `first` raises, the key can be used afresh.
    `atomic` stores the key in one transaction with the work, so that not even a crash leaves its result in
    doubt. It suits only work of a few milliseconds, because on SQLite it holds up every other writer.
    """
    rows = IdempotencyKey.objects.filter(pk=attempt.row_id)
    while True:
        with transaction.atomic() if atomic else nullcontext():
            row, claimed = rows.get_or_create(pk=attempt.row_id, defaults={"body": attempt.body_hash})
            if claimed:
                try:
                    reply = first()
                except Exception:
                    if not atomic:  # otherwise the rollback frees it
                        rows.delete()
                    raise
                if (made_id := made(reply)) is None:
                    rows.delete()
                else:
                    rows.update(made=made_id)
                return reply
        age = abs(timezone.now() - row.created_at)  # the clock may have been set back
        if age > KEPT_FOR:
            rows.filter(created_at=row.created_at).delete()
        elif row.body not in (attempt.body_hash, ""):
            raise Conflict("This key was already used with another body.", field="Idempotency-Key")
        elif row.made is not None:
            return again(row.made)
        elif age > LONGEST_WAIT:
            raise Conflict(
                "This was already sent, and is still at work or was cut short. "
                "Look whether it was made before you send it afresh."
            )
        else:
            time.sleep(POLL_SECONDS)


def expire() -> None:
    IdempotencyKey.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()


def _file_fingerprint(file: File) -> tuple[str | None, str]:
    digest = hashlib.sha256()
    for chunk in file.chunks():
        digest.update(chunk)
    file.seek(0)
    return file.name, digest.hexdigest()
