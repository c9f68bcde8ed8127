import io

import numpy as np
import pandas as pd

from predictor import jobs
from predictor.clinical import statlog
from predictor.models import AuditEvent, Blob, ExternalTest, TrainingRun
from tests import made_up
from tests.integration.evaluation.patients import OPPOSITE, V1, V2, alerts, assess, run_test, unrelated

STATLOG = pd.read_csv(statlog.__file__.replace(".py", ".csv"))


def test_a_test_says_how_many_were_left_out(desk):
    dataset = desk.add_dataset(pd.concat([made_up.hospital(70), STATLOG.head(40)]))
    desk.add_dataset(made_up.hospital(60, 1), "infarcts.csv", outcome="other", outcome_name="Infarct")
    form = desk.open(f"/admin/{V1}tests/")
    assert [radio["value"] for radio in form.inputs(name="dataset")] == [str(dataset.pk)]
    result = desk.send(form, dataset=dataset.pk)
    assert "Patients70" in result.text
    for page in (result, desk.open(f"/admin/{V1}"), desk.open(f"/{V1}")):
        assert "Left out: 40 that it was trained on" in page.text
        assert "not been tested" not in page.text
    desk.send(form, dataset=dataset.pk)
    assert ExternalTest.objects.count() == 1


def test_a_test_with_nobody_left_says_so(desk):
    dataset = desk.add_dataset(STATLOG)
    assert "No patient is left to test" in desk.post(f"/admin/{V1}tests/", {"dataset": dataset.pk}).text
    assert "not been tested" in desk.open(f"/{V1}").text


def test_overlap_that_cannot_be_told_is_never_called_none(admin_api, ward):
    coarse = ["sex", "chest_pain", "resting_ecg", "exercise_angina", "thallium", "vessels", "outcome"]
    test = run_test(admin_api, pd.concat([STATLOG.head(40), made_up.hospital(200)])[coarse])
    assert not test["overlap_known"]
    text = ward.open(f"/{V1}").text
    assert "cannot be told" in text
    assert "None left out" not in text


def test_a_test_on_one_finding_reaches_clinicians_as_a_reason_and_no_figure(admin_api, api, desk, ward):
    test = run_test(admin_api, unrelated(200)[["max_heart_rate", "outcome"]])
    assert "only 1 of the 9 findings" in test["inconclusive"][0]
    assert test["report"]["missing"]["thallium"] == 1
    assert (test["failures"], alerts(admin_api)) == ([], {})
    (shown,) = api.call("get", V1)["tests"]
    assert (shown["report"], shown["thresholds"], shown["inconclusive"]) == (None, None, test["inconclusive"])
    auc = f"{test['report']['metrics']['auc']:.3f}"
    facts = ward.open(f"/{V1}").text
    assert "Could not judge" in facts
    assert "not been tested" in facts
    assert auc not in facts
    assert auc in desk.open(f"/admin/{V1}tests/{test['id']}/").text


def test_a_failed_test_needs_attention_until_it_is_taken_down_with_its_repeats(admin_api, api, desk, ward):
    first = run_test(admin_api, unrelated(200))
    test = admin_api.call("post", f"{V1}tests/", {"dataset": first["dataset"]}, expect=202)
    assert "its AUC was" in test["failures"][0]
    alert = alerts(admin_api)["failed_test"]
    assert (alert["urgent"], alert["model"], alert["test"]) == (True, "coronary", test["id"])
    assert "Urgent coronary version 1 is live, and failed its test" in desk.open("/admin/").text
    assert "It failed its test" in ward.open(f"/{V1}").text

    address = f"{V1}tests/{test['id']}/"
    assert "reason" in admin_api.refused("post", f"{address}take-down/", {"reason": " "})
    assert "Say why" in desk.post(f"/admin/{address}").text
    assert "By admin" in desk.post(f"/admin/{address}", {"reason": "Shuffled by the export"}).text
    admin_api.refused("post", f"{address}take-down/", {"reason": "Again"}, expect=409)
    assert (alerts(admin_api), api.call("get", V1)["tests"]) == ({}, [])
    assert "failed its test" not in ward.open(f"/{V1}").text
    assert [each["taken_down_by"] for each in admin_api.call("get", V1)["tests"]] == ["admin"] * 2
    assert "Reason given: Shuffled by the export" in desk.open(f"/admin/{V1}report/").text
    assert AuditEvent.objects.filter(action="test_taken_down").count() == 1


def test_withdrawal_erases_a_tests_scores_and_keeps_its_figures(admin_api, desk):
    test = run_test(admin_api, made_up.hospital(80))
    scores = ExternalTest.objects.get().scores_id
    admin_api.delete(f"/api/v1/datasets/{test['dataset']}/")
    assert Blob.read(scores) is None
    for export in (f"{V1}tests/{test['id']}/scores/", f"datasets/{test['dataset']}/cases/"):
        admin_api.refused("get", export, expect=409)
    assert admin_api.call("get", f"{V1}tests/{test['id']}/")["report"] == test["report"]
    assert desk.client.get(f"/admin/{V1}report/").status_code == 200


def test_withdrawal_takes_a_files_column_names_out_of_its_versions_tests(admin_api, desk):
    def with_marker(seed):
        return made_up.hospital(80, seed).assign(kestrel=np.arange(80) % 7 + 0.5)

    trained_on = admin_api.add_dataset(with_marker(0), accept_proposals=True)
    admin_api.train(trained_on, search="none", folds=2)
    assert "kestrel" in run_test(admin_api, with_marker(1), V2)["report"]["missing"]
    TrainingRun.objects.update(kept=["age", "kestrel"])  # as a run that keeps the current findings does
    admin_api.delete(f"/api/v1/datasets/{trained_on['id']}/")
    assert TrainingRun.objects.get().kept == ["age"]
    assert "kestrel" not in str(admin_api.call("get", V2))
    assert "kestrel" not in desk.open(f"/admin/{V2}report/").text.lower()


def test_exported_cases_are_the_uploaded_ones_and_the_export_is_audited(admin_api, desk):
    table = made_up.hospital(50)
    table.loc[3, "cholesterol"] = None
    dataset = admin_api.add_dataset(table)
    text = admin_api.call("get", f"datasets/{dataset['id']}/cases/")
    assert desk.client.get(f"/admin/datasets/{dataset['id']}/cases.csv").content.decode() == text
    exported = pd.read_csv(io.StringIO(text))
    assert exported.pop("case").tolist() == list(range(1, 51))
    for name in ("high_fasting_glucose", "exercise_angina"):
        table[name] = table[name] == "yes"
    pd.testing.assert_frame_equal(exported, table, check_like=True)
    assert AuditEvent.objects.filter(action="cases_exported", subject=f"dataset {dataset['id']}").count() == 2


def test_recalibrating_clears_no_failure_to_rank_patients(admin_api, admin, desk, ward):
    run_test(admin_api, unrelated(200))
    assess(admin, made_up.hospital(40), outcome=OPPOSITE.get)
    admin_api.call("post", f"{V1}recalibrate/", {"prevalence": 0.1, "population": "A clinic"}, expect=202)
    jobs.run_due()
    refusal = admin_api.refused("post", f"{V2}activate/", {})["reason"]
    assert "has the same cases as version 1, which failed its test" in refusal
    assert "unlikely" not in refusal
    admin_api.call("post", f"{V2}activate/", {"reason": "To see the alarms"})
    for code in ("failed_test", "failed_monitoring"):
        assert "version 2 is live, and has the same cases as version 1" in alerts(admin_api)[code]["message"]
    assert "which failed its test" in ward.open(f"/{V2}").text
    assert f"/admin/{V1}tests/" in desk.open("/admin/").response.content.decode()
    assert "It failed its test on" in admin_api.refused("post", f"{V1}activate/", {})["reason"]
