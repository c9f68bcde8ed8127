import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from predictor.clinical import statlog
from predictor.clinical.diagnosis import CORONARY_NAME, INTENDED_USE
from predictor.clinical.finding import NO_YES, Finding
from predictor.learning.validation import design
from predictor.models import Dataset, DiagnosticModel, Version
from predictor.services.datasets import datasets
from predictor.services.lifecycle import activation, first_model
from predictor.web.facts import charts
from tests.integration.admin_pages.admin_browser import Browser
from tests.integration.pages.other_models import MARKUP, rhythm_model
from tests.integration.pages.reading import client_of

FACTS = "/models/coronary/versions/1/"


@pytest.fixture
def ward(clinician):
    return Browser(clinician)


def test_a_clinician_reads_the_live_versions_use_data_and_figures(ward):
    text, report = ward.open(FACTS).text, Version.objects.get().report
    low, high = report["intervals"]["auc"]
    (cleared, false_alarms), (missed, found) = report["confusion"]
    for expected in (
        INTENDED_USE,
        statlog.POPULATION,
        statlog.CHEST_PAIN_NOTE,
        "Disease 120 44%",
        f"{report['metrics']['auc']:.3f} {low:.3f} to {high:.3f}",
        f"No disease {cleared} {false_alarms} Disease {missed} {found}",
        "Female 87 patients",
        f"Logistic regression {report['baselines']['logistic']['metrics']['auc']:.3f}",
    ):
        assert expected in text
    assert "a sample of" not in text
    assert "leak" not in text


def test_a_version_that_was_never_live_is_hidden_from_clinicians_with_its_charts(desk, ward, bundled):
    desk.train(bundled)
    for address in ("/models/coronary/versions/2/", "/models/coronary/versions/2/roc.svg"):
        assert (desk.client.get(address).status_code, ward.client.get(address).status_code) == (200, 404)


def test_each_chart_is_drawn_once_and_may_style_itself_but_run_nothing(ward, monkeypatch):
    drawn, draw = [], charts.line_chart
    monkeypatch.setattr(charts, "line_chart", lambda *lines, **axes: drawn.append(1) or draw(*lines, **axes))
    images = ward.open(FACTS).images
    assert not drawn
    for image in images * 2:
        response = ward.client.get(image)
        assert ElementTree.fromstring(response.content).tag.endswith("svg")
        policy = set(response["Content-Security-Policy"].split("; "))
        assert policy == {"default-src 'none'", "style-src 'unsafe-inline'", "frame-ancestors 'none'"}
    assert (len(images), len(drawn)) == (4, 3)
    assert ward.client.get(f"{FACTS}other.svg").status_code == 404


def test_a_perfect_score_is_called_a_likely_leak_wherever_it_is_shown(desk, admin):
    cases = statlog.load()
    findings = (*cases.findings, Finding("stented", "Stented", "boolean", NO_YES))
    leaking = replace(cases, findings=findings, values=np.column_stack([cases.values, cases.outcomes]))
    dataset = Dataset(name="ward", coronary=True, outcome_name=CORONARY_NAME, created_by=admin)
    version = desk.train(datasets.confirm(user=admin, dataset=dataset, cases=leaking), model="coronary")
    assert version.report["metrics"]["accuracy"] == 1
    assert "too good to believe" in activation.concerns(version)[0]
    desk.post("/admin/models/coronary/versions/2/", {"reason": "To see it flagged"})
    for address in (
        "/admin/",
        "/admin/models/",
        "/admin/models/coronary/",
        "/admin/models/coronary/versions/2/",
        f"/admin/runs/{version.run.pk}/",
        "/models/coronary/versions/2/",
    ):
        assert "100%: likely a leak" in desk.open(address).text, address
    facts = desk.open("/models/coronary/versions/2/").text
    assert "These figures are likely a leak" in facts
    assert statlog.CHEST_PAIN_NOTE not in facts


@pytest.mark.parametrize(("low", "flagged"), [(0.85, False), (0.96, True)])
def test_a_coronary_auc_is_a_likely_leak_only_if_chance_cannot_explain_it(ward, low, flagged):
    report = Version.objects.get().report
    report["metrics"]["auc"], report["intervals"]["auc"] = 0.98, [low, 0.99]
    Version.objects.update(report=report)
    assert ("likely a leak" in ward.open(FACTS).text) == flagged


def test_a_sample_is_declared(desk, bundled, monkeypatch):
    monkeypatch.setattr(design, "MOST_VALUES", 13 * 100)
    desk.train(bundled)
    text = desk.open("/models/coronary/versions/2/").text
    assert re.search(r"used a sample of 10\d patients. The model itself holds 270", text)


def test_another_outcome_is_worded_as_itself(admin, ward):
    rhythm_model(admin)
    page = ward.open("/models/rhythm/versions/1/")
    assert "This estimates “Rhythm”" in page.text
    assert MARKUP in page.text
    assert MARKUP not in page.response.content.decode()
    assert not re.search("coronary|angiograph|disease|sensitivity", page.text, re.IGNORECASE)


@pytest.mark.parametrize("start", ["cases", "guideline"])
def test_the_page_leads_with_150_words_that_do_not_give_the_overall_auc(admin, start):
    if start == "guideline":
        first_model.shift_to_chest_pain_clinic(user=admin)
    version = DiagnosticModel.objects.get().live_version
    response = client_of(admin).get(f"/models/coronary/versions/{version.number}/")
    lead = " ".join(response.context["overview"].values())
    assert len(lead.split()) <= 150
    assert f"{version.report['guideline']['model']['metrics']['auc']:.2f}" in lead
    assert f"{version.report['metrics']['auc']:.2f}" not in lead
    assert "No cardiologist" in lead
    published = lead.partition("From publications")[2].partition("From 270")[0]
    assert ("Age, sex" in published) == (start == "guideline")
