import re
from collections import Counter

import pytest

from predictor.clinical import next_step, statlog
from predictor.clinical.diagnosis import INTENDED_USE, in_100
from predictor.clinical.known import KNOWN
from predictor.clinical.next_step import NEXT_STEPS
from predictor.learning import compiled_rules
from predictor.models import AuditEvent, Blob, Dataset
from predictor.services.accounts import accounts
from predictor.services.assessment import stored_answers
from predictor.services.datasets import datasets
from predictor.services.lifecycle import first_model, withdrawal
from predictor.services.versions import serving
from predictor.web.clinic.neighbours_presenter import NeighboursPresenter
from predictor.web.clinic.result_presenter import ResultPresenter
from tests.integration.pages.other_models import MARKUP, RHYTHM_PATIENT, make_live, rhythm_model
from tests.integration.pages.reading import ANGINA, Page, assess, client_of
from tests.site import PASSWORD

MAN = {"findings.age": "62", "findings.sex": "male"}
WELL = ANGINA | {
    "findings.chest_pain": "non_anginal",
    "findings.max_heart_rate": "175",
    "findings.exercise_angina": "no",
    "findings.st_depression": "0",
    "findings.vessels": "0",
    "findings.thallium": "normal",
}
ILL = ANGINA | {"findings.vessels": "3", "findings.thallium": "reversible_defect"}


def test_the_words_and_the_icon_array_give_the_stored_probability(signed_in):
    prediction, page = assess(signed_in)
    count, (low, high) = in_100(prediction.probability), map(in_100, prediction.answer["interval"])
    people = Counter(
        attributes.get("class") for _, attributes in page.tags if attributes.get("href") == "#person"
    )
    assert people == {"affected": count, None: 100 - count}
    assert "Obstructive coronary artery disease is likely" in page.text
    whose = f"About {count} in 100 patients like this one have obstructive disease, in this group: "
    whose += f"{statlog.POPULATION}."
    assert page.text.count(f"{whose} 95% interval: {low} to {high} in 100.") == 1


@pytest.mark.parametrize("typed", [WELL, ILL])
def test_no_result_claims_certainty_or_health(signed_in, typed):
    _, page = assess(signed_in, typed)
    assert not re.search(r"healthy|true figure|AUC|(?<![.\d])(0|100)( ?%| in 100)", page.text, re.IGNORECASE)


def test_the_limits_are_said_once(signed_in):
    _, page = assess(signed_in, ANGINA | {"findings.resting_bp": "150"})
    shown = page.text
    assert shown.count(INTENDED_USE) == shown.count("Age and sex, not being recorded, played no part.") == 1
    assert "no part of the estimate. Resting systolic pressure: 150 mmHg." in shown


def test_the_steps_add_up_to_the_one_figure(signed_in, admin):
    first_model.shift_to_chest_pain_clinic(user=admin)
    tests = {"findings.calcium_score": "500", "findings.stress_imaging": "normal"}
    prediction, page = assess(signed_in, ANGINA | MAN | tests)
    bars = ResultPresenter(prediction).step_bars
    assert [step["source"] for step in prediction.answer["steps"]] == [
        "guideline",
        "guideline",
        "cases",
        "published",
    ]
    assert sum(bar.points for bar in bars) == in_100(prediction.probability)
    assert all(f"{bar.step.label} {bar.step.source}" in page.text for bar in bars)
    assert "Guideline likelihood" not in page.text


@pytest.mark.parametrize(
    ("typed", "code"),
    [
        ({"findings.presentation": "unstable"}, "emergency"),
        ({"findings.st_depression": "-3"}, "emergency"),
        ({"findings.presentation": "known_disease"}, "known_disease"),
        ({"findings.presentation": "no_symptoms"}, "no_symptoms"),
    ],
)
def test_where_the_estimate_does_not_apply_its_instruction_stands_in_place_of_any_number(
    signed_in, typed, code
):
    _, page = assess(signed_in, WELL | MAN | typed)
    assert NEXT_STEPS[code].headline in page.text
    assert NEXT_STEPS[code].instruction in page.text
    assert not re.search("in 100|unlikely|estimate is low|nearest past", page.text, re.IGNORECASE)


def test_the_advised_test_shows_where_each_result_would_really_take_the_estimate(signed_in, admin):
    first_model.shift_to_chest_pain_clinic(user=admin)
    typed = MAN | {"findings.chest_pain": "typical_angina"}
    prediction, page = assess(signed_in, typed)
    normal, abnormal = (
        in_100(assess(signed_in, typed | {"findings.stress_imaging": result})[0].probability)
        for result in ("normal", "abnormal")
    )
    assert f"“normal” would give {normal} in 100; “abnormal” would give {abnormal}." in page.text
    assert f"/assessments/{prediction.pk}/amend/#finding-stress_imaging" in [
        each.get("href") for _, each in page.tags
    ]


def test_a_stored_result_is_never_decided_again(signed_in, monkeypatch):
    prediction, before = assess(signed_in, ANGINA | MAN)
    monkeypatch.setattr(compiled_rules, "decide_each", compiled_rules.decide_each.py_func)
    monkeypatch.setattr(next_step, "INVASIVE_ABOVE", 1)
    assert assess(signed_in, ANGINA | MAN)[0].advice_code != prediction.advice_code == "invasive_angiography"
    assert Page(signed_in.get(f"/assessments/{prediction.pk}/")).text == before.text


def test_each_caution_is_said_once(signed_in):
    prediction, _ = assess(signed_in, WELL | {"findings.thallium": "", "findings.max_heart_rate": "150"})
    assert [each["code"] for each in prediction.answer["warnings"]] == ["not_ruled_out", "submaximal_test"]
    assert len(ResultPresenter(prediction).cautions) == 1


def test_of_two_outcomes_the_page_gives_the_chance_of_the_event(signed_in, admin):
    risk = Dataset(name="risk", coronary=False, outcome_name="Ten-year risk", created_by=admin)
    make_live("risk", datasets.confirm(user=admin, dataset=risk, cases=statlog.load()))
    prediction, page = assess(signed_in, WELL | {"findings.vessels": "3"}, "/?model=risk")
    assert (prediction.diagnosis, prediction.probability > 0.55) == ("absent", True)
    assert (
        f"About {in_100(1 - prediction.probability)} in 100 patients like this one have the outcome “present”"
        in page.text
    )
    points = {each.label: each.points for each in ResultPresenter(prediction).contributions}
    assert points["Calcified vessels"] > 0


def test_each_case_shows_its_age_sex_share_and_differences(signed_in):
    prediction, _ = assess(signed_in)
    shown = NeighboursPresenter(ResultPresenter(prediction), in_full=False)
    in_the_forms_order = [name for name in KNOWN if name in prediction.findings and KNOWN[name].learnable]
    assert [finding.name for finding in shown.findings] == ["age", "sex", *in_the_forms_order]
    for row, stored in zip(shown.rows, stored_answers.read(prediction)["neighbours"], strict=False):
        assert float(row.share.removesuffix("%")) == pytest.approx(100 * stored["weight"], abs=0.05)
        for cell, finding in zip(row.cells, shown.findings, strict=True):
            value = stored["findings"][finding.name]
            assert cell.words == finding.words(value, unit=False)
            assert cell.differs == (
                bool(finding.options) and prediction.findings.get(finding.name, value) != value
            )


def test_five_cases_and_the_nearest_of_the_other_outcome_come_first_and_fifty_on_request(signed_in):
    prediction, page = assess(signed_in, ILL)
    nearest, other = prediction.answer["neighbours"]["cases"], prediction.answer["nearest_other"]["case"]
    everyone = Page(signed_in.get(f"/assessments/{prediction.pk}/cases/"))
    assert list(map(int, re.findall(r"Case (\d+)", page.text))) == list(dict.fromkeys([*nearest[:5], other]))
    assert list(map(int, re.findall(r"Case (\d+)", everyone.text))) == nearest


def test_an_old_result_is_unchanged_by_a_new_version(signed_in):
    prediction, before = assess(signed_in)
    make_live("coronary", Dataset.objects.get())
    assert Page(signed_in.get(f"/assessments/{prediction.pk}/")).text == before.text


def test_withdrawn_cases_go_and_the_answer_stays(signed_in, admin):
    prediction, _ = assess(signed_in)
    bundled = Dataset.objects.get()
    copy = Dataset(name="copy", coronary=True, outcome_name=bundled.outcome_name, created_by=admin)
    make_live("coronary", datasets.confirm(user=admin, dataset=copy, cases=statlog.load()))
    withdrawal.withdraw(user=admin, dataset=bundled)
    text = Page(signed_in.get(f"/assessments/{prediction.pk}/")).text
    assert f"About {in_100(prediction.probability)} in 100" in text
    assert text.count("Case withdrawn") >= 5
    assert Page(signed_in.get(f"/assessments/{prediction.pk}/cases/")).text.count("Case withdrawn") == 50


def test_a_damaged_model_gives_a_clear_page_and_no_answer(signed_in):
    Blob.objects.filter(pk=serving.live("coronary").version.stored_id).update(content=b"damaged")
    serving.forget()
    response = signed_in.get("/")
    assert response.status_code == 503
    assert "coronary version 1 cannot be opened" in Page(response).text


@pytest.mark.parametrize("rest", ["", "cases/", "amend/"])
def test_another_clinician_finds_nothing_and_an_admins_look_is_audited(signed_in, admin, rest):
    prediction, _ = assess(signed_in)
    address = f"/assessments/{prediction.pk}/{rest}"
    other = client_of(accounts.add_user(user=None, username="other", role="clinician", password=PASSWORD))
    assert other.get(address).status_code == 404
    assert other.post(address, ANGINA | {"outcome": "present"}).status_code in (404, 405)
    assert client_of(admin).get(address).status_code == 200
    assert AuditEvent.objects.filter(actor="admin", action="viewed", subject=prediction.pk).count() == 1


def test_another_outcome_gets_its_own_words(signed_in, clinician):
    rhythm_model(clinician)
    prediction, page = assess(signed_in, RHYTHM_PATIENT, "/?model=rhythm")
    assert f"Rhythm: most likely {prediction.diagnosis}" in page.text
    assert not re.search("coronary|angiogra|disease", page.text, re.IGNORECASE)


def test_a_column_that_may_identify_a_case_is_shown_nowhere(signed_in, clinician, monkeypatch):
    monkeypatch.setattr(datasets, "hidden_columns", lambda chosen: {"rate"})
    rhythm_model(clinician)
    prediction, _ = assess(signed_in, {"findings.axis": "left"}, "/?model=rhythm")
    for address in (
        "/?model=rhythm",
        f"/assessments/{prediction.pk}/",
        f"/assessments/{prediction.pk}/cases/",
    ):
        text = Page(signed_in.get(address)).text
        assert "Palpitations" in text
        assert "Ventricular rate" not in text


def test_markup_from_a_file_or_a_reference_stays_text(signed_in, clinician):
    rhythm_model(clinician)
    typed = RHYTHM_PATIENT | {"findings.axis": MARKUP, "reference": MARKUP}
    prediction, _ = assess(signed_in, typed, "/?model=rhythm")
    result = f"/assessments/{prediction.pk}/"
    for address in (result, f"{result}cases/", f"{result}amend/", "/assessments/", "/batches/?model=rhythm"):
        response = signed_in.get(address)
        assert MARKUP in Page(response).text
        assert MARKUP not in response.content.decode()


@pytest.mark.parametrize(
    ("classifier", "method"),
    [("ensemble", "All 270 past cases vote"), ("paper_knn", "gives them equal weight")],
)
def test_each_classifiers_vote_is_described_as_it_was_counted(signed_in, classifier, method):
    make_live("coronary", Dataset.objects.get(), search="pso", fitness="cfs", classifier=classifier, k=3)
    assert method in assess(signed_in)[1].text
