"""Finds a record system's authorisation server, and works out which scopes to ask it for."""

import re
from contextlib import suppress
from functools import cached_property, partial

from predictor.ehr import oauth, outbound, system_client
from predictor.ehr.outbound import CallFailed, JsonObject
from predictor.ehr.sign_on.provider import Connection
from predictor.ehr.system_client import SystemClient
from predictor.models import RecordSystem, User
from predictor.models.record_link import DOCUMENT_REFERENCE, RISK_ASSESSMENT
from predictor.services.accounts import sign_on

READ_TYPES = ("Patient", "Observation", "Condition", "Procedure")
# The permissions on each type of resource, in SMART's version 1 and version 2.
READ_PERMISSIONS = (["read"], ["rs"])
WRITE_PERMISSIONS = {RISK_ASSESSMENT: (["*"], ["cus"]), DOCUMENT_REFERENCE: (["read", "write"], ["cs"])}


def practitioner(reference: object) -> str:
    """Reduces a clinician's reference to its type and id. It gives "" for anyone else, such as a patient."""
    found = re.search(r"(?:^|/)(Practitioner(?:Role)?/[!-.0-~]{1,255})\Z", str(reference))
    return found[1] if found else ""


class Authorisation:
    """Reads a record system's discovery documents, from the cache unless an admin is testing them."""

    def __init__(self, system: RecordSystem, tested_by: User | None = None) -> None:
        registered = [outbound.origin(system.fhir_base), *system.other_addresses.split()]
        self.system, self.client = system, SystemClient(system, registered, "authorisation", user=tested_by)
        self._cached = partial(system_client.cached, fresh=tested_by is not None)
        self.document = self._get(f"{system.fhir_base}/.well-known/smart-configuration")
        if not (issuer := system.id_token_issuer or self.document.get("issuer")):
            raise CallFailed(f"{system} names no issuer. An admin must enter the issuer of its ID tokens.")
        # The keys come from the issuer itself. Otherwise one system could vouch for another's users.
        own = self._get(oauth.discovery_address(str(issuer)))
        oauth.require_issuer(own, str(issuer))
        merged = {**self.document, "issuer": own["issuer"], "jwks_uri": own.get("jwks_uri")}
        self.server = oauth.from_discovery(merged, self.client, system)
        provider = sign_on.provider()
        self.sign_on_provider = provider if provider and self.server.issuer in provider.issuers else None

    @cached_property
    def saves_as(self) -> str:
        """Chooses the resource for a result: RiskAssessment, unless the server's capabilities lack it."""
        with suppress(CallFailed):  # a launch does not depend on being able to save
            if RISK_ASSESSMENT not in self.creatable_types():
                return DOCUMENT_REFERENCE
        return RISK_ASSESSMENT

    def creatable_types(self) -> list[str]:
        from predictor.ehr.fhir import capabilities  # imported late, as pydantic takes memory

        return self._cached(
            f"{self.system.fhir_base}/metadata", partial(capabilities.creatable_types, self.client)
        )

    @property
    def scope(self) -> str:
        capabilities = self.document.get("capabilities")
        is_v2 = isinstance(capabilities, list) and "permission-v2" in capabilities
        read = [*READ_TYPES, "FamilyMemberHistory"] if self.system.reads_family_history else READ_TYPES
        wanted = dict.fromkeys(read, READ_PERMISSIONS) | {self.saves_as: WRITE_PERMISSIONS[self.saves_as]}
        resources = [
            f"patient/{name}.{each}" for name, versions in wanted.items() for each in versions[is_v2]
        ]
        identity = self.sign_on_provider.scopes.split() if self.sign_on_provider else ["openid", "profile"]
        return " ".join(["launch", *identity, "fhirUser", *resources])

    def groups(self, claims: JsonObject, tokens: JsonObject) -> list[str] | None:
        """Reads the person's groups if the issuer is also the site's sign-on provider, or else gives None."""
        if not self.sign_on_provider:
            return None
        connection = Connection(self.sign_on_provider)
        return connection.groups(connection.with_user_info(claims, tokens))

    def _get(self, address: str) -> JsonObject:
        return self._cached(self.client.require_registered(address), self.client.get_json)
