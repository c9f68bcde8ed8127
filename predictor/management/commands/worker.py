from typing import Any

from heartdss import worker
from heartdss.logs import log_uncaught_errors
from predictor.management.product_command import ProductCommand
from predictor.services import installation


class Command(ProductCommand):
    help = "Starts one Celery worker. Any number of them share the steps of a run."

    def handle(self, **_: Any) -> None:
        installation.prepare()
        log_uncaught_errors()
        worker.work()
