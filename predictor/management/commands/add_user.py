import getpass
import sys
from typing import Any

from django.core.management import CommandError, CommandParser

from predictor.management.product_command import ProductCommand
from predictor.models import User
from predictor.operations import installation
from predictor.services import accounts


class Command(ProductCommand):
    help = "Adds a user. It asks for the password, or reads it from standard input."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--role", required=True, choices=User.Role.values)
        parser.add_argument("--no-password", action="store_true", help="Make an account for API tokens only.")

    def handle(self, *, name: str, role: str, no_password: bool, **_: Any) -> None:
        installation.prepare()
        accounts.add_user(user=None, username=name, role=role, password=None if no_password else _password())
        self.stderr.write(f"Added {name} as {role}.", style_func=str)


def _password() -> str:
    if not sys.stdin.isatty():
        if password := sys.stdin.readline().rstrip("\r\n"):
            return password
        raise CommandError("Give the password on standard input, or use --no-password.")
    password = getpass.getpass()
    if password != getpass.getpass("Password again: "):
        raise CommandError("The passwords differ.")
    return password
