"""Steps that the tests of work-ups share."""

from predictor.models import AuditEvent, DiagnosticModel, WorkUp
from predictor.services.work_ups import confirmed_cases
from tests.integration.pages.reading import Page

FINDINGS = {
    "presentation": "stable",
    "age": 58,
    "sex": "male",
    "chest_pain": "atypical_angina",
    "max_heart_rate": 160,
}
TYPED = {f"findings.{name}": str(value) for name, value in FINDINGS.items()}


def amend(api, assessment, expect=201, **findings):
    return api.call("post", f"predictions/{assessment['id']}/amend/", {"findings": findings}, expect=expect)


def confirm(api, assessment, outcome="present", **more):
    return api.call("put", f"predictions/{assessment['id']}/outcome/", {"outcome": outcome, **more})


def ct(api, assessment, grade, **more):
    body = {"confirmed_by": "ct", "cad_rads": grade, **more}
    return api.call("put", f"predictions/{assessment['id']}/outcome/", body)


def plan(api, assessment, code, **more):
    return api.call("put", f"predictions/{assessment['id']}/plan/", {"code": code, **more})


def close(api, assessment, reason="discharged"):
    return api.call("post", f"predictions/{assessment['id']}/close/", {"reason": reason})


def read(api, assessment, expect=200):
    return api.call("get", f"predictions/{assessment['id']}/", expect=expect)


def result_page(client, assessment):
    return Page(client.get(f"/assessments/{assessment['id']}/"))


def listed(client, **search):
    """The references in the worklist."""
    response = client.post("/assessments/", search, follow=True)
    return [row.reference for row in response.context["page"]]


def patients_counted():
    return WorkUp.objects.counted().count()


def training_cases():
    found = confirmed_cases.outcomes(DiagnosticModel.objects.get(name="coronary"))
    return list(found.values_list("prediction__findings", "outcome"))


def audited(action):
    return list(AuditEvent.objects.filter(action=action).values_list("actor", "subject"))
