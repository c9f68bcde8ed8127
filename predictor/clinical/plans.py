"""Defines the plans that a clinician can record, and how each relates to the advice and to later tests."""

from collections.abc import Collection
from dataclasses import dataclass

# The kinds of test that can carry out a plan.
CALCIUM, SCAN, CT, INVASIVE = "calcium", "scan", "ct", "invasive"
OTHER = "other"


@dataclass(frozen=True)
class PlanKind:
    label: str
    for_the_patient: str  # in words that a child of twelve can read
    tests: tuple[str, ...] = ()  # any one of these carries it out


# Each key but `other` is also the code of a piece of advice.
PLANS = {
    "no_test": PlanKind(
        "No further coronary test",
        "You need no more tests of your heart's arteries for now. A doctor will look for other causes of "
        "how you feel.",
    ),
    "treat_and_review": PlanKind(
        "Treat and review", "A doctor will talk with you about treatment, and then check how you are doing."
    ),
    "calcium_or_ct": PlanKind(
        "Calcium score or CT coronary angiography",
        "A CT scan of your heart. You lie still on a bed while a machine takes X-ray pictures.",
        (CALCIUM, CT),
    ),
    "ct_angiography": PlanKind(
        "CT coronary angiography",
        "A CT scan of your heart. Dye goes into your arm, so that X-ray pictures can show the arteries.",
        (CT,),
    ),
    "stress_imaging": PlanKind(
        "Stress imaging",
        "A stress scan. It shows if your heart gets enough blood when it works hard.",
        (SCAN,),
    ),
    "ct_or_imaging": PlanKind(
        "CT coronary angiography or stress imaging",
        "A scan of your heart. It will show the arteries, or how well blood flows through them.",
        (CT, SCAN),
    ),
    "invasive_angiography": PlanKind(
        "Invasive angiography",
        "A test called an angiogram. A thin tube goes in at your wrist or the top of your leg. Dye then "
        "shows the arteries on an X-ray.",
        (INVASIVE,),
    ),
    "emergency": PlanKind(
        "Emergency assessment today", "You need to be checked in hospital today. Do not drive yourself there."
    ),
    "known_disease": PlanKind(
        "Manage as known coronary disease",
        "A doctor will go over your treatment for the heart disease that you already have.",
    ),
    "no_symptoms": PlanKind(
        "Review cardiovascular risk",
        "A doctor or nurse will talk with you about how to look after your heart.",
    ),
    "record_history": PlanKind("Complete the history", "We need to ask you some more questions first."),
    OTHER: PlanKind("Another plan", "We have made a plan for you. Ask us to go through it with you."),
}


def follows(code: str, offered: Collection[str]) -> bool:
    """Says whether a plan is among the advised codes, or picks one of the tests that they name."""
    tests = set(PLANS[code].tests)
    return code in offered or (bool(tests) and any(tests <= set(PLANS[each].tests) for each in offered))


def carried_out(code: str, new_tests: Collection[str]) -> bool:
    """Says whether one of the tests that were recorded after a plan is the test that it asked for."""
    return any(test in new_tests for test in PLANS[code].tests)
