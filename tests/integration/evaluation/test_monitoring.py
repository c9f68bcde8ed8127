from collections import Counter
from datetime import UTC, datetime

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from predictor.clinical.cases import Cases
from predictor.clinical.finding import Finding
from predictor.models import Blob, Dataset, DiagnosticModel, Version
from predictor.services.datasets import datasets
from predictor.services.evaluation import monitoring
from predictor.services.lifecycle import activation
from predictor.services.versions import serving
from predictor.services.work_ups import predictions, results
from tests import made_up, work_ups
from tests.integration.evaluation.patients import MODEL, OPPOSITE, V1, V2, alerts, assess
from tests.integration.pages.other_models import make_live


def test_it_says_too_few_to_tell_until_there_are_enough(desk, clinician):
    address = f"/admin/{V1}monitoring/"
    assert "No assessments yet" in desk.open(address).text
    assess(clinician, made_up.hospital(10))
    few = desk.open(address).text
    assert "Too few to tell. It takes 30" in few
    assert "No clear drift" not in few
    assess(clinician, made_up.hospital(40, 1))
    enough = desk.open(address)
    assert "Too few to tell. It takes" not in enough.text
    assert "called “unlikely”" in enough.text
    assert [desk.client.get(image)["Content-Type"] for image in enough.images] == ["image/svg+xml"] * 4
    for _ in range(2):
        desk.post(f"/admin/{MODEL}confirmed-cases/", {"idempotency_key": enough.value("idempotency_key")})
    assert Dataset.objects.get(created_by__isnull=False).rows == 50


def test_each_real_patient_counts_once(admin_api, admin):
    kept, voided = assess(admin, made_up.hospital(2))
    assess(admin, made_up.hospital(1), reference="Example: anyone")
    admin_api.call("post", f"predictions/{kept.pk}/amend/", {"findings": {"diabetes": True}}, expect=201)
    admin_api.call("post", f"predictions/{voided.pk}/void/", {"reason": "Wrong patient"})
    seen = admin_api.call("get", f"{MODEL}monitoring/")
    assert (seen["assessments"], seen["recent"], seen["confirmed"]) == (1, 1, 1)


def test_months_follow_the_model_across_versions_and_can_be_narrowed(admin_api, admin, desk, settings):
    def on(moment, table):
        made = assess(admin, table, outcome=lambda _: None, reference="Example: to copy")
        work_ups.copy(made, reference=str, outcome=lambda row: table["outcome"][row], created_at=moment)
        return made

    settings.TIME_ZONE = "Asia/Tokyo"  # where the last evening of January in London is in February
    table = made_up.hospital(40)
    february = on(datetime(2025, 1, 31, 20, tzinfo=UTC), table)
    admin_api.go_live(admin_api.statlog(), search="none", folds=2)
    on(datetime(2025, 4, 10, tzinfo=UTC), made_up.hospital(5, 1))

    seen = admin_api.call("get", f"{MODEL}monitoring/")
    assert [(each["since"], each["count"], each["versions"]) for each in seen["use"]] == [
        ("2025-02-01", 40, [1]),
        ("2025-03-01", 0, []),
        ("2025-04-01", 5, [2]),
    ]
    risks, ill = [each.probability for each in february], table["outcome"] == "present"
    assert seen["use"][0]["auc"] == pytest.approx(roc_auc_score(ill, risks))
    assert seen["use"][0]["ruled_out"]["cases"] == sum(each.diagnosis == "unlikely" for each in february)
    assert (seen["use"][2]["auc"], seen["report"]["cases"]) == (None, 45)
    assert {"female", "male"} <= {group["name"] for group in seen["report"]["subgroups"]}
    assert admin_api.call("get", f"{V2}monitoring/")["assessments"] == 5

    for query, count in {"since=2025-04-10": 5, "until=2025-02-01": 40, "until=2025-01-31": 0}.items():
        seen = admin_api.call("get", f"{MODEL}monitoring/?{query}")
        assert (seen["assessments"], seen["confirmed"]) == (count, count)
    assert admin_api.call("get", f"{MODEL}monitoring/?since=0001-01-01&until=9999-12-31")["assessments"] == 45
    assert "until" in admin_api.refused("get", f"{MODEL}monitoring/?since=2025-03-01&until=2025-02-01")
    page = desk.open(f"/admin/{MODEL}monitoring/", since="2025-04-01")
    assert "Work-ups5" in page.text
    assert "since=2025-04-01" in page.images[0]
    assert "Enter a valid date" in desk.open(f"/admin/{MODEL}monitoring/", since="soon").text


def test_drift_and_poor_results_need_attention_but_a_successor_answers_only_for_its_own(
    admin_api, desk, admin
):
    assess(admin, made_up.hospital(40).assign(max_heart_rate=195), outcome=OPPOSITE.get)
    overview = desk.open("/admin/").text
    assert "Urgent coronary version 1 is live, and failed on its confirmed outcomes" in overview
    assert "Maximum heart rate" in overview.partition("differ markedly")[2]
    assert set(alerts(admin_api)) == {"failed_monitoring", "drift"}
    admin_api.go_live(admin_api.statlog(), search="none", folds=2)
    assert set(alerts(admin_api)) == {"drift"}


@pytest.mark.parametrize("by_an_upgrade", [True, False])
def test_a_model_that_an_upgrade_took_out_of_service_needs_attention(admin_api, desk, admin, by_an_upgrade):
    model = DiagnosticModel.objects.get()
    activation.retire(user=None if by_an_upgrade else admin, model=model, reason="It ran backwards.")
    assert ("out of service. It ran backwards." in desk.open("/admin/").text) == by_an_upgrade
    assert ("out_of_service" in alerts(admin_api)) == by_an_upgrade
    assert admin_api.call("get", f"{MODEL}monitoring/")["assessments"] == 0


def test_a_damaged_live_model_is_urgent_and_does_not_break_the_overview(desk):
    Blob.objects.filter(pk=Version.objects.get().stored_id).update(content=b"damaged")
    serving.forget()
    assert "Urgent coronary version 1 cannot be opened" in desk.open("/admin/").text


def test_the_latest_patients_are_taken_across_versions(admin_api, admin, monkeypatch):
    monkeypatch.setattr(monitoring, "RECENT", 4)
    assess(admin, made_up.hospital(6))
    admin_api.go_live(admin_api.statlog(), search="none", folds=2)
    assess(admin, made_up.hospital(3).drop(columns="age"))
    seen = admin_api.call("get", f"{MODEL}monitoring/")
    missing = {each["finding"]: each["missing"]["count"] for each in seen["findings"]}
    assert (seen["assessments"], seen["recent"], missing["age"]) == (9, 4, 3)


@pytest.mark.parametrize("classes", [("slow", "fast"), ("slow", "fast", "irregular")])
def test_another_outcome_is_judged_by_the_probabilities_that_were_given(admin, classes):
    truth = np.arange(36) % len(classes)
    rates = np.random.default_rng(0).normal(60 + 20 * truth, 15).round()
    cases = Cases((Finding("rate", "Rate"),), rates[:, None], classes, truth)
    dataset = Dataset(name="rates", outcome_name="Rhythm", created_by=admin)
    version = make_live("rhythm", datasets.confirm(user=admin, dataset=dataset, cases=cases), folds=2)
    model = serving.live("rhythm")
    made = [predictions.assess(user=admin, model=model, findings={"rate": rate}) for rate in rates.tolist()]
    for assessment, at in zip(made, truth, strict=True):
        results.record(user=admin, work_up=assessment.work_up, outcome=classes[at])
    seen = monitoring.Monitor.of_version(version).summary()
    (month,) = seen["use"]
    assert Counter(month["diagnoses"]) == Counter(each.diagnosis for each in made)
    assert month["confirmed"] == seen["report"]["cases"] == 36
    given = np.array([[each.answer["probabilities"][name] for name in classes] for each in made])
    assert seen["report"]["metrics"]["accuracy"] == pytest.approx((given.argmax(axis=1) == truth).mean())
    if len(classes) == 2:
        assert month["rates"]["predicted"] == pytest.approx(given[:, 1].mean())
