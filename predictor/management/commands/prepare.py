from typing import Any

from predictor.management.product_command import ProductCommand
from predictor.operations import installation


class Command(ProductCommand):
    help = "Creates or upgrades the database, and trains the first model if there is none."

    def handle(self, **_: Any) -> None:
        installation.prepare(may_upgrade=True)
