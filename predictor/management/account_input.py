"""Reads a username and a password for the commands that manage accounts."""

import getpass
import sys

from django.core.management import CommandError

from predictor.models import User
from predictor.operations import installation


def existing_user(name: str) -> User:
    """Returns the user of that name. It creates no site where there is none."""
    if installation.exists():
        installation.prepare()
        if account := User.objects.named(name):
            return account
    raise CommandError(f"There is no user named {name}. Add one with add_user.")


def typed_password(otherwise: str = "") -> str:
    if not sys.stdin.isatty():
        if password := sys.stdin.readline().rstrip("\r\n"):
            return password
        raise CommandError(f"Give the password on standard input{otherwise}.")
    password = getpass.getpass()
    if password != getpass.getpass("Password again: "):
        raise CommandError("The passwords differ.")
    return password
