import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from jwt.algorithms import ECAlgorithm, RSAAlgorithm

from predictor.ehr.signed_tokens import BadToken, verified_claims

RSA = rsa.generate_private_key(65537, 2048)
CURVE, STRANGER = (ec.generate_private_key(ec.SECP384R1()) for _ in range(2))
KEYS = {
    "keys": [
        "junk",
        {"kty": "oct", "k": jwt.utils.base64url_encode(b"shared" * 8).decode()},
        RSAAlgorithm.to_jwk(RSA.public_key(), as_dict=True),
        ECAlgorithm.to_jwk(CURVE.public_key(), as_dict=True),
    ]
}


def signed(key=CURVE, algorithm="ES384", **changes):
    claims = {"iss": "them", "aud": "us", "iat": time.time(), "exp": time.time() + 3600, "sub": "7"} | changes
    return jwt.encode({name: value for name, value in claims.items() if value}, key, algorithm)


def verify(token):
    return verified_claims(token, KEYS, issuer="them", audience="us", required=["sub"])


@pytest.mark.parametrize(("key", "algorithm"), [(RSA, "RS256"), (RSA, "RS384"), (CURVE, "ES384")])
def test_any_of_the_published_keys_may_have_signed(key, algorithm):
    assert verify(signed(key, algorithm))["sub"] == "7"


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"key": STRANGER}, "none of that system's keys"),
        ({"key": None, "algorithm": "none"}, "not signed with a public key"),
        ({"key": "shared" * 8, "algorithm": "HS256"}, "not signed with a public key"),
        ({"exp": 1}, "expired"),
        ({"exp": None}, "incomplete"),
        ({"sub": None}, "incomplete"),
        ({"iat": 2**33}, "in the future"),
        ({"iss": "others"}, "another issuer"),
        ({"aud": "others"}, "another client"),
    ],
)
def test_a_token_that_is_wrong_in_any_way_is_refused(changes, why):
    with pytest.raises(BadToken, match=why):
        verify(signed(**changes))
