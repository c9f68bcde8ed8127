"""Runs OAuth's authorisation code flow, with PKCE, state and nonce, for single sign-on and for a launch."""

import re
from base64 import b64encode
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse

from predictor.ehr import signed_tokens
from predictor.ehr.outbound import CallFailed, JsonObject, OutboundClient
from predictor.ehr.pending_sign_ins import PendingSignIn
from predictor.ehr.signed_tokens import BadToken
from predictor.models import Identity, RecordSystem, SignOnProvider
from predictor.services import encryption
from predictor.services.accounts.identities import Person
from predictor.services.errors import Forbidden

Credentials = tuple[dict[str, str], dict[str, str]]  # a token request's headers, and fields of its form


@dataclass(frozen=True)
class AuthorisationServer:
    """Holds an authorisation server's endpoints, and HeartDSS's client ID and secret there."""

    issuer: str  # of its ID tokens
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    client_id: str
    client_secret: str = field(repr=False)  # empty for a public client
    auth_methods: list[str]  # the ways in which it says that it takes a client's secret


def from_discovery(
    document: JsonObject, client: OutboundClient, registration: RecordSystem | SignOnProvider
) -> AuthorisationServer:
    """Reads an OpenID or SMART discovery document. Each endpoint in it must be at a registered address."""
    issuer, *endpoints = (
        required_text(document, name)
        for name in ("issuer", "authorization_endpoint", "token_endpoint", "jwks_uri")
    )
    authorize, token, keys = map(client.require_registered, endpoints)
    methods = document.get("token_endpoint_auth_methods_supported")
    methods = methods if isinstance(methods, list) else ["client_secret_basic"]
    secret = registration.sealed_secret and encryption.unseal(registration.sealed_secret)
    return AuthorisationServer(issuer, authorize, token, keys, registration.client_id, secret, methods)


def discovery_address(issuer: str) -> str:
    return f"{issuer.rstrip('/')}/.well-known/openid-configuration"


def require_issuer(document: JsonObject, issuer: str) -> None:
    """Checks that a discovery document is the issuer's own. Only a last slash may differ."""
    if (named := required_text(document, "issuer")).rstrip("/") != issuer.rstrip("/"):
        raise CallFailed(f"The issuer {issuer[:200]} calls itself {named[:200]}. It must match exactly.")


def check_keys(server: AuthorisationServer, client: OutboundClient) -> None:
    if not client.get_json(server.jwks_uri).get("keys"):
        raise CallFailed("Its authorisation server publishes no signing key.")


def required_text(document: JsonObject, name: str) -> str:
    value = document.get(name)
    if not isinstance(value, str) or not value:
        raise CallFailed(f"The other system's answer has no “{name}”.")
    return value


def public_address(request: HttpRequest, url_name: str) -> str:
    path = reverse(url_name)
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)


def authorisation_address(
    request: HttpRequest, server: AuthorisationServer, pending: PendingSignIn, scope: str, **query: str
) -> str:
    """Builds the address at the authorisation server that the browser is sent to."""
    from authlib.oauth2.rfc6749.parameters import prepare_grant_uri  # slow to import
    from authlib.oauth2.rfc7636 import create_s256_code_challenge

    return prepare_grant_uri(
        server.authorization_endpoint,
        server.client_id,
        "code",
        public_address(request, pending.callback),
        scope,
        pending.state,
        nonce=pending.nonce,
        code_challenge=create_s256_code_challenge(pending.verifier),
        code_challenge_method="S256",
        **query,
    )


def exchange_code(
    request: HttpRequest,
    server: AuthorisationServer,
    client: OutboundClient,
    pending: PendingSignIn,
    *,
    other_issuer: object = None,
) -> JsonObject:
    """Exchanges the callback's code for the token response.

    `other_issuer` is a second name by which the same server may announce itself in the callback.
    """
    if not request.GET.get("code"):
        raise Forbidden(f"The other system did not sign you in{_error_code(request.GET.get('error'))}.")
    if request.GET.get("iss", server.issuer) not in (server.issuer, other_issuer):  # RFC 9207
        raise Forbidden("The answer came from another issuer than the one that was asked.")
    grant = {
        "grant_type": "authorization_code",
        "code": request.GET["code"],
        "redirect_uri": public_address(request, pending.callback),
        "code_verifier": pending.verifier,
    }
    for headers, fields in _credentials(server):
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        reply = client.send("POST", server.token_endpoint, headers, urlencode(grant | fields).encode())
        tokens = reply.json()
        if reply.status == 200:
            return tokens
        if reply.status != 401 and tokens.get("error") != "invalid_client":
            break
    raise CallFailed(f"The other system gave HeartDSS no token{_error_code(tokens.get('error'))}.")


def id_claims(
    tokens: JsonObject, server: AuthorisationServer, client: OutboundClient, pending: PendingSignIn
) -> JsonObject:
    """Verifies the ID token as OpenID Connect Core, section 3.1.3.7, says, and returns its claims."""
    claims = signed_tokens.verified_claims(
        required_text(tokens, "id_token"),
        client.get_json(server.jwks_uri),
        issuer=server.issuer,
        audience=server.client_id,
        required=["sub"],
    )
    if claims.get("nonce") != pending.nonce:
        raise BadToken("it belongs to another sign-in")
    is_ours_alone = claims["aud"] in (server.client_id, [server.client_id])
    if claims.get("azp", server.client_id if is_ours_alone else None) != server.client_id:
        raise BadToken("it was issued to another client")
    return claims


def person(claims: JsonObject) -> Person:
    subject = required_text(claims, "sub")
    if not subject.isprintable() or len(subject) > (Identity._meta.get_field("subject").max_length or 0):
        raise BadToken("its subject is malformed")
    names = (claims.get(name) for name in ("preferred_username", "name", "email"))
    name = next((each for each in names if each and isinstance(each, str)), "")
    full_name = given.strip() if isinstance(given := claims.get("name"), str) else ""
    return Person(required_text(claims, "iss"), subject, name, full_name)


def _credentials(server: AuthorisationServer) -> list[Credentials]:
    """Lists the ways to send the client's secret. The next is tried only if the client is refused.

    The form comes first, because servers disagree on HTTP Basic: RFC 6749, section 2.3.1, has the id and
    secret form-encoded, and some compare them raw. A server may also hold each client to one method.
    """
    client_id, secret = server.client_id, server.client_secret
    if not secret:
        return [({}, {"client_id": client_id})]
    pairs = dict.fromkeys([f"{quote(client_id, safe='')}:{quote(secret, safe='')}", f"{client_id}:{secret}"])
    basic: list[Credentials] = [
        ({"Authorization": f"Basic {b64encode(it.encode()).decode()}"}, {}) for it in pairs
    ]
    in_form: list[Credentials] = [({}, {"client_id": client_id, "client_secret": secret})]
    if "client_secret_basic" not in server.auth_methods:
        return in_form
    return in_form + basic if "client_secret_post" in server.auth_methods else basic


def _error_code(error: object) -> str:
    """Words an OAuth error code for a message. The description is left out, as anyone could write it."""
    return f" ({error})" if isinstance(error, str) and re.fullmatch("[a-z_]{1,40}", error) else ""
