"""Authenticates the record system that calls, as "Trusting CDS Clients" in the specification requires."""

import re

from django.core.cache import cache
from django.db import transaction

from predictor.ehr import rate_limits, signed_tokens, system_client
from predictor.ehr.outbound import CallFailed, JsonObject
from predictor.ehr.signed_tokens import BadToken
from predictor.ehr.system_client import SystemClient
from predictor.models import RecordSystem
from predictor.services import audit
from predictor.services.accounts import record_systems
from predictor.services.audit import Action
from predictor.services.errors import Forbidden

KEY_REFRESH_SECONDS = 60  # between fetches, since anyone can send a token with an unknown key
SECONDS = 3  # for the calls behind one card; a chart does not wait longer


def authenticated(authorization: str, endpoint: str) -> RecordSystem:
    """Verifies a call's bearer token, and returns its system. `endpoint` is the whole address called."""
    import jwt  # slow to import, and most sites never need it

    scheme, _, token = authorization.partition(" ")
    try:
        unchecked = jwt.decode_complete(token, options={"verify_signature": False})
    except (jwt.PyJWTError, ValueError):
        raise BadToken("it is missing or malformed") from None
    header, issuer = unchecked["header"], unchecked["payload"].get("iss")
    if scheme.lower() != "bearer" or str(header.get("typ")).upper() != "JWT" or not header.get("kid"):
        raise BadToken("it must be a bearer token, with `typ` JWT and a `kid`")
    system = _registered(issuer, unchecked["payload"].get("tenant", ""))
    call = f"{system}: {endpoint.rpartition('/')[2]}"
    try:
        if header.get("jku", system.cds_keys_address) != system.cds_keys_address:
            raise BadToken("its `jku` is not the registered one")
        claims = signed_tokens.verified_claims(
            token, _keys(system, header["kid"]), issuer=system.cds_issuer, audience=endpoint, required=["jti"]
        )
        expires = int(unchecked["payload"]["exp"]) + signed_tokens.LEEWAY_SECONDS + 1
        with transaction.atomic():
            if not record_systems.spend_token(system.cds_issuer, str(claims["jti"]), expires=expires):
                raise BadToken("it has been used before")
            audit.record(None, Action.CALLED_BY_SYSTEM, call)
    except BadToken as refusal:
        rate_limits.audit_anonymous_failure(Action.CALLED_BY_SYSTEM, f"{call}. {refusal}")
        raise
    return system


def published_keys(system: RecordSystem, *, fresh: bool = False) -> JsonObject:
    client = SystemClient(system, [system.cds_keys_address], "keys", seconds=SECONDS)
    key_set = system_client.cached(system.cds_keys_address, client.get_json, fresh=fresh)
    if not key_ids(key_set):
        raise CallFailed(f"{system} publishes no key with a `kid` for CDS Hooks.")
    return key_set


def key_ids(key_set: object) -> list[object]:
    keys = key_set.get("keys") if isinstance(key_set, dict) else None
    return (
        [key["kid"] for key in keys if isinstance(key, dict) and "kid" in key]
        if isinstance(keys, list)
        else []
    )


def _registered(issuer: object, tenant: object) -> RecordSystem:
    """Finds the system with that issuer and tenant. One issuer's keys may sign for many hospitals."""
    is_named = isinstance(issuer, str) and issuer and issuer.isprintable()
    if not is_named or not (systems := RecordSystem.objects.filter(cds_issuer=issuer)):
        raise BadToken("its issuer is not registered")
    if system := next((each for each in systems if each.cds_tenant == tenant), None):
        return system
    named = tenant if re.fullmatch(r"[\w.-]{1,64}", str(tenant)) else "missing or unusual"
    refusal = Forbidden(f"The token's tenant ({named}) is not registered for its issuer.", field="tenant")
    rate_limits.audit_anonymous_failure(Action.CALLED_BY_SYSTEM, f"{issuer}. {refusal}")
    raise refusal


def _keys(system: RecordSystem, key_id: str) -> JsonObject:
    """Gives the system's keys. An unknown `kid` has them fetched again, in case they have been rotated."""
    key_set = system.cds_keys or published_keys(system)
    is_unknown = not system.cds_keys and key_id not in key_ids(key_set)
    if is_unknown and cache.add(f"cds-keys-asked:{system.pk}", 1, KEY_REFRESH_SECONDS):
        return published_keys(system, fresh=True)
    return key_set
