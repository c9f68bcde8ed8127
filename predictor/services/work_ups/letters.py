"""Writes the letter to the patient's general practitioner, which is also the note for their chart.

It holds only what is stored, and not the reader's name or today's date. So it changes only when the work-up
does, which is how a chart's copy is known to be out of date.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import accumulate

from predictor.clinical import plans
from predictor.clinical.investigations import INVESTIGATIONS
from predictor.clinical.next_step import PROMPTS
from predictor.clinical.plans import PLANS
from predictor.models import Prediction, Result, User
from predictor.models.work_up import Closed
from predictor.services.assessment.result_wording import ResultWording
from predictor.services.work_ups import results, work_ups
from predictor.services.work_ups.conclusions import Conclusion
from predictor.services.work_ups.documents import Document, Section, day_words, emergency_number
from predictor.tables.problems import listed

FINDINGS_ROOM = 1500  # characters; a model with hundreds of findings must not spill onto a second page
SEEK_HELP = (
    "The patient should call {} for an ambulance if chest pain comes at rest, lasts over 10 minutes, or "
    "comes with sweating, breathlessness or faintness.",
    "Please arrange same-day assessment if the symptoms come more often or with less effort, and refer "
    "again if they persist.",
)
_CLOSINGS = {
    Closed.DISCHARGED: "The patient was discharged on {}.",
    Closed.REFERRED: "The patient was referred on, and this work-up was closed on {}.",
    Closed.DID_NOT_ATTEND: "The patient did not attend, and this work-up was closed on {}.",
    Closed.COMPLETED: "This work-up was completed on {}.",
}


def letter(assessment: Prediction) -> Document:
    result, conclusion = ResultWording(assessment), Conclusion(assessment)
    standing = assessment.work_up.results.in_force()[::-1]
    written_at, author = _last_entry(assessment, standing)
    help_lines = SEEK_HELP if result.advice else ["Please refer again if the patient gets worse."]
    sections = [
        Section(
            "Conclusion",
            list(_grounds(result, conclusion, standing)),
            lead=f"{conclusion.headline}.",
            alert=conclusion.code == "emergency",
        ),
        Section("Plan", list(_plan(conclusion))),
        Section("Findings", _findings(result)),
        Section("How the estimate was reached", list(_method(result, conclusion, standing))),
        Section("When to seek help", [line.format(emergency_number()) for line in help_lines]),
    ]
    team, read_at = assessment.work_up.team, assessment.work_up.acute_since
    written = f"Written by {author.signature}{f', {team.name},' if team else ''} on {day_words(written_at)}"
    if read_at and read_at > written_at:
        written += f", and updated from the patient's record on {day_words(read_at)}"
    return Document(
        "Letter to the general practitioner",
        heading=[f"Patient: {assessment.reference or 'no reference was recorded'}", written],
        notices=[str(notice) for notice in work_ups.notices(assessment)],
        sections=[section for section in sections if section.lines or section.lead],
        small_print=[
            *([result.version.outcome.intended_use] if result.estimate_applies else []),
            f"Assessed by {assessment.user.signature} on {day_words(assessment.created_at)}, with HeartDSS, "
            f"{result.version}. Assessment {assessment.pk}",
        ],
    )


def _last_entry(assessment: Prediction, standing: list[Result]) -> tuple[datetime, User]:
    """Returns when the last thing in the letter was entered, and by whom."""
    work_up = assessment.work_up
    entries = [(each.recorded_at, each.user) for each in (*standing, work_up.plan) if each]
    if work_up.closed_at and work_up.closed_by:
        entries.append((work_up.closed_at, work_up.closed_by))
    return max([(assessment.created_at, assessment.user), *entries], key=lambda entry: entry[0])


def _grounds(result: ResultWording, conclusion: Conclusion, standing: list[Result]) -> Iterator[str]:
    if result.version.outcome.angiograms:
        yield from (f"{results.in_words(each)}. {results.day_in_words(each)}." for each in standing)
    if conclusion.estimate_stands:
        if conclusion.kind:
            yield f"The estimate stands. {result.headline}."
        yield f"About {result.count} in 100 {result.population_clause} {result.interval}"
    # A reason for not ruling out is among the cautions, and names every abnormal test.
    if result.abnormal_tests and not (conclusion.estimate_stands and result.reasons):
        yield f"The tests showed {listed(result.abnormal_tests, most=len(result.abnormal_tests))}."
    if conclusion.estimate_stands:
        yield from result.cautions


def _plan(conclusion: Conclusion) -> Iterator[str]:
    work_up = conclusion.assessment.work_up
    plan, finished = work_up.plan_in_force, work_up.is_finished
    lead = "Advice, to be acted on soon" if conclusion.urgency == "soon" else "Advice"
    advice = f"{lead}: {conclusion.instruction}"
    if plan:
        due = f", by {day_words(plan.due)}" if plan.due else _urgency_of(plan.code, conclusion)
        what = [] if plan.code == plans.OTHER and not due else [f"{PLANS[plan.code].label}{due}."]
        yield " ".join([*what, plan.note]).strip()
        if conclusion.code and not plans.follows(plan.code, conclusion.advised_codes):
            yield f"{plan.user.signature} chose this in place of the advice of HeartDSS. {advice}"
    elif conclusion.code or (conclusion.advice and not finished):
        yield advice
    # Once there is a plan, an alternative to the advice is no longer open.
    if further := [PROMPTS[code] for code in conclusion.prompts if not (plan and code == "or_imaging")]:
        yield " ".join(further)
    if not plan and not finished:
        yield f"The clinic has not yet recorded {'a new' if work_up.plan else 'its'} plan."
    if work_up.closed_at:
        closing = _CLOSINGS[Closed(work_up.closed)].format(day_words(work_up.closed_at))
        yield closing if finished else f"{closing} This result came afterwards, and needs action."


def _urgency_of(code: str, conclusion: Conclusion) -> str:
    return ", soon" if conclusion.urgency == "soon" and plans.follows(code, conclusion.advised_codes) else ""


def _findings(result: ResultWording) -> list[str]:
    """Returns a line for the history, and one for each test that was done."""
    said = [(each, f"{each.label}: {each.words(value)}") for each, value in result.recorded.items()]
    lengths = accumulate(len(words) + 2 for _, words in said)
    fitting = [each for each, length in zip(said, lengths, strict=True) if length <= FINDINGS_ROOM]
    by_test = defaultdict(list)
    for finding, words in fitting:
        by_test[INVESTIGATIONS.get(finding.test)].append(words)
    lines = [
        f"{f'{test.label}. ' if test and test.label not in words[0] else ''}{'; '.join(words)}."
        for test, words in by_test.items()
    ]
    rest = len(said) - len(fitting)
    return [*lines, f"Further findings, which HeartDSS holds: {rest:,}."] if rest else lines


def _method(result: ResultWording, conclusion: Conclusion, standing: list[Result]) -> Iterator[str]:
    if not result.estimate_applies or conclusion.code == "emergency":
        return
    if result.steps:
        first, *later = result.steps
        yield f"{first.label} ({first.source}): {first.count} in 100. {first.note}".strip()
        yield from (f"Adding {step.label} ({step.source}): {step.count} in 100." for step in later)
        yield from result.notes
    else:
        chance = f"{result.count} in 100{result.prediction.after_chance}"
        compared = f"A comparison with {result.version.rows:,} past cases gave {chance}."
        yield " ".join([compared, *result.notes])
    if any(each.outcome for each in standing):
        yield "The confirmed result replaces this estimate."
