"""Defines each diagnostic test once: when it is abnormal, and its likelihood ratios.

A test's findings are those in known.py that name it. The form's sections, the estimate, the rules for ruling
out and the next step all follow from these definitions, so a test cannot be recorded and then ignored.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from predictor.clinical.finding import Value
from predictor.clinical.known import KNOWN

Kind = Literal["scan", "calcium", "exercise", "other"]

KNUUTI = "Knuuti et al., Eur Heart J 2018"
OWN_RULE = "This product's own cautious figure"
LEAST_ST_SHIFT = 1  # mm of depression or elevation that make an exercise test positive


@dataclass(frozen=True)
class Sign:
    """A sign is one way in which a test is abnormal: the code of one of its findings lies within a range."""

    code: str
    words: str
    finding: str
    low: float = 1
    high: float = math.inf
    ischaemia: bool = False  # whether it shows ischaemia on a scan
    # Where the stored cases weigh the finding, the sign multiplies the odds by at least this much.
    floor: float = 1.5
    floor_reached_at: float | None = None  # the floor then rises evenly, from 1 at `low` up to this code


class Ratios(NamedTuple):
    """Holds a test's published likelihood ratios, which a version uses if its stored cases lack the test."""

    abnormal: float
    normal: float
    source: str


@dataclass(frozen=True)
class Investigation:
    name: str
    label: str
    # Tests of one kind answer the same question, so one makes another needless.
    kind: Kind = "other"
    signs: tuple[Sign, ...] = ()
    ratios: Ratios | None = None
    also_needs: tuple[str, ...] = ()  # beside its signs' findings, before it counts as normal
    examples: tuple[Value, Value] | None = None  # a normal and an abnormal result, to show what it could do
    never_lowers: bool = False  # whether even a normal result leaves the estimate as high as it was
    advised: bool = True  # False for a test that is counted if it was done, but is never suggested

    @cached_property
    def findings(self) -> tuple[str, ...]:
        """Returns the findings that hold the test's result, and that a model may learn from."""
        return tuple(name for name, each in KNOWN.items() if each.test == self.name and each.learnable)

    @cached_property
    def needs(self) -> frozenset[str]:
        """Returns the findings that must all be recorded before the test counts as normal."""
        return frozenset((*(sign.finding for sign in self.signs), *self.also_needs))


_INVESTIGATIONS = (
    Investigation("resting_ecg", "Resting ECG", never_lowers=True),
    Investigation("blood_tests", "Blood tests"),
    # Its worth depends on the score, so the guideline and the chain have a step of its own for it.
    Investigation(
        "calcium_scan",
        "CT calcium score",
        kind="calcium",
        signs=(Sign("calcium_score", "a calcium score of 100 or more", "calcium_score", low=100, floor=1),),
        examples=(0, 400),
    ),
    Investigation(
        "stress_imaging",
        "Stress imaging",
        kind="scan",
        signs=(Sign("stress_imaging", "abnormal stress imaging", "stress_imaging", ischaemia=True),),
        ratios=Ratios(4.7, 0.18, KNUUTI),  # stress echo's, which are about the weakest of the three kinds
        examples=("normal", "abnormal"),
    ),
    Investigation(
        "thallium_scan",
        "Perfusion scan (SPECT or thallium)",
        kind="scan",
        signs=(
            Sign("fixed_defect", "a fixed perfusion defect", "thallium", low=1, high=1),
            Sign("reversible_defect", "a reversible perfusion defect", "thallium", low=2, ischaemia=True),
        ),
        ratios=Ratios(2.9, 0.19, KNUUTI),
        examples=("normal", "reversible_defect"),
    ),
    Investigation(
        "exercise_test",
        "Exercise test",
        kind="exercise",
        signs=(
            Sign("st_elevation", "ST elevation", "st_depression", low=-math.inf, high=-LEAST_ST_SHIFT),
            Sign(
                "st_depression",
                f"ST depression of {LEAST_ST_SHIFT} mm or more",
                "st_depression",
                low=LEAST_ST_SHIFT,
                floor_reached_at=2,
            ),
            Sign("exercise_angina", "angina on exercise", "exercise_angina"),
        ),
        ratios=Ratios(1.5, 0.68, KNUUTI),
        also_needs=("max_heart_rate",),
        advised=False,
    ),
    Investigation(
        "fluoroscopy",
        "Fluoroscopy",
        kind="calcium",
        signs=(Sign("vessels", "a calcified vessel", "vessels"),),
        ratios=Ratios(1.5, 1, OWN_RULE),
        advised=False,
    ),
)

# In the order of the form.
INVESTIGATIONS = {test.name: test for test in _INVESTIGATIONS}
SIGNS = {sign.code: sign for test in _INVESTIGATIONS for sign in test.signs}
