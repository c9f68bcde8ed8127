"""The result page, the card, the RiskAssessment and the saved letter all give one answer."""

from base64 import b64decode

import pytest

from predictor.clinical.next_step import NEXT_STEPS
from predictor.services.work_ups import plans, results
from tests import node_tools
from tests.integration.ehr.launching import assess, assessment_on, filled_in, launch, save, submit
from tests.integration.ehr.test_cds_hooks import cards_for, view
from tests.integration.ehr.test_saving_to_the_record import over_rest
from tests.integration.pages.reading import Page
from tests.record_system import INFARCT, bundle, condition, outcome


def record_ct(made, grade):
    results.record(user=made.user, work_up=made.work_up, confirmed_by="ct", cad_rads=grade)


@pytest.mark.parametrize(
    ("presentation", "later", "advice", "indicator", "has_number"),
    [
        ("stable", None, "stress_imaging", "info", True),
        ("unstable", None, "emergency", "critical", False),
        ("no_symptoms", None, "no_symptoms", "info", False),
        ("stable", "infarct", "known_disease", "info", False),
        ("unstable", "infarct", "emergency", "critical", False),
        ("stable", "4a", "invasive_angiography", "warning", False),
        ("stable", "0", "no_test", "info", False),
        ("stable", "n", "stress_imaging", "info", True),
    ],
)
def test_they_agree(client, ehr, presentation, later, advice, indicator, has_number):
    ehr.creates = ["DocumentReference"]
    made = assessment_on(submit(client, launch(client, ehr), **{"findings.presentation": presentation}))
    if later == "infarct":
        ehr.resources.append(condition("p1", INFARCT))
    elif later:
        record_ct(made, later)
    conditions = [each for each in ehr.resources if each["resourceType"] == "Condition"]
    (card,) = cards_for(ehr, view(ehr, Condition=bundle(conditions)))
    page = Page(launch(client, ehr)).text
    save(client, made)
    letter = b64decode(ehr.written["1"]["content"][0]["attachment"]["data"]).decode()
    resource = over_rest(made).json()
    headline = card["summary"].removeprefix("Open work-up: ")

    for text in (page, f"{card['summary']} {card['detail']}", letter, str(resource["note"])):
        assert headline in text
        assert NEXT_STEPS[advice].instruction in text
    assert (card["indicator"], "prediction" in resource) == (indicator, has_number)
    assert resource["mitigation"] == NEXT_STEPS[advice].instruction
    if has_number:
        assert resource["prediction"][0]["qualitativeRisk"]["text"] == headline
    else:
        assert resource["note"][0]["text"] == f"{headline}."
    if advice in ("emergency", "no_symptoms", "known_disease"):
        assert "in 100" not in f"{page} {card} {letter} {resource}"
    assert node_tools.fhir_errors([resource]) == [{"medplum": [], "fhir": []}]


@pytest.mark.parametrize(("grade", "presentation"), [("4a", "known_disease"), ("0", None)])
def test_a_closed_work_ups_angiogram_counts_at_the_next_launch(client, ehr, grade, presentation):
    record_ct(made := assess(client, ehr), grade)
    plans.close(user=made.user, work_up=made.work_up, reason="referred")
    assert cards_for(ehr, view(ehr)) == []
    assert filled_in(launch(client, ehr)).get("presentation") == presentation


def test_a_card_reads_what_was_not_prefetched_or_says_that_it_could_not(client, ehr):
    assess(client, ehr)
    ehr.resources.append(condition("p1", INFARCT))
    first_page = bundle(ehr.resources[1:3], f"{ehr.base}/Condition?patient=p1&from=2")
    for prefetch in ({}, {"Condition": outcome(500, "exception").json}, {"Condition": first_page}):
        (card,) = cards_for(ehr, view(ehr, **prefetch))
        assert card["summary"] == f"Open work-up: {NEXT_STEPS['known_disease'].headline}"
        (card,) = cards_for(ehr, view(ehr, **prefetch) | {"fhirAuthorization": None})
        assert "record not fully read" in card["summary"]


def test_a_card_does_not_give_a_clear_angiogram_without_the_charts_infarct(client, ehr):
    record_ct(assess(client, ehr), "0")
    ehr.resources.append(condition("p1", INFARCT))
    (card,) = cards_for(ehr, view(ehr))
    assert all("known coronary disease" in card[part].lower() for part in ("summary", "detail"))
