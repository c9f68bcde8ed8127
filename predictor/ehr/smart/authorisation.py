"""Talking to a record system's authorisation server."""

from predictor.ehr import oauth, outbound
from predictor.ehr.outbound import CallFailed, JsonObject
from predictor.ehr.sign_on.provider import Connection
from predictor.ehr.system_client import SystemClient
from predictor.models import RecordSystem, User
from predictor.services import encryption
from predictor.services.accounts import sign_on

READ = ("Patient", "Observation", "Condition", "Procedure")
SCOPES_V2 = [*(f"patient/{each}.rs" for each in READ), "patient/RiskAssessment.cus"]
SCOPES_V1 = [*(f"patient/{each}.read" for each in READ), "patient/RiskAssessment.*"]


def is_clinician(reference: object) -> bool:
    """A patient's portal can launch apps and call hooks too. The reference may be a whole address."""
    return str(reference).split("/")[-2:-1] in (["Practitioner"], ["PractitionerRole"])


class Authorisation:
    """Making one reads the system's discovery documents."""

    def __init__(self, system: RecordSystem, user: User | None = None) -> None:
        registered = [outbound.origin(system.fhir_base), *system.other_addresses.split()]
        self.client = SystemClient(system, registered, "authorisation", user=user)
        self.document = self.client.get_json(f"{system.fhir_base}/.well-known/smart-configuration")
        # The keys come from the issuer itself. Otherwise one system could vouch for another's users.
        issuer = oauth.text(self.document, "issuer")
        own = self.client.get_json(f"{issuer.rstrip('/')}/.well-known/openid-configuration")
        if own.get("issuer") != issuer:
            raise CallFailed(f"{system} names an issuer that calls itself something else.")
        self.server = oauth.described(
            {**self.document, "jwks_uri": own.get("jwks_uri")},
            self.client,
            client_id=system.client_id,
            client_secret=system.sealed_secret and encryption.unseal(system.sealed_secret),
        )
        provider = sign_on.provider()
        self.sign_on_provider = provider if provider and provider.issuer == issuer else None

    @property
    def scope(self) -> str:
        capabilities = self.document.get("capabilities")
        is_v2 = isinstance(capabilities, list) and "permission-v2" in capabilities
        identity = self.sign_on_provider.scopes.split() if self.sign_on_provider else ["openid", "profile"]
        return " ".join(["launch", *identity, "fhirUser", *(SCOPES_V2 if is_v2 else SCOPES_V1)])

    def groups(self, claims: JsonObject, tokens: JsonObject) -> list[str] | None:
        """None unless the issuer is also the site's sign-on provider."""
        return Connection(self.sign_on_provider).groups(claims, tokens) if self.sign_on_provider else None
