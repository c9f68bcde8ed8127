"""Talking to the site's OpenID Connect provider."""

from predictor.ehr import oauth, outbound
from predictor.ehr.outbound import CallFailed, JsonObject
from predictor.ehr.signed_tokens import BadToken
from predictor.models import SignOnProvider
from predictor.services import encryption


class Connection:
    """Making one reads the provider's discovery document."""

    def __init__(self, provider: SignOnProvider) -> None:
        self.provider = provider
        # The issuer's whole host, since few providers keep their endpoints under the issuer's path.
        self.client = outbound.OutboundClient(
            [outbound.origin(provider.issuer), *provider.other_addresses.split()]
        )
        self.document = self.client.get_json(
            f"{provider.issuer.rstrip('/')}/.well-known/openid-configuration"
        )
        secret = provider.sealed_secret and encryption.unseal(provider.sealed_secret)
        self.server = oauth.described(
            self.document, self.client, client_id=provider.client_id, client_secret=secret
        )
        if self.server.issuer != provider.issuer:
            raise CallFailed(
                f"The provider gives its issuer as {self.server.issuer[:200]}. It must match exactly."
            )

    def groups(self, claims: JsonObject, tokens: JsonObject) -> list[str]:
        """From the ID token or, if that does not say, from the UserInfo endpoint."""
        found = _claim(claims, self.provider.groups_claim)
        if found is None and "userinfo_endpoint" in self.document:
            bearer = {"Authorization": f"Bearer {oauth.text(tokens, 'access_token')}"}
            details = self.client.get_json(oauth.text(self.document, "userinfo_endpoint"), bearer)
            if details.get("sub") != claims["sub"]:
                raise BadToken("the details that came with it are someone else's")
            found = _claim(details, self.provider.groups_claim)
        return [group for group in (found if isinstance(found, list) else [found]) if isinstance(group, str)]


def _claim(claims: object, name: str) -> object:
    """A dot leads into a nested claim, as in Keycloak's realm_access.roles, unless a claim has that name."""
    if not isinstance(claims, dict):
        return None
    outer, _, inner = name.partition(".")
    return claims[name] if name in claims else _claim(claims.get(outer), inner)
