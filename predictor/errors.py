"""Defines the errors that every layer may raise or catch."""


class ForTheUser(Exception):
    """Its message is written for the user, and holds nothing that they may not see."""
