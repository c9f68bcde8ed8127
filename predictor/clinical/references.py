"""Normalises and compares patients' references, and recognises those of made-up patients."""

import unicodedata

LONGEST = 100
EXAMPLE_PREFIX = "Example: "
# Unicode gives these letters no base letter and accent to be split into.
_PLAIN_LETTERS = str.maketrans("øłđħ\u0131", "oldhi") | str.maketrans({"æ": "ae", "œ": "oe"})
_ACCENTS_AND_INVISIBLES = ("Mn", "Cf")  # Unicode categories


def tidy(reference: str) -> str:
    return " ".join(reference.split())


def search_key(reference: str) -> str:
    """Returns the reference without case, accents or spacing.

    It is worked out here because SQLite folds case only in ASCII, and PostgreSQL by its locale.
    """
    if reference.isascii():
        return "".join(reference.lower().split())
    letters = unicodedata.normalize("NFKD", reference).casefold().translate(_PLAIN_LETTERS)
    kept = (letter for letter in letters if unicodedata.category(letter) not in _ACCENTS_AND_INVISIBLES)
    return "".join("".join(kept).split())


def is_example(reference: str) -> bool:
    return reference.startswith(EXAMPLE_PREFIX)
