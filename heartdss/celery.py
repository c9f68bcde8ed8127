"""The Celery application."""


def wake_workers(count: int) -> None:
    """Publishes `count` wake-ups."""
