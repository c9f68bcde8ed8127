"""Verifies a JSON Web Token that another system signed."""

from collections.abc import Iterable
from contextlib import suppress

from predictor.ehr.outbound import JsonObject
from predictor.services.errors import Forbidden

# The type of key for each algorithm. Never "none" or HMAC, whose key would be public or shared.
KEY_TYPES = {
    **dict.fromkeys(["RS256", "RS384", "RS512", "PS256", "PS384", "PS512"], "RSA"),
    **dict.fromkeys(["ES256", "ES384", "ES512"], "EC"),
    "EdDSA": "OKP",
}
LEEWAY_SECONDS = 60  # between two systems' clocks
MOST_KEYS = 50


class BadToken(Forbidden):
    def __init__(self, why: str) -> None:
        super().__init__(f"The other system's token was refused: {why}.")


def verified_claims(
    token: str, key_set: JsonObject, *, issuer: str, audience: str, required: Iterable[str] = ()
) -> JsonObject:
    """Checks a token's signature against a JWK Set, and its `iss`, `aud`, `exp` and `iat`."""
    import jwt  # slow to import, and most sites never need it

    try:
        header = jwt.get_unverified_header(token)
        for key in _keys_for(header, key_set):
            with suppress(jwt.InvalidSignatureError, jwt.InvalidKeyError, jwt.PyJWKError):
                return jwt.decode(
                    token,
                    jwt.PyJWK(key, header["alg"]).key,
                    algorithms=[header["alg"]],
                    issuer=issuer,
                    audience=audience,
                    leeway=LEEWAY_SECONDS,
                    options={"require": ["exp", "iat", *required]},
                )
    except jwt.ExpiredSignatureError:
        raise BadToken("it has expired") from None
    except jwt.ImmatureSignatureError:
        raise BadToken("it is dated in the future, so check both systems' clocks") from None
    except jwt.InvalidIssuerError:  # raised only once the signature is verified, so the name can be quoted
        named = str(jwt.decode(token, options={"verify_signature": False})["iss"])
        raise BadToken(f"it is from another issuer, {named[:200]!r}, than {issuer!r}") from None
    except jwt.InvalidAudienceError:
        raise BadToken("it is for another client") from None
    except (jwt.PyJWTError, ValueError, TypeError):
        raise BadToken("it is malformed or incomplete") from None
    raise BadToken("none of that system's keys signed it")


def _keys_for(header: JsonObject, key_set: JsonObject) -> list[dict[str, object]]:
    """Lists the keys that may have signed a token: the one it names, or else all of the right type."""
    algorithm, listed = str(header.get("alg")), key_set.get("keys")
    if algorithm not in KEY_TYPES:
        raise BadToken("it is not signed with a public key")
    return [
        key
        for key in (listed[:MOST_KEYS] if isinstance(listed, list) else [])
        if isinstance(key, dict)
        and (key.get("kty"), key.get("use", "sig")) == (KEY_TYPES[algorithm], "sig")
        and key.get("alg", algorithm) == algorithm
        and header.get("kid") in (None, key.get("kid"))
    ]
