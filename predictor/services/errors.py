"""Defines the errors by which a service refuses a request. Each message is written for the user."""

from collections.abc import Iterable
from dataclasses import dataclass
from http import HTTPStatus

from predictor.errors import ForTheUser

# An error about unknown names stays small, however many were sent and however long they are.
MOST_UNKNOWN_NAMED = 20
LONGEST_UNKNOWN_NAME = 100


@dataclass(frozen=True)
class FieldError:
    field: str | None
    message: str


class Refused(ForTheUser):
    status: HTTPStatus

    def __init__(self, message: str = "", *, field: str | None = None, errors: Iterable[FieldError] = ()):
        self.errors = list(errors) or [FieldError(field, message)]
        super().__init__(" ".join(error.message for error in self.errors))


class Invalid(Refused):
    """The request itself is wrong."""

    status = HTTPStatus.BAD_REQUEST


class Forbidden(Refused):
    """The user is known, but is not allowed in."""

    status = HTTPStatus.FORBIDDEN


class NotFound(Refused):
    """There is no such thing, or none that this user may see."""

    status = HTTPStatus.NOT_FOUND


class Conflict(Refused):
    """The request does not fit the present state of things."""

    status = HTTPStatus.CONFLICT


class Unavailable(Refused):
    """The server cannot give a right answer now."""

    status = HTTPStatus.SERVICE_UNAVAILABLE
