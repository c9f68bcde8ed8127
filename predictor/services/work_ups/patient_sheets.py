"""Writes the sheet that a patient takes home, in words that a child of twelve can read.

It never says that the heart is healthy: the tests look only for narrowed arteries.
"""

from collections.abc import Iterator

from predictor.clinical.diagnosis import in_100
from predictor.clinical.numbering import CALCIUM_TESTS, EXERCISE_TESTS, SCANS
from predictor.clinical.patients import patient_with
from predictor.clinical.plans import PLANS
from predictor.models import Prediction, WorkUp
from predictor.models.work_up import Closed, Unsettled
from predictor.services.assessment.result_wording import recorded_values
from predictor.services.work_ups.conclusions import Conclusion
from predictor.services.work_ups.documents import Document, Section, day_words, emergency_number

TITLE = "Your results"
ARTERIES = "Arteries are the tubes that take blood to your heart muscle. A narrow one can cause chest pain."
DISEASE = "This is called coronary heart disease. It is common, and it can be treated."
OTHER_CAUSES = "This does not rule out other heart problems. Tell a doctor if you still feel unwell."
# By the kind of an angiogram's conclusion, the advice that stands in for an estimate, or the diagnosis.
FOUND = {
    "emergency": "Your symptoms or tests could mean that your heart is not getting enough blood.",
    "known_disease": "You are already known to have disease in the arteries of your heart.",
    "no_symptoms": "You have no symptoms, so this check cannot tell us about your heart's arteries.",
    "unlikely": "It is unlikely that a main artery of your heart is badly narrowed.",
    "not_excluded": "We cannot yet tell if a main artery of your heart is badly narrowed.",
    "likely": "It is likely that a main artery of your heart is narrowed. We do not know for sure yet.",
    "clear": "Your scan showed no narrowing or fatty build-up in the main arteries of your heart.",
    "plaque": "Your scan showed some fatty build-up in your heart's arteries. None is badly narrowed.",
    "not_obstructive": "Your test showed that no main artery of your heart is badly narrowed.",
    "obstructive": "Your test showed that at least one artery of your heart is narrowed.",
    "severe": "Your scan showed that at least one artery of your heart is badly narrowed or blocked.",
    "confirmed": "Your angiogram test showed that at least one artery of your heart is narrowed.",
    "not_diagnostic": "The pictures from your CT scan were not clear enough to give an answer.",
}
_NOT_NARROWED = ("unlikely", "clear", "plaque", "not_obstructive")
_NARROWED = ("obstructive", "severe", "confirmed")
_FURTHER_STEPS = {
    "refer": "You should see a heart doctor soon.",
    "revascularisation": "A heart doctor will talk with you about whether to open up or bypass the artery.",
    "prevention": "Ask your doctor how to lower your risk of a heart attack.",
}
_CLOSINGS = {
    Closed.DISCHARGED: "Your visits to this clinic have ended. Your own doctor will look after you now.",
    Closed.REFERRED: "We have asked another team to see you. Call us if you do not hear from them.",
    Closed.DID_NOT_ATTEND: "You missed your visit. Please call us or your own doctor to book a new one.",
    Closed.COMPLETED: "These tests are finished. Ask your own doctor about what comes next.",
}
_WARNING_SIGNS = (
    "Chest pain that starts while you rest, or lasts more than 10 minutes.",
    "Chest pain that spreads to your arm, jaw, neck or back.",
    "Chest pain with sweating, feeling sick or feeling faint.",
    "Sudden or severe trouble breathing.",
)
RECORD_NOT_READ = (
    "We could not read all of your medical record. Tell us if you have had a heart attack, a stent or a "
    "heart bypass."
)


def sheet(work_up: WorkUp) -> Document:
    latest, conclusion = work_up.latest, Conclusion.of(work_up)
    if work_up.is_void or work_up.unsettled == Unsettled.REFERENCES:
        notice = "Do not use this sheet. These results may be wrong, or may belong to someone else."
        return Document(TITLE, [], [notice], [_ambulance()], [])
    standing = work_up.results.in_force()
    # Earlier rules could reassure despite a positive test, and the patient cannot weigh a caution about that.
    outdated = latest.advice and conclusion.estimate_stands and not latest.advice_code
    has_chance = conclusion.estimate_stands and not outdated
    if not latest.advice:
        lead = f"We checked for: {latest.version.outcome.name}."
        found = Section("What we found", [f"The result is: {each.outcome}." for each in standing], lead)
    elif outdated:
        found = Section("What we found", [ARTERIES], "A doctor needs to look at your results again.")
    else:
        found = _found(conclusion)
    dated = max(filter(None, [latest.created_at, work_up.acute_since, *(it.recorded_at for it in standing)]))
    return Document(
        TITLE,
        heading=[*([f"For: {work_up.reference}"] if work_up.reference else []), f"Date: {day_words(dated)}"],
        notices=[
            *(["This is an example. It is not about a real person."] if work_up.is_example else []),
            *([RECORD_NOT_READ] if work_up.record_gaps else []),
        ],
        sections=[
            found,
            *([_chance(latest)] if has_chance and _needs_no_caution(latest) else []),
            Section("What happens next", list(_next(conclusion))),
            _ambulance(),
        ],
        small_print=["If anything here is not clear, please ask us. Take this sheet to your next visit."],
    )


def _ambulance() -> Section:
    call = f"Call {emergency_number()} for an ambulance at once if you have any of these."
    return Section("When to call an ambulance", _WARNING_SIGNS, f"{call} Do not drive yourself.", alert=True)


def _found(conclusion: Conclusion) -> Section:
    assessment = conclusion.assessment
    key = conclusion.kind or (assessment.diagnosis if assessment.estimate_applies else conclusion.code)
    if key == "emergency":
        lines = ["This is urgent. Tell a doctor or nurse now if you have pain."]
    else:
        lines = [ARTERIES, *_abnormal_tests(assessment)]
        if key in _NARROWED:
            lines.insert(0, DISEASE)
        elif key in _NOT_NARROWED:
            lines.append(OTHER_CAUSES)
    return Section("What we found", lines, FOUND[key], alert=key == "emergency")


def _abnormal_tests(assessment: Prediction) -> Iterator[str]:
    patient = patient_with(recorded_values(assessment))
    if patient.calcium_score > 0 or patient.abnormal & CALCIUM_TESTS:
        yield "An X-ray test found calcium in your heart's arteries. That is a sign of fatty build-up."
    if patient.abnormal & SCANS:
        yield "A scan showed that part of your heart may not get enough blood."
    if patient.abnormal & EXERCISE_TESTS:
        yield "Your exercise test showed signs that your heart may be short of blood when it works hard."


def _needs_no_caution(assessment: Prediction) -> bool:
    """Says whether the figure can be read without the cautions that only a clinician is given."""
    codes = {warning["code"] for warning in assessment.answer["warnings"]}
    return assessment.version.calibrated and not codes & {"no_close_case", "telling_finding_not_used"}


def _chance(assessment: Prediction) -> Section:
    count = in_100(assessment.chance)
    outcome = assessment.version.outcome
    what = outcome.noun_for_patients(assessment.chance_of)
    lines = [
        f"The other {100 - count} {'does' if count == 99 else 'do'} not. The dark dots show those who do.",
        "A computer worked this out from your results. It is a guide, not a sure answer.",
        *outcome.caveats_for_patients,
    ]
    have = "has" if count == 1 else "have"
    lead = f"Think of 100 people with results like yours. About {count} {have} {what}."
    return Section("Your chance", lines, lead, picture=count)


def _next(conclusion: Conclusion) -> Iterator[str]:
    work_up = conclusion.assessment.work_up
    plan, finished = work_up.plan_in_force, work_up.is_finished
    # Only an open work-up's own plan sets this aside. Closing must not tell such a patient to wait.
    if conclusion.code == "emergency" and (finished or not plan):
        yield PLANS["emergency"].for_the_patient
        return
    if plan:
        yield PLANS[plan.code].for_the_patient
        if plan.due and not finished:
            yield f"This should happen by {day_words(plan.due)}. Call us if you have not heard by then."
    elif not finished:
        if conclusion.code:
            yield "Your doctor will decide the next step with you. This is what usually comes next."
            yield PLANS[conclusion.code].for_the_patient
        else:
            yield "Your doctor will decide the next step with you."
    yield from (_FURTHER_STEPS[code] for code in conclusion.prompts if code in _FURTHER_STEPS)
    if finished:
        yield _CLOSINGS[Closed(work_up.closed)]
    elif conclusion.urgency == "soon" and not (plan and plan.due):
        yield "This should not wait long. Call us if you have not heard from us in a week."
    if conclusion.advice and conclusion.code != "emergency":
        yield "See a doctor the same day if you get pain more often, or with less effort."
