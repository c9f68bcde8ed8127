"""A record system on loopback: a FHIR server, its authorisation server, and a CDS Hooks client.

It enforces the client's secret, the redirect address, PKCE, `aud`, scopes and the patient in context.
`EpicLike` and `OracleLike` differ from the specifications as those vendors' public documents describe.
"""

import base64
import hashlib
import json
import re
import secrets
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote_plus, urlencode

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from werkzeug import Request, Response
from werkzeug.utils import redirect

from tests.identity_provider import serving

CLIENT_ID, SECRET = "heartdss", "the+client/secret=%41"
SNOMED, LOINC = "http://snomed.info/sct", "http://loinc.org"
CHEST_PAIN, UNSTABLE_ANGINA, INFARCT, DIABETES = "29857009", "4557003", "22298006", "44054006"
V1_SCOPES = {"read": "rs", "write": "cud", "*": "cruds"}


def days_ago(days):
    return (datetime.now(UTC).date() - timedelta(days)).isoformat()


def patient(patient_id, family="Okafor", age=61, **more):
    return {
        "resourceType": "Patient",
        "id": patient_id,
        "identifier": [{"type": {"coding": [{"code": "MR"}]}, "value": f"MRN-{patient_id}"}],
        "name": [{"given": ["Ada"], "family": family}],
        "gender": "female",
        "birthDate": days_ago(age * 365 + 100),
        **more,
    }


def about(patient_id, resource_type, system, code, words, **elements):
    return {
        "resourceType": resource_type,
        "id": secrets.token_hex(4),
        "subject": {"reference": f"Patient/{patient_id}"},
        "code": {"coding": [{"system": system, "code": code, "display": words}]},
        **elements,
    }


def condition(patient_id, code, words="A diagnosis", days=10):
    return about(patient_id, "Condition", SNOMED, code, words, onsetDateTime=days_ago(days))


def observation(patient_id, code, value, unit, days=10):
    elements = {"effectiveDateTime": days_ago(days), "valueQuantity": {"value": value, "unit": unit}}
    return about(patient_id, "Observation", LOINC, code, "A measurement", status="final", **elements)


def bundle(resources, onward=None):
    links = [{"relation": "next", "url": onward}] if onward else []
    return {"resourceType": "Bundle", "entry": [{"resource": each} for each in resources], "link": links}


def reply(document, status=200, **headers):
    return Response(json.dumps(document), status, headers, mimetype="application/json")


def outcome(status, code):
    issue = {"severity": "error", "code": code, "diagnostics": "Ada Okafor's chart"}
    return reply({"resourceType": "OperationOutcome", "issue": [issue]}, status)


def warning(code):
    return {"resourceType": "OperationOutcome", "issue": [{"severity": "warning", "code": code}]}


def new_key():
    return ec.generate_private_key(ec.SECP384R1())


class RecordServer:
    """`faults["GET /fhir/Condition"]` takes the request and the usual handler, and answers in its place."""

    creates = ("RiskAssessment",)
    auth_methods = ("client_secret_basic",)

    def __init__(self):
        self.key, self.key_id, self.url = new_key(), "first", None
        self.resources = [
            patient("p1"),
            condition("p1", CHEST_PAIN, "Chest pain"),
            condition("p1", DIABETES, "Type 2 diabetes", days=2000),
            observation("p1", "8480-6", 120, "mmHg", days=200),
            observation("p1", "1558-6", 9, "mmol/L", days=900),
            observation("p1", "14647-2", 6.2, "mmol/L"),
            observation("p1", "8480-6", 148, "mmHg"),
            patient("p2", "Brandt", 48, gender="male"),
        ]
        self.launches, self.codes, self.tokens, self.faults = {}, {}, {}, {}
        self.requests, self.written = [], {}
        self.redirect_uri, self.withheld, self.capabilities = None, set(), ["permission-v2"]
        self.released = threading.Event()

    @property
    def base(self):
        return f"{self.url}/fhir"

    @property
    def issuer(self):
        """The issuer of its ID tokens."""
        return self.url

    @property
    def discovery(self):
        paths = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "keys"}
        endpoints = {name: f"{self.url}/{path}" for name, path in paths.items()}
        features = {
            "capabilities": self.capabilities,
            "token_endpoint_auth_methods_supported": self.auth_methods,
        }
        return {"issuer": self.url, **features, **endpoints}

    @property
    def key_set(self):
        return {
            "keys": [jwt.algorithms.ECAlgorithm.to_jwk(self.key.public_key(), True) | {"kid": self.key_id}]
        }

    def sign(self, claims, key=None, algorithm="ES384", **header):
        now = int(time.time())
        claims = {"iss": self.url, "iat": now, "exp": now + 300, "jti": secrets.token_hex()} | claims
        claims = {name: value for name, value in claims.items() if value is not None}
        header = {name: value for name, value in ({"kid": self.key_id} | header).items() if value is not None}
        return jwt.encode(claims, None if algorithm == "none" else key or self.key, algorithm, header)

    def launch(self, patient_id, site="http://testserver", claims=None, **token_response):
        """The address that the chart opens."""
        handle, self.redirect_uri = secrets.token_hex(), f"{site}/smart/callback/"
        person = {"sub": "u1", "name": "Dr Rao", "fhirUser": "Practitioner/7"} | (claims or {})
        self.launches[handle] = person, {"patient": patient_id, "expires_in": 3600, **token_response}
        return f"{site}/smart/launch/?{urlencode({'iss': self.base, 'launch': handle})}"

    def hang(self, request, usual):
        self.released.wait(60)
        return outcome(504, "timeout")

    def __call__(self, environ, start_response):
        request = Request(environ)
        self.requests.append(name := f"{request.method} {request.path}")
        fault = self.faults.get(name, lambda request, usual: usual(request))
        return fault(request, self.answer)(environ, start_response)

    def answer(self, request):
        match request.path.strip("/").split("/"):
            case ["fhir", ".well-known", "smart-configuration"] | [".well-known", "openid-configuration"]:
                return reply(self.discovery)
            case ["fhir", "metadata"]:
                types = [{"type": each, "interaction": [{"code": "create"}]} for each in self.creates]
                return reply({"resourceType": "CapabilityStatement", "rest": [{"resource": types}]})
            case ["keys"]:
                return reply(self.key_set)
            case ["authorize"]:
                return self.authorize(request.args)
            case ["token"]:
                return self.token(request)
            case ["fhir", resource_type, *resource_id]:
                return self.fhir(request, resource_type, "".join(resource_id))
        return Response(status=404)

    def authorize(self, query):
        if (query.get("client_id"), query.get("redirect_uri")) != (CLIENT_ID, self.redirect_uri):
            return Response("Unknown client", 400)
        required = {"aud": self.base, "response_type": "code", "code_challenge_method": "S256"}
        context = self.launches.pop(query.get("launch"), None)
        answer = {"error": "invalid_request"}
        if context and "launch" in query["scope"].split() and required.items() <= query.to_dict().items():
            answer = {"code": secrets.token_hex()}
            self.codes[answer["code"]] = query, *context
        return redirect(f"{self.redirect_uri}?{urlencode(answer | {'state': query['state']})}")

    def client_of(self, request):
        """The id and secret that a token request carries, read as RFC 6749 says."""
        if basic := request.authorization:
            return unquote_plus(basic.username), unquote_plus(basic.password)
        if "client_secret_post" in self.auth_methods:
            return request.form.get("client_id"), request.form.get("client_secret")
        return None

    def token(self, request):
        form = request.form
        if self.client_of(request) != (CLIENT_ID, SECRET):
            return reply({"error": "invalid_client"}, 401)
        query, person, context = self.codes.pop(form["code"], ({}, None, None))
        digest = hashlib.sha256(form.get("code_verifier", "").encode()).digest()
        challenge = base64.urlsafe_b64encode(digest).rstrip(b"=").decode()
        if (challenge, form["redirect_uri"]) != (query.get("code_challenge"), self.redirect_uri):
            return reply({"error": "invalid_grant"}, 400)
        scopes = [each for each in query["scope"].split() if each.split(".")[0] not in self.withheld]
        answer = {
            "access_token": self.grant(context["patient"], scopes),
            "scope": " ".join(scopes),
            **context,
        }
        if {"openid", "fhirUser"} <= set(scopes):
            answer["id_token"] = self.sign(
                {"iss": self.issuer, "aud": CLIENT_ID, "nonce": query["nonce"], **person}
            )
        return reply(answer)

    def grant(self, patient_id, scopes):
        token = secrets.token_hex()
        self.tokens[token] = patient_id, scopes
        return token

    def allows(self, scopes, resource_type, action):
        matches = filter(
            None, (re.fullmatch(rf"patient/(?:{resource_type}|\*)\.(.+)", each) for each in scopes)
        )
        is_v2 = "permission-v2" in self.capabilities
        return any(action in V1_SCOPES.get(each[1], each[1] if is_v2 else "") for each in matches)

    def fhir(self, request, resource_type, resource_id):
        if not (grant := self.tokens.get(request.authorization and request.authorization.token)):
            return outcome(401, "expired")
        patient_id, scopes = grant
        subject = f"Patient/{patient_id}"
        action = {"POST": "c", "PUT": "u"}.get(request.method, "r" if resource_id else "s")
        if not self.allows(scopes, resource_type, action):
            return outcome(403, "forbidden")
        if action in "cu" and resource_type not in self.creates:
            return outcome(404, "not-supported")
        if action in "cu":  # like many servers, it ignores If-None-Exist
            if request.json["subject"]["reference"] != subject or request.json.get("id", "") != resource_id:
                return outcome(422, "invalid")
            resource_id = resource_id or str(len(self.written) + 1)
            self.written[resource_id] = self.stored(request.json) | {"id": resource_id}
            return reply({}, 201, Location=f"{self.base}/{resource_type}/{resource_id}/_history/1")
        if (resource_id or request.args["patient"]) != patient_id:
            return outcome(403, "forbidden")
        found = [
            each
            for each in (*self.resources, *self.written.values())
            if each["resourceType"] == resource_type
        ]
        if resource_id:
            return reply(next(each for each in found if each["id"] == resource_id))
        found, start = (
            [each for each in found if each["subject"]["reference"] == subject],
            int(request.args.get("from", 0)),
        )
        onward = f"{request.base_url}?patient={patient_id}&from={start + 2}"
        page = [*found[start : start + 2], *self.remarks_on(resource_type)]
        return reply(bundle(page, onward if found[start + 2 :] else None))

    def stored(self, resource):
        return resource

    def remarks_on(self, resource_type):
        """The OperationOutcomes that come with each page of a search."""
        return []

    def registration(self, team, name="St Mary's", **more):
        """What an admin enters."""
        addresses = {"fhir_base": self.base, "cds_issuer": self.url, "cds_keys_address": f"{self.url}/keys"}
        return {"name": name, "team": team, "client_id": CLIENT_ID, "secret": SECRET, **addresses, **more}


class EpicLike(RecordServer):
    """It types no identifier as MR, warns in every search, and takes notes for an encounter only."""

    creates = ("DocumentReference",)
    auth_methods = ("client_secret_post", "client_secret_basic")
    record_numbers = "urn:oid:1.2.840.114350.1.13.0.1.7.5.737384.14"

    def __init__(self):
        super().__init__()
        self.suppressed = set()  # the types of resource whose results it withholds
        self.resources[0]["identifier"] = [
            {"type": {"text": "INTERNAL"}, "system": "urn:oid:1.2.3", "value": "Z6129"},
            {"type": {"text": "EPI"}, "system": self.record_numbers, "value": "203713"},
        ]

    def launch(self, patient_id, *args, **options):
        return super().launch(patient_id, *args, **{"encounter": "e1", **options})

    def fhir(self, request, resource_type, resource_id):
        if request.method == "PUT":
            return outcome(405, "not-supported")
        if request.method == "POST" and "encounter" not in request.json.get("context", {}):
            return outcome(400, "required")
        if resource_type in self.suppressed:
            return reply(bundle([warning("processing"), warning("suppressed")]))
        return super().fhir(request, resource_type, resource_id)

    def remarks_on(self, resource_type):
        return [warning("processing")]

    def stored(self, resource):
        """The worst case: nothing that HeartDSS wrote can be recognised in a search."""
        kept = {name: value for name, value in resource.items() if name not in ("identifier", "description")}
        return kept | {"content": [{"attachment": {"data": resource["content"][0]["attachment"]["data"]}}]}

    def registration(self, *args, **more):
        return super().registration(*args, **{"record_number_system": self.record_numbers, **more})


class OracleLike(RecordServer):
    """Its ID tokens have an issuer of their own, and its CDS Hooks tokens name a tenant."""

    creates = ("DocumentReference",)
    tenant = "ec2458f2"

    def __init__(self):
        super().__init__()
        self.capabilities = ["permission-v1"]

    @property
    def issuer(self):
        return f"{self.url}/oidc/idsps/{self.tenant}/"

    def answer(self, request):
        if request.url == f"{self.issuer}.well-known/openid-configuration":
            return reply(self.discovery | {"issuer": self.issuer})
        return super().answer(request)

    def authorize(self, query):
        return Response("No wildcard scopes", 400) if "*" in query["scope"] else super().authorize(query)

    def stored(self, resource):
        return {name: value for name, value in resource.items() if name != "identifier"}

    def registration(self, *args, **more):
        return super().registration(
            *args, **{"id_token_issuer": self.issuer, "cds_tenant": self.tenant, **more}
        )


@contextmanager
def running(kind=RecordServer):
    server = kind()
    with serving(server) as server.url:
        try:
            yield server
        finally:
            server.released.set()
