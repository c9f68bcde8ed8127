from typing import Any

from django.core.management import CommandParser

from predictor.management.account_input import existing_user, typed_password
from predictor.management.product_command import ProductCommand
from predictor.services.accounts import accounts


class Command(ProductCommand):
    help = (
        "Sets a user's password, ends their sessions and lifts their lockout. "
        "It asks for the password, or reads it from standard input."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")

    def handle(self, *, name: str, **_: Any) -> None:
        account = existing_user(name)
        accounts.set_password(user=None, account=account, password=typed_password())
        said = f"{account.username} has a new password."
        if not account.is_active:
            said += " They are deactivated, so an admin must also reactivate them."
        self.stderr.write(said, style_func=str)
