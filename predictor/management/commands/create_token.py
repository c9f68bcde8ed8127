from datetime import timedelta
from typing import Any

from django.core.management import CommandError, CommandParser
from django.utils import timezone

from predictor.management.account_input import existing_user
from predictor.management.product_command import ProductCommand
from predictor.services.accounts import accounts

MOST_DAYS = 3650


class Command(ProductCommand):
    help = "Prints a new API token for a user."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--days", type=int, help="Make it expire after this many days.")

    def handle(self, *, name: str, days: int | None, **_: Any) -> str:
        if days is not None and not 1 <= days <= MOST_DAYS:
            raise CommandError(f"--days must be between 1 and {MOST_DAYS}.")
        account = existing_user(name)
        expires_at = timezone.now() + timedelta(days=days) if days else None
        return accounts.issue_token(user=None, account=account, name="Command line", expires_at=expires_at)
