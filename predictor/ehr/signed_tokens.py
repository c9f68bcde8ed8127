"""Checking a JSON Web Token that another system signed."""

from collections.abc import Iterable
from contextlib import suppress

from predictor.ehr.outbound import JsonObject
from predictor.services.errors import Forbidden

# Never "none" or HMAC, whose key would be public or shared.
ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)] + ["EdDSA"]
LEEWAY_SECONDS = 60  # between two systems' clocks
MOST_KEYS = 50


class BadToken(Forbidden):
    def __init__(self, why: str) -> None:
        super().__init__(f"The other system's token was refused: {why}.")


def verified_claims(
    token: str, key_set: JsonObject, *, issuer: str, audience: str, required: Iterable[str] = ()
) -> JsonObject:
    """`key_set` is a JWK Set. The signature, `iss`, `aud`, `exp` and `iat` are always checked."""
    import jwt  # slow to import, and most sites never need it

    listed = key_set.get("keys")
    keys = [key for key in listed[:MOST_KEYS] if isinstance(key, dict)] if isinstance(listed, list) else []
    try:
        named = jwt.get_unverified_header(token).get("kid")
        for key in keys:
            if key.get("use", "sig") != "sig" or named not in (None, key.get("kid")):
                continue
            # A key of another type than the token's raises TypeError.
            with suppress(jwt.InvalidSignatureError, jwt.InvalidKeyError, jwt.PyJWKError, TypeError):
                return jwt.decode(
                    token,
                    jwt.PyJWK(key).key,
                    algorithms=[each for each in ALGORITHMS if key.get("alg", each) == each],
                    issuer=issuer,
                    audience=audience,
                    leeway=LEEWAY_SECONDS,
                    options={"require": ["exp", "iat", *required]},
                )
    except jwt.ExpiredSignatureError:
        raise BadToken("it has expired") from None
    except jwt.ImmatureSignatureError:
        raise BadToken("it is dated in the future, so check both systems' clocks") from None
    except (jwt.InvalidIssuerError, jwt.InvalidAudienceError):
        raise BadToken("it is from another issuer, or for another client") from None
    except (jwt.PyJWTError, ValueError):
        raise BadToken("it is malformed, incomplete or not signed with a public key") from None
    raise BadToken("none of that system's keys signed it")
