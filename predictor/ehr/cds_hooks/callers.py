"""Which record system is calling: the checks of the specification's "Trusting CDS Clients"."""

from dataclasses import dataclass

from django.core.cache import cache
from django.db import transaction

from predictor.ehr import signed_tokens
from predictor.ehr.outbound import CallFailed, JsonObject
from predictor.ehr.signed_tokens import BadToken
from predictor.ehr.system_client import SystemClient
from predictor.models import RecordSystem
from predictor.services import audit
from predictor.services.accounts import record_systems
from predictor.services.audit import Action

KEYS_KEPT_SECONDS = 300
ASK_AGAIN_SECONDS = 10  # anyone can send a token that names an unknown key
SECONDS = 3  # for the calls behind one card; a chart does not wait longer


@dataclass(frozen=True)
class Caller:
    system: RecordSystem
    has_tenant: bool


def authenticated(authorization: str, endpoint: str) -> Caller:
    """`endpoint` is the whole address that was called."""
    import jwt  # slow to import, and most sites never need it

    scheme, _, token = authorization.partition(" ")
    try:
        unchecked = jwt.decode_complete(token, options={"verify_signature": False})
    except (jwt.PyJWTError, ValueError):
        raise BadToken("it is missing or malformed") from None
    header, issuer = unchecked["header"], unchecked["payload"].get("iss")
    if scheme.lower() != "bearer" or str(header.get("typ")).upper() != "JWT" or not header.get("kid"):
        raise BadToken("it must be a bearer token, with `typ` JWT and a `kid`")
    is_named = isinstance(issuer, str) and issuer and issuer.isprintable()
    if not is_named or not (system := RecordSystem.objects.filter(cds_issuer=issuer).first()):
        raise BadToken("its issuer is not registered")
    call = f"{system}: {endpoint.rpartition('/')[2]}"
    try:
        if header.get("jku", system.cds_keys_address) != system.cds_keys_address:
            raise BadToken("its `jku` is not the registered one")
        claims = signed_tokens.verified_claims(
            token, _keys(system, header["kid"]), issuer=issuer, audience=endpoint, required=["jti"]
        )
        expires = int(unchecked["payload"]["exp"]) + signed_tokens.LEEWAY_SECONDS + 1
        with transaction.atomic():
            if not record_systems.spend_token(issuer, str(claims["jti"]), expires=expires):
                raise BadToken("it has been used before")
            audit.record(None, Action.CALLED_BY_SYSTEM, call)
    except BadToken as refusal:
        audit.record(None, Action.CALLED_BY_SYSTEM, f"{call}. {refusal}")
        raise
    return Caller(system, has_tenant="tenant" in claims)


def published_keys(system: RecordSystem) -> JsonObject:
    address = system.cds_keys_address
    key_set = SystemClient(system, [address], "keys", seconds=SECONDS).get_json(address)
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


def _keys(system: RecordSystem, key_id: str) -> JsonObject:
    if system.cds_keys:
        return system.cds_keys
    place = f"cds-keys:{system.pk}:{hash(system.cds_keys_address)}"  # each process has its own cache
    key_set = cache.get(place)
    if key_set is None or (
        key_id not in key_ids(key_set) and cache.add(f"{place}:asked", 1, ASK_AGAIN_SECONDS)
    ):
        key_set = published_keys(system)
        cache.set(place, key_set, KEYS_KEPT_SECONDS)
    return key_set
