from typing import Any

from django.core.management import CommandParser
from django.db import transaction

from predictor.management.account_input import typed_password
from predictor.management.product_command import ProductCommand
from predictor.models import User
from predictor.operations import installation
from predictor.services.accounts import accounts, teams


class Command(ProductCommand):
    help = "Adds a user. It asks for the password, or reads it from standard input."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--role", required=True, choices=User.Role.values)
        parser.add_argument("--no-password", action="store_true", help="Make an account for API tokens only.")
        parser.add_argument(
            "--team",
            action="append",
            default=[],
            help="Put the user in this team, which is made if need be. Repeat it for several.",
        )

    def handle(self, *, name: str, role: str, no_password: bool, team: list[str], **_: Any) -> None:
        password = None if no_password else typed_password(", or use --no-password")
        installation.prepare()
        with transaction.atomic():
            chosen = [teams.find_or_add(user=None, name=each) for each in team]
            accounts.add_user(user=None, username=name, role=role, password=password, in_teams=chosen)
        where = f", in {' and '.join(map(str, chosen))}" if chosen else ""
        self.stderr.write(f"Added {name} as {role}{where}.", style_func=str)
