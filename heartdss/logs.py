"""The log says where and how something failed, and never with what data."""

import logging
import sys
import threading
import traceback
from collections.abc import Iterator

logger = logging.getLogger(__name__)


class DiscreetFormatter(logging.Formatter):
    """Leaves out every exception's message, since any may quote a patient's data."""

    def format(self, record: logging.LogRecord) -> str:
        message, values = _discreet(record.msg), record.args
        if isinstance(values, tuple):
            values = tuple(map(_discreet, values))
        text = str(message) % values if values else message
        lines = [f"{self.formatTime(record)} {record.levelname} {record.name}: {text}\n"]
        for error in causes(record.exc_info[1] if record.exc_info else None):
            lines += [f"{_discreet(error)}, raised at\n", *traceback.format_tb(error.__traceback__)]
        return "".join(lines).rstrip()


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """Yields the error, and then each one that led to it."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def log_uncaught_errors() -> None:
    sys.excepthook = lambda *error: logger.critical("The process crashed", exc_info=error)
    threading.excepthook = lambda thread: logger.critical("A thread crashed", exc_info=thread.exc_value)


def _discreet(value: object) -> object:
    """Returns an exception as its type and error codes, and any other value unchanged."""
    if not isinstance(value, BaseException):
        return value
    # These are the system's or the database's own words, or name a piece of code.
    known = (
        "strerror",
        "sqlite_errorname",
        "sqlstate",
        *(["name"] if isinstance(value, ImportError) else []),
    )
    codes = "".join(f" ({code})" for name in known if (code := getattr(value, name, None)))
    return f"{type(value).__module__}.{type(value).__qualname__}{codes}".removeprefix("builtins.")
