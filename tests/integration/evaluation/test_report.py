"""The report's figures, recomputed from the exports as an analyst would."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from dcurves import dca
from sklearn import metrics

from predictor import jobs
from predictor.models import AuditEvent
from tests import made_up
from tests.integration.evaluation.patients import V1, V2, assess, run_test
from tests.integration.pages.other_models import MARKUP, rhythm_model
from tests.real_data import real_file


def test_hungarys_figures_follow_from_the_exports(admin_api, desk):
    test = run_test(admin_api, real_file("uci/processed.hungarian.data").read_bytes())
    scores, cases = (
        pd.read_csv(io.StringIO(admin_api.call("get", address)))
        for address in (f"{V1}tests/{test['id']}/scores/", f"datasets/{test['dataset']}/cases/")
    )
    table = scores.merge(cases, on=["case", "outcome"]).assign(ill=lambda t: (t.outcome == "present") * 1)
    report, text = test["report"], desk.open(f"/admin/{V1}report/").text.partition("Test on ")[2]
    assert len(table) == report["cases"] > 290
    assert AuditEvent.objects.filter(action__in=["scores_exported", "report_downloaded"]).count() == 2

    for name, measure in {"auc": metrics.roc_auc_score, "brier": metrics.brier_score_loss}.items():
        value = measure(table.ill, table.probability)
        assert report["metrics"][name] == pytest.approx(value)
        assert f"{value:.3f}" in text
    assert [each["threshold"] for each in test["thresholds"]] == [0.15, 0.5]
    for point in test["thresholds"]:
        called = table.probability > point["threshold"]
        (npv, ppv), (specificity, sensitivity), *_ = metrics.precision_recall_fscore_support(
            table.ill, called
        )
        expected = {"sensitivity": sensitivity, "specificity": specificity, "ppv": ppv, "npv": npv}
        assert {name: point[name] for name in expected} == pytest.approx(expected)

    bands = pd.cut(table.age, [0, 50, 65, 200], right=False, labels=["under_50", "50_to_64", "65_and_over"])
    groups = dict([*table.groupby("sex"), *table.groupby(bands, observed=True)])
    assert {each["name"] for each in test["subgroups"]} == set(groups)
    for found in test["subgroups"]:
        group = groups[found["name"]]
        assert found["rows"] == len(group)
        assert [found["observed"], found["predicted"]] == pytest.approx(
            [group.ill.mean(), group.probability.mean()]
        )
        cleared = group[group.diagnosis == "unlikely"]
        assert f"{cleared.ill.sum()} of {len(cleared)} " in text
        if len(group) > 30:
            assert f"{metrics.roc_auc_score(group.ill, group.probability):.3f}" in text

    unlikely = table[table.diagnosis == "unlikely"]
    assert f"Of the {len(unlikely)} called “unlikely”, {unlikely.ill.sum()} had disease" in text
    given = table.dropna(subset="guideline_likelihood")
    assert report["guideline"]["guideline"]["metrics"]["auc"] == pytest.approx(
        metrics.roc_auc_score(given.ill, given.guideline_likelihood)
    )
    assert report["missing"] == pytest.approx(table[list(report["missing"])].isna().mean().to_dict())

    curve = pd.DataFrame(report["decision_curve"])
    theirs = dca(table[["ill", "probability"]], "ill", ["probability"], thresholds=curve.threshold.tolist())
    for ours, name in {"model": "probability", "treat_all": "all"}.items():
        assert np.allclose(curve[ours], theirs[theirs.model == name].net_benefit, atol=1e-5)


def test_the_report_needs_no_other_file_and_names_approvals_but_no_patient(admin_api, admin, desk):
    test = run_test(admin_api, made_up.hospital(120))
    admin_api.call("post", f"{V1}recalibrate/", {"dataset": test["dataset"]}, expect=202)
    jobs.run_due()
    admin_api.call("post", f"{V2}activate/", {"reason": "Minute 12 of the committee"})
    made = assess(admin, made_up.hospital(40, 1), reference="WARD-7781")
    page = desk.open(f"/admin/{V2}report/")
    assert page.response["Content-Disposition"].startswith("attachment")
    assert not {"script", "link"} & {tag for tag, _ in page.tags}
    assert len(page.images) == 6
    assert all(image.startswith("data:") for image in page.images)
    for expected in (
        "by admin. Reason given: Minute 12 of the committee",
        "version 1, before recalibration",
        "Beside version 1",
        "no independent test",
        "has assessed 40 patients",
    ):
        assert expected in page.text
    assert not re.search(f"WARD-7781|{made[0].pk}", page.response.content.decode())


def test_figures_at_a_stated_prevalence_are_marked_as_calculated(admin_api, ward):
    admin_api.call("post", f"{V1}recalibrate/", {"prevalence": 0.1, "population": "A clinic"}, expect=202)
    jobs.run_due()
    admin_api.call("post", f"{V2}activate/", {"reason": "A test"})
    text = ward.open(f"/{V2}").text
    assert "How well it does on its own cases" in text
    calculated = text.partition("Calculated for a prevalence of 10%, not measured")[2]
    sensitivity, specificity, ppv, _ = (int(each) / 100 for each in re.findall(r"\. (\d+)% ", calculated)[:4])
    # 15% at a prevalence of 10% is about 56% among the bundled cases, so it is a little stricter than 50%.
    own = admin_api.call("get", V1)["metrics"]
    assert own["sensitivity"] - 0.1 < sensitivity <= own["sensitivity"] + 0.005
    assert ppv == pytest.approx(sensitivity / (sensitivity + 9 * (1 - specificity)), abs=0.02)


def test_the_report_of_another_outcome_keeps_its_text_as_text(admin, desk):
    rhythm_model(admin)
    page = desk.open("/admin/models/rhythm/versions/1/report/")
    assert MARKUP in page.text
    assert MARKUP not in page.response.content.decode()
    assert not re.search("coronary disease|angiograph|unlikely", page.text, re.IGNORECASE)
