"""What a clinician's browser does, from the chart onward."""

import httpx

from predictor.models import AuditEvent, Prediction
from predictor.services.work_ups import amendments
from tests.integration.pages.reading import STABLE, Page
from tests.record_system import reply
from tests.site import PLAIN_HTTP


def authorised(client, address):
    """The callback's address."""
    response = client.get(address)
    assert response.status_code == 302, Page(response).text
    return httpx.get(response["Location"], **PLAIN_HTTP).headers["location"]


def launch(client, ehr, patient_id="p1", **options):
    return client.get(authorised(client, ehr.launch(patient_id, **options)), follow=True)


def filled_in(form):
    values = Page(form).values
    return {name[9:]: value for name, value in values.items() if name.startswith("findings.") and value}


def amend(made):
    return amendments.amend(user=made.user, work_up=made.work_up, seen={}, changed={"exercise_angina": True})


def lose_the_answer(request, usual):
    usual(request)
    return reply({}, 502)


def submit(client, form, **typed):
    values = STABLE | Page(form).values | {"findings.chest_pain": "typical_angina", **typed}
    return client.post(form.request["PATH_INFO"], values, follow=True)


def assessment_on(response):
    assert response.resolver_match.url_name == "result", Page(response).text
    return Prediction.objects.get(pk=response.resolver_match.kwargs["key"])


def assess(client, ehr, patient_id="p1", **options):
    return assessment_on(submit(client, launch(client, ehr, patient_id, **options)))


def save(client, assessment, **form):
    return Page(client.post(f"/assessments/{assessment.pk}/save-to-record/", form, follow=True)).text


def audited(action):
    return list(AuditEvent.objects.filter(action=action).values_list("subject", flat=True))
