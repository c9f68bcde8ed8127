import csv
import io
from codecs import BOM_UTF8

import pytest

from predictor.clinical.examples import EXAMPLES
from predictor.models import AuditEvent
from tests.integration.pages.reading import assess, client_of, send
from tests.integration.work_ups.steps import (
    FINDINGS,
    amend,
    audited,
    confirm,
    listed,
    patients_counted,
    read,
    result_page,
    training_cases,
)


def test_an_amendment_cannot_change_the_reference(api, signed_in):
    first = api.assess(FINDINGS, reference="MRN-2002")
    typed = {"findings.vessels": "1", "reference": "MRN-9999"}
    assert assess(signed_in, typed, f"/assessments/{first['id']}/amend/")[0].reference == "MRN-2002"
    body = {"findings": {"vessels": 2}, "reference": "MRN-9999"}
    assert list(api.refused("post", f"predictions/{first['id']}/amend/", body)) == ["reference"]


def test_a_reference_is_corrected_for_the_whole_work_up_and_audited(api, signed_in):
    first = api.assess(FINDINGS, reference="MRN-2002")
    second = amend(api, first, vessels=1)
    send(signed_in, {"reference": "MRN-2020"}, f"/assessments/{second['id']}/reference/")
    assert [read(api, each)["reference"] for each in (first, second)] == ["MRN-2020"] * 2
    assert (listed(signed_in, reference="2020"), listed(signed_in, reference="2002")) == (["MRN-2020"], [])
    for _ in range(2):
        api.call("put", f"predictions/{first['id']}/reference/", {"reference": " MRN-3 "})
    assert "MRN-3" in api.call("get", f"predictions/{second['id']}/note/")
    assert audited("reference_corrected") == [("clinician", first["id"])] * 2


def test_a_void_work_up_leaves_lists_monitoring_and_training_but_not_the_audit_trail(
    api, admin_api, signed_in
):
    first = api.assess(FINDINGS, reference="A-1")
    second = amend(api, first, vessels=1)
    confirm(api, second)
    for reason in ("Mr Smith's results", "Again"):
        voided = api.call("post", f"predictions/{second['id']}/void/", {"reason": reason})
    assert (voided["work_up"]["status"], voided["work_up"]["void_reason"]) == ("void", "Mr Smith's results")
    assert [each.call("get", "predictions/")["count"] for each in (api, admin_api)] == [0, 0]
    assert api.call("post", "predictions/search/", {"reference": "A-1"})["count"] == 0
    assert (listed(signed_in), patients_counted(), training_cases()) == ([], 0, [])
    assert audited("voided") == [("clinician", first["id"])]
    assert not AuditEvent.objects.filter(subject__contains="Smith").exists()
    assert "Void. Do not use" in api.call("get", f"predictions/{first['id']}/note/")
    assert "Void. Do not use" in result_page(signed_in, first).text


def test_a_void_work_up_takes_no_change_until_it_is_reinstated(api, signed_in):
    first = api.assess(FINDINGS)
    confirm(api, first)
    address = f"predictions/{first['id']}/"
    send(signed_in, {"reason": "Entered twice"}, f"/assessments/{first['id']}/void/")
    amend(api, first, expect=409, vessels=1)
    api.refused("put", address + "outcome/", {"outcome": "absent"}, expect=409)
    api.refused("put", address + "reference/", {"reference": "B"}, expect=409)
    assert signed_in.get(f"/assessments/{first['id']}/amend/").status_code == 409
    api.call("delete", address + "void/", expect=204)
    assert (read(api, first)["work_up"]["status"], len(training_cases())) == ("confirmed", 1)


@pytest.mark.parametrize("body", [{}, {"reason": " "}, {"reason": 1}, {"reason": "x" * 501}])
def test_voiding_needs_a_reason(api, body):
    assert list(api.refused("post", f"predictions/{api.assess(FINDINGS)['id']}/void/", body)) == ["reason"]


def test_an_example_never_counts(api, signed_in):
    made, page = assess(signed_in, {"reference": "MRN-1"}, f"/?example={next(iter(EXAMPLES))}")
    assert "never counts" in page.text
    confirm(api, amend(api, {"id": made.pk}, vessels=1))
    api.refused("put", f"predictions/{made.pk}/reference/", {"reference": "MRN-1"}, expect=409)
    assert (patients_counted(), training_cases(), listed(signed_in, awaiting_outcome="on")) == (0, [], [])


def test_an_admin_exports_a_row_for_each_work_up_and_is_audited(api, admin_api, admin):
    first = api.assess(FINDINGS, reference="=1+1")
    confirm(api, first, confirmed_by="ct")
    latest = amend(api, first, vessels=3)
    api.call("post", f"predictions/{api.assess(FINDINGS)['id']}/void/", {"reason": "Twice"})
    content = client_of(admin).get("/assessments/export/").getvalue()
    assert BOM_UTF8 + admin_api.get("/api/v1/predictions/export/").getvalue() == content
    rows = {row["status"]: row for row in csv.DictReader(io.StringIO(content.decode("utf-8-sig")))}
    assert set(rows) == {"confirmed", "void"}
    row = rows["confirmed"]
    assert (row["reference"], row["vessels"], row["confirmed_by"]) == ("'=1+1", "3", "ct")
    assert float(row["probability"]) == latest["probability"]
    assert float(row["probability_before_outcome"]) == first["probability"]
    assert audited("work_ups_exported").count(("admin", "all work-ups")) == 2
    api.refused("get", "predictions/export/", expect=403)


def test_a_correction_cannot_make_a_patient_an_example_for_good(api):
    made = api.assess(FINDINGS, reference="A-1")
    api.call("put", f"predictions/{made['id']}/reference/", {"reference": " Example:  A-1"}, expect=400)
    assert patients_counted() == 1
