"""Secrets that must be read again, such as a client's, are stored encrypted under the site's secret key.

A backup does not hold that key, so it gives none of them away.
"""

from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac

from predictor.services.errors import Unavailable


def seal(secret: str) -> str:
    return _cipher().encrypt(secret.encode()).decode()


def unseal(sealed: str) -> str:
    try:
        return _cipher().decrypt(sealed).decode()
    except InvalidToken:
        raise Unavailable(
            "The site's secret key has changed, so an admin must enter the client secret again."
        ) from None


def _cipher() -> Fernet:
    return Fernet(urlsafe_b64encode(salted_hmac("sealing", "", algorithm="sha256").digest()))
