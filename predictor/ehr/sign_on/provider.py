"""Reads the site's OpenID Connect provider's discovery document, and a person's groups there."""

from predictor.ehr import oauth, outbound
from predictor.ehr.outbound import JsonObject
from predictor.ehr.signed_tokens import BadToken
from predictor.models import SignOnProvider
from predictor.services.errors import Forbidden

TOO_MANY_GROUPS = (
    "You are in too many groups for the provider to list, so HeartDSS cannot tell your role. "
    "Ask an admin to use app roles in place of groups."
)


class Connection:
    """Fetches the provider's discovery document when it is made, and then reads people's claims."""

    def __init__(self, provider: SignOnProvider) -> None:
        self.provider = provider
        # The issuer's whole host, since few providers keep their endpoints under the issuer's path.
        self.client = outbound.OutboundClient(
            [outbound.origin(provider.issuer), *provider.other_addresses.split()]
        )
        self.document = self.client.get_json(oauth.discovery_address(provider.issuer))
        oauth.require_issuer(self.document, provider.issuer)
        self.server = oauth.from_discovery(self.document, self.client, provider)

    @property
    def user_info(self) -> str:
        """Returns the UserInfo endpoint's address, or "" unless there is one at a registered address."""
        address = str(self.document.get("userinfo_endpoint", ""))
        return address if self.client.is_registered(address) else ""

    def with_user_info(self, claims: JsonObject, tokens: JsonObject) -> JsonObject:
        """Adds UserInfo to an ID token's claims if they list no groups. It may hold their name too."""
        name = self.provider.groups_claim
        if _claim(claims, name):
            return claims
        if _claim(claims.get("_claim_names"), name):  # the token only points to the list
            raise Forbidden(TOO_MANY_GROUPS)
        if not self.user_info:
            return claims
        bearer = {"Authorization": f"Bearer {oauth.required_text(tokens, 'access_token')}"}
        details = self.client.get_json(self.user_info, bearer)
        if details.get("sub") != claims["sub"]:
            raise BadToken("the details that came with it are someone else's")
        return {**claims, **details, "iss": claims["iss"]}

    def groups(self, claims: JsonObject) -> list[str]:
        return [group for group in _claim(claims, self.provider.groups_claim) if isinstance(group, str)]


def _claim(claims: object, path: str) -> list[object]:
    """Collects a claim's values. A dot leads into an object, or into each object of a list.

    Examples are `realm_access.roles` and `nhsid_nrbac_roles[].role_code`, where the brackets are optional.
    """
    if isinstance(claims, list):
        return [value for each in claims for value in _claim(each, path)]
    if not isinstance(claims, dict):
        return []
    if path in claims:
        return claims[path] if isinstance(claims[path], list) else [claims[path]]
    outer, _, inner = path.partition(".")
    return _claim(claims.get(outer.removesuffix("[]")), inner)
