from datetime import timedelta

import pytest
from django.core import serializers
from django.db import DatabaseError, transaction
from django.utils import timezone

from predictor.models import AuditEvent, Token
from predictor.services.accounts import accounts


def test_a_token_is_stored_only_as_a_hash(api):
    assert api.token.partition(".")[2] not in serializers.serialize("json", Token.objects.all())


@pytest.mark.parametrize(
    "header", ["", "Bearer", "Bearer a b", "Bearer é.\0", "Basic {token}", "Bearer {token}x"]
)
def test_a_malformed_token_is_a_401(api, header):
    api.credentials(HTTP_AUTHORIZATION=header.format(token=api.token))
    assert list(api.refused("get", "models/", expect=401)) == [None]


@pytest.mark.parametrize("end", ["revoked", "expired", "deactivated"])
def test_a_token_stops_working(api, admin, end):
    api.call("get", "models/")
    if end == "revoked":
        accounts.revoke_token(user=admin, token=api.user.tokens.get())
    elif end == "expired":
        api.user.tokens.update(expiry_date=timezone.now() - timedelta(seconds=1))
    else:
        accounts.set_active(user=admin, account=api.user, active=False)
    api.call("get", "models/", expect=401)


def test_one_users_rate_limit_does_not_stop_another(api, colleague_api, settings):
    settings.REQUESTS_PER_MINUTE = 3
    refused = [response for _ in range(8) if (response := api.get("/api/v1/models/")).status_code == 429]
    assert 0 < int(refused[0]["Retry-After"]) <= 60
    colleague_api.call("get", "models/")


def test_the_database_refuses_to_change_the_audit_trail(api):
    for change in (lambda rows: rows.update(actor="other"), lambda rows: rows.delete()):
        with pytest.raises(DatabaseError, match="append-only"), transaction.atomic():
            change(AuditEvent.objects.all())
