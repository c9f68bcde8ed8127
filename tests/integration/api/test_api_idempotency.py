from datetime import timedelta

import pytest
from django.db.models import F

from predictor.models import IdempotencyKey, Prediction
from predictor.services import idempotency

PATIENT = {"reference": "Secret-9", "findings": {"chest_pain": "typical_angina", "max_heart_rate": 128}}


def post(api, body=PATIENT, path="predictions/", key="k-1", expect=201):
    return api.call("post", path, body, expect=expect, HTTP_IDEMPOTENCY_KEY=key)


def test_a_repeat_gets_what_the_first_made_however_its_keys_are_ordered(api):
    first = post(api)
    assert post(api, dict(reversed(PATIENT.items()))) == first
    assert Prediction.objects.count() == 1


def test_the_same_key_with_another_body_is_a_conflict(api):
    post(api)
    (error,) = post(api, PATIENT | {"reference": "Other"}, expect=409)["errors"]
    assert error["field"] == "Idempotency-Key"
    assert Prediction.objects.count() == 1


def test_a_key_belongs_to_one_user_and_one_endpoint(api, colleague_api):
    first = post(api)
    amended = post(api, {"findings": {"vessels": 1}}, f"predictions/{first['id']}/amend/")
    assert len({first["id"], amended["id"], post(colleague_api)["id"], post(api, key="k-2")["id"]}) == 4


def test_a_refused_request_leaves_its_key_free(api):
    post(api, {"findings": {"vessels": 9}}, expect=400)
    post(api)


def test_a_key_lasts_a_day_and_is_then_erased(api):
    first = post(api)["id"]
    IdempotencyKey.objects.update(created_at=F("created_at") - timedelta(hours=23))
    idempotency.expire()
    assert post(api)["id"] == first
    IdempotencyKey.objects.update(created_at=F("created_at") - timedelta(hours=2))
    assert post(api)["id"] != first
    IdempotencyKey.objects.update(created_at=F("created_at") - timedelta(hours=25))
    idempotency.expire()
    assert not IdempotencyKey.objects.exists()


def test_only_the_id_is_kept(api):
    made = post(api)["id"]
    (row,) = IdempotencyKey.objects.values()
    assert row["made"] == made
    assert not [text for text in ("Secret-9", "typical_angina", "k-1") if text in str(row)]


def test_a_request_that_was_cut_short_is_not_made_again(api):
    post(api)
    IdempotencyKey.objects.update(made=None, created_at=F("created_at") - timedelta(minutes=1))
    assert "cut short" in post(api, expect=409)["errors"][0]["message"]
    assert Prediction.objects.count() == 1


@pytest.mark.parametrize("key", ["", "k" * 256])
def test_an_empty_or_endless_key_is_refused(api, key):
    assert post(api, key=key, expect=400)["errors"][0]["field"] == "Idempotency-Key"


def test_a_body_too_deep_to_compare_is_refused(api):
    body = '{"findings": {"vessels": ' + "[" * 900 + "]" * 900 + "}}"
    assert api.refused(
        "post", "predictions/", body, content_type="application/json", HTTP_IDEMPOTENCY_KEY="k"
    )
