"""POST fhir/findings/: the one mapping from a record to findings."""

import json
import random

import pytest

from predictor.ehr.fhir import resources
from predictor.ehr.fhir.codes import CPT, ICD_9_CM, ICD_10, ICD_10_CM, LOINC, SNOMED
from predictor.models import AuditEvent, Prediction
from tests.real_data import real_file

ADDRESS = "fhir/findings/?as_of=2026-06-15"
RECENT = {"recordedDate": "2026-06"}
PATIENT = {"resourceType": "Patient", "id": "p1", "gender": "female", "birthDate": "1966-06-16"}


def concept(code, system=SNOMED):
    return {"coding": [{"system": system, "code": code}]}


def about(resource_type, **elements):
    return {"resourceType": resource_type, "id": "r", "subject": {"reference": "Patient/p1"}, **elements}


def observation(code, value, unit, day="2026-05-01", **more):
    elements = {"status": "final", "effectiveDateTime": day, "valueQuantity": {"value": value, "code": unit}}
    return about("Observation", code=concept(code, LOINC if "-" in code else SNOMED), **elements | more)


def smoking(answer, day):
    return observation("72166-2", None, "", day, valueCodeableConcept=concept(answer))


def condition(code, system=SNOMED, **statuses):
    stated = {name: concept(status, "") for name, status in statuses.items()}
    return about("Condition", code=concept(code, system), onsetDateTime="1999", **stated)


def bundle(*resources):
    return {"resourceType": "Bundle", "entry": [{"resource": each} for each in resources]}


@pytest.fixture
def read(api):
    return lambda *resources: api.call("post", ADDRESS, bundle(*resources))


@pytest.mark.parametrize("name", ["bundle-1.json", "bundle-2.json", "bundle-3.json"])
def test_the_sample_records_give_their_known_values(api, name):
    expected = json.loads(real_file("../ehr/samples/expected.json").read_text())[name]
    measured = {
        "resting_bp": expected["latest_systolic"],
        "cholesterol": expected["latest_total_cholesterol"],
    }
    day = max(each["date"] for each in measured.values())[:10]
    content = real_file(f"../ehr/samples/{name}").read_bytes()
    found = api.call("post", f"fhir/findings/?as_of={day}", content, content_type="application/fhir+json")
    diagnoses = {each["finding"] for each in expected["active_conditions"]}
    assert found["findings"] == {
        "age": int(day[:4]) - int(expected["birth_date"][:4]) - (day[5:] < expected["birth_date"][5:]),
        "sex": expected["sex"],
        "smoking": expected["latest_smoking_status"]["display"] != "Never smoker",
        **{finding: pytest.approx(each["value"], abs=1e-4) for finding, each in measured.items()},
        **dict.fromkeys(diagnoses - {"coronary_disease"}, True),
        **({"presentation": "known_disease"} if "coronary_disease" in diagnoses else {}),
    }
    for finding, each in measured.items():
        source = {"resource": f"Observation/{each['observation_id']}", "date": each["date"][:10]}
        assert found["sources"][finding].items() >= source.items()
    assert bool(found["known_coronary_disease"]) == ("coronary_disease" in diagnoses)


def test_the_sample_of_conditions_with_no_code_gives_their_text(api):
    found = api.call(
        "post", ADDRESS, json.loads(real_file("../ehr/samples/bundle-text-only-conditions.json").read_text())
    )
    assert found["unrecognised"] == ["Coronary artery disease, stent in 2019", "Type 2 diabetes mellitus"]


def test_what_the_record_does_not_say_is_not_known_and_nothing_is_stored(api, read):
    events = AuditEvent.objects.count()
    found = read(PATIENT, condition("15777000"), observation("2339-0", 200, "mg/dL"), condition("429559004"))
    assert found["findings"] == {"age": 59, "sex": "female"}
    assert (Prediction.objects.count(), AuditEvent.objects.count()) == (0, events)
    assert api.assess(found["findings"])["findings"] == found["findings"]


@pytest.mark.parametrize(
    ("resource", "findings"),
    [
        (observation("14647-2", 6, "mmol/L"), {"cholesterol": 232.02}),
        (observation("14771-0", 6.7, "mmol/L"), {"high_fasting_glucose": True}),
        (observation("1558-6", 120, "mg/dL"), {"high_fasting_glucose": False}),
        (observation("428630002", 151, "{beats}/min"), {"max_heart_rate": 151}),
        (observation("428420003", 151, "/min"), {}),
        (observation("450360000", 0, "{score}"), {"calcium_score": 0}),
        (condition("E11.9", ICD_10), {"diabetes": True}),
        (condition("E7800", ICD_10_CM), {"dyslipidaemia": True}),
        (condition("R73.03", ICD_10_CM), {}),
        (condition("R06.01", ICD_10_CM), {}),
        (condition("R06.02", ICD_10_CM) | {"recordedDate": "2026"}, {"dyspnoea": True}),
        (condition("60845006") | {"recordedDate": "2026"}, {"dyspnoea": True}),
        (condition("I10.90", "http://fhir.de/CodeSystem/bfarm/icd-10-gm"), {"hypertension": True}),
        (condition("E11.9", "urn:oid:2.16.840.1.113883.6.90"), {"diabetes": True}),
        (condition("1201005", "urn:oid:2.16.840.1.113883.6.96"), {"hypertension": True}),
        (condition("250.00", ICD_9_CM), {"diabetes": True}),
        (condition("13644009"), {"dyslipidaemia": True}),
        (observation("72313002", 150, "mm[Hg]"), {"resting_bp": 150}),
        (condition("Z82.49", ICD_10_CM), {}),
        (condition("266897007"), {}),  # an infarct in the family, at any age
        (condition("134439009"), {"family_history": True}),
        (condition("38341003", ICD_10), {}),
        (condition("38341003", clinicalStatus="resolved"), {}),
        (condition("38341003", verificationStatus="refuted"), {}),
        (condition("38341003", verificationStatus="entered-in-error"), {}),
        (condition("38341003", verificationStatus="differential"), {}),
        (condition("38341003") | {"abatementString": "In 2001"}, {}),
        (condition("38341003") | {"modifierExtension": [{"url": "urn:example:negated"}]}, {}),
        (smoking("8517006", "1990"), {"smoking": True}),
        (smoking("266919005", "1990"), {"smoking": False}),
        (smoking("266927001", "2026"), {}),
    ],
)
def test_each_code_gives_its_finding_and_a_look_alike_none(read, resource, findings):
    assert read(resource)["findings"] == findings


def test_the_latest_valid_value_is_taken_in_any_order(read):
    newer = {"day": "2026-06-01T10:00:00+02:00"}
    resources = [
        observation("2093-3", 201, "mg/dL"),
        observation("2093-3", 180, "mg/dL", "2025-01"),
        observation("2093-3", 300, "mg/dL", **newer, status="entered-in-error"),
        observation("2093-3", 5.2, "mg/dL", **newer),
        observation("2093-3", 310, "", **newer),
        observation("2093-3", 320, "cm", **newer),
        observation("2093-3", "330", "mg/dL", **newer),
        observation("2093-3", 340, "mg/dL", "2026-07-01"),
        smoking("77176002", "2001"),
        smoking("266919005", "2026"),
    ]
    for seed in range(10):
        found = read(*random.Random(seed).sample(resources, len(resources)))
        assert (found["findings"], found["unreadable"]) == ({"cholesterol": 201, "smoking": True}, 1)
        assert found["sources"]["cholesterol"]["date"] == "2026-05-01"


def test_a_measurement_expires_and_says_so(read):
    found = read(observation("8480-6", 150, "mm[Hg]", "2025-06-01"))
    assert found["findings"] == {}
    assert "last 365 days" in found["not_used"]["resting_bp"]


def test_a_past_infarct_or_bypass_is_known_disease_unless_refuted(read):
    bypass = about("Procedure", status="completed", code=concept("232717009"))
    assert len(read(condition("22298006", clinicalStatus="resolved"), bypass)["known_coronary_disease"]) == 2
    assert not read(condition("I21.0", ICD_10, verificationStatus="refuted"))["known_coronary_disease"]


@pytest.mark.parametrize(
    ("entries", "presentation", "advice"),
    [
        ([condition("22298006")], "known_disease", "known_disease"),
        (
            [condition("22298006"), condition("4557003") | RECENT],
            "unstable",
            "emergency",
        ),
        (
            [condition("4557003"), condition("233819005") | RECENT],
            None,
            "record_history",
        ),
    ],
)
def test_the_presentation_is_read_unless_it_would_be_stable(api, read, entries, presentation, advice):
    findings = read(PATIENT, *entries)["findings"]
    assert (findings.get("presentation"), api.assess(findings)["advice"]["code"]) == (presentation, advice)


def test_a_problem_that_gave_no_finding_is_listed_even_if_its_code_is_known_or_it_is_over(read):
    found = read(
        condition("194828000"),  # angina, in 1999
        condition("44054006", verificationStatus="provisional"),
        condition("", clinicalStatus="resolved") | {"code": {"text": "Heart attack"}},
    )
    assert found["unrecognised"] == ["Heart attack", "194828000", "44054006 (not confirmed)"]


def test_only_a_symptom_of_the_last_months_is_recent(read):
    pain = condition("29857009")
    assert len(read(pain, pain | {"recordedDate": "2026-06-01"})["recent_symptoms"]) == 1


@pytest.mark.parametrize(
    "body",
    [
        bundle(PATIENT, PATIENT | {"id": "p2"}),
        bundle(PATIENT, condition("44054006") | {"subject": {"reference": "Patient/p11"}}),
        bundle(PATIENT, {"no": "type"}),
        {"resourceType": "Bundle", "entry": 7},
        PATIENT,
        [],
    ],
)
def test_anything_but_one_patients_bundle_is_refused(api, body):
    assert api.refused("post", ADDRESS, body)


def test_an_older_answer_does_not_stand_in_for_a_newer_one_that_may_contradict_it(read):
    def bound(code, comparator, value):
        quantity = {"comparator": comparator, "value": value, "code": "mg/dL"}
        return observation(code, None, "", "2026-06-10", valueQuantity=quantity)

    found = read(
        *(smoking("266919005", "2018"), smoking("160603005", "2026")),
        *(observation("1558-6", 95, "mg/dL"), bound("1558-6", ">", 400)),
        *(observation("2093-3", 180, "mg/dL"), bound("2093-3", ">", 500)),
        condition("267036007"),  # dyspnoea, in 1999
    )
    assert found["findings"] == {"high_fasting_glucose": True}
    assert set(found["not_used"]) == {"smoking", "cholesterol", "dyspnoea"}
    recent = condition("267036007") | {"recordedDate": "2026-01-01"}
    assert read(recent, bound("1558-6", ">", 100))["findings"] == {"dyspnoea": True}


@pytest.mark.parametrize(
    ("entry", "smoked"),
    [
        (condition("Z87.891", ICD_10_CM), True),
        (condition("F17.210", ICD_10_CM), True),
        (condition("65568007"), True),
        (condition("F17.220", ICD_10_CM), None),  # chewing tobacco
        (condition("65568007", verificationStatus="provisional"), None),
        (about("Condition", code={"text": "Ex-smoker"}), None),
        (smoking("281018007", "2001"), None),
        (condition("65568007", verificationStatus="refuted"), False),
    ],
)
def test_never_smoked_does_not_stand_against_a_contrary_entry(read, entry, smoked):
    assert read(smoking("266919005", "2018"), entry)["findings"].get("smoking") is smoked


def test_an_older_normal_glucose_does_not_stand_against_a_newer_one_that_cannot_be_read(read):
    found = read(observation("1558-6", 95, "mg/dL"), observation("1558-6", 11, "", "2026-06-10"))
    assert (found["findings"], list(found["not_used"])) == ({}, ["high_fasting_glucose"])


@pytest.mark.parametrize(
    ("system", "code", "known"),
    [
        *((CPT, code, True) for code in ("92928", "33533")),
        *((ICD_9_CM, code, True) for code in ("410.71", "412", "414.01", "V45.82")),
        *((ICD_10_CM, code, True) for code in ("Z98.61", "I24.9")),
        *((SNOMED, code, True) for code in ("1755008", "443502000", "233817007", "394659003")),
        (CPT, "93458", False),  # a diagnostic angiogram
        (ICD_9_CM, "41.01", False),  # a bone marrow transplant
        (ICD_10_CM, "Z98.62", False),  # a peripheral angioplasty
    ],
)
def test_a_procedure_is_either_known_disease_or_unrecognised(read, system, code, known):
    found = read(about("Procedure", status="completed", code=concept(code, system)))
    assert (bool(found["known_coronary_disease"]), found["unrecognised"]) == (known, [] if known else [code])


def test_what_matched_no_code_is_listed_with_the_heart_first(read):
    def worded(text, **statuses):
        return condition("", **statuses) | {"code": {"text": text}}

    found = read(
        worded("Gout"),
        worded("Coronary artery disease, stent in 2019"),
        worded("A cold", clinicalStatus="resolved"),
        worded("A mistake", verificationStatus="entered-in-error"),
        condition("Z82.49", ICD_10_CM),
        condition("44054006"),
        condition("53741008", verificationStatus="provisional"),
    )
    first, *others = found["unrecognised"]
    assert (first[:8], others) == ("Coronary", ["Gout", "Z82.49", "53741008 (not confirmed)"])
    assert list(found["not_used"]) == ["family_history"]


def test_a_bundle_that_is_withheld_in_part_or_has_a_next_page_is_incomplete(api, read):
    def warning(code):
        return {"resourceType": "OperationOutcome", "issue": [{"severity": "warning", "code": code}]}

    assert [read(warning(code))["incomplete"] for code in ("suppressed", "processing")] == [True, False]
    assert api.call("post", ADDRESS, bundle() | {"link": [{"relation": "next", "url": "?2"}]})["incomplete"]


@pytest.mark.parametrize("entry", [1, {}])
def test_entries_are_counted_before_they_are_validated(api, entry):
    refusal = api.refused("post", ADDRESS, {"resourceType": "Bundle", "entry": [entry] * 50_001})
    assert "at most 50,000" in str(refusal)
    assert api.call("post", ADDRESS, {"resourceType": "Bundle", "entry": [{}] * 50_000})["findings"] == {}


def test_repeated_elements_are_counted_too(api, read, monkeypatch):
    assert read(about("Condition", code={"coding": [{}] * 501}))["unreadable"] == 1
    monkeypatch.setattr(resources, "MOST_ITEMS", 1000)
    assert "at most 1,000" in str(
        api.refused("post", ADDRESS, bundle(*[about("Condition", code={"coding": [{}] * 400})] * 3))
    )


@pytest.mark.parametrize(
    ("relationship", "age", "early"),
    [("FTH", 54, True), ("FTH", 55, False), ("MTH", 64, True), ("UNCLE", 40, False), ("BRO", None, False)],
)
def test_a_relatives_infarct_is_filled_in_only_if_it_was_early_and_close(api, read, relationship, age, early):
    relative = {
        "resourceType": "FamilyMemberHistory",
        "status": "completed",
        "patient": {"reference": "Patient/p1"},
        "relationship": concept(relationship, ""),
        "condition": [{"code": concept("22298006"), "onsetAge": {"value": age, "code": "a"}}],
    }
    found = read(relative)
    assert ("family_history" in found["findings"], "family_history" in found["not_used"]) == (
        early,
        not early,
    )
    assert found["known_coronary_disease"] == []
    assert api.refused("post", ADDRESS, bundle(PATIENT | {"id": "p2"}, relative))


@pytest.mark.parametrize(
    ("code", "system", "presentation"),
    [
        ("I25.110", ICD_10_CM, "unstable"),
        ("I25.700", ICD_10_CM, "unstable"),
        ("I25.119", ICD_10_CM, "known_disease"),
        ("I25", ICD_10, "known_disease"),
        ("414.01", ICD_9_CM, "known_disease"),
        ("I24.89", ICD_10_CM, None),  # demand ischaemia
        ("I25.85", ICD_10_CM, None),  # microvascular dysfunction
        ("414.10", ICD_9_CM, None),  # aneurysm of the heart
    ],
)
def test_an_ischaemic_code_gives_only_the_presentation_that_it_shows(read, code, system, presentation):
    found = read(condition(code, system) | RECENT)
    assert found["findings"].get("presentation") == presentation
    assert found["unrecognised"] == ([] if presentation else [code])


def test_a_procedure_about_tobacco_puts_never_smoked_in_doubt(read):
    advice = about("Procedure", status="completed", code={"text": "Smoking cessation education"})
    found = read(smoking("266919005", "1990"), advice)
    assert (found["findings"], list(found["not_used"])) == ({}, ["smoking"])


@pytest.mark.parametrize("text", ["NSTE-ACS", "PTCA to LAD", "AMI 2011"])
def test_a_past_coronary_event_is_listed_under_its_usual_abbreviation(read, text):
    assert read(condition("", clinicalStatus="resolved") | {"code": {"text": text}})["unrecognised"] == [text]
