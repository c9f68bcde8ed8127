from typing import Any

from predictor.management.product_command import ProductCommand
from predictor.services import installation, sweeping


class Command(ProductCommand):
    help = "Starts the sweeper, which takes steps back from dead workers and erases what has expired."

    def handle(self, **_: Any) -> None:
        installation.prepare()
        sweeping.run()
