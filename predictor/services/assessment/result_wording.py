"""Puts a stored assessment into sentences, which the page, the letter, cards and FHIR all share.

Nothing is decided here: each sentence comes from a code or a figure that was stored with the assessment.
"""

from dataclasses import dataclass
from functools import cached_property

from predictor.clinical import chain_steps, guideline, next_step, ruling_out
from predictor.clinical.diagnosis import in_100
from predictor.clinical.finding import Finding, InvalidValue, Value
from predictor.clinical.investigations import INVESTIGATIONS, SIGNS
from predictor.clinical.known import KNOWN
from predictor.models import Prediction
from predictor.services.assessment import stored_answers, warnings
from predictor.services.assessment.answer_types import Step
from predictor.services.versions import serving
from predictor.tables.problems import listed

EARLIER_RULES = "This result is from earlier rules, which did not count every test. Assess the patient again."
OBSOLETE_METHOD = (
    "This result is from an earlier method, whose estimate could fall as a finding worsened, and which could "
    "rule out despite a positive test. Assess the patient again before you rely on it."
)
# The warnings that bear on what to do. The rest only qualify the figure.
_GRAVE = ("st_elevation", "not_ruled_out", "no_close_case", "telling_finding_not_used")
_QUALIFYING = {"submaximal_test", *warnings.ABOUT_A_FINDING}
_STEP_LABELS = {"history": "History", "risk_factors": "Risk factors", "recalibration": "Local adjustment"}


@dataclass(frozen=True)
class StepInWords:
    label: str
    source: str
    count: int  # the estimate after this step, in 100
    note: str


class ResultWording:
    def __init__(self, prediction: Prediction) -> None:
        self.prediction, self.version = prediction, prediction.version
        self.answer = stored_answers.read(prediction)
        self.advice, self.decision = prediction.advice, self.answer["decision"]
        self.reasons = self.decision["reasons"] if self.decision else []
        self.headline, self.estimate_applies = prediction.headline, prediction.estimate_applies
        self.count = in_100(prediction.chance)
        self.recorded = recorded_values(prediction)

    @cached_property
    def hidden(self) -> set[str]:
        """Returns the findings that may identify a stored case, of which a clinician is shown nothing."""
        return set() if self.version.withdrawn else serving.load(self.version).hidden

    @property
    def population_clause(self) -> str:
        """Completes the sentence that starts "About 70 in 100", naming the population that it is for."""
        have = self.version.outcome.noun(self.prediction.chance_of)
        group = self.version.population.rstrip(". ") or f"the model's {self.version.rows:,} past cases"
        return f"patients like this one have {have}, in this group: {group}."

    @property
    def interval(self) -> str:
        low, high = sorted(in_100(self.prediction.as_chance(end)) for end in self.answer["interval"])
        return f"95% interval: {f'{low} to {high}' if low < high else f'close to {low}'} in 100."

    @property
    def instruction(self) -> str:
        """Returns the next step, without the reminders that follow it. Only coronary disease has one."""
        return next_step.instruction(self.advice)

    @property
    def further_lines(self) -> list[str]:
        return [next_step.PROMPTS[code] for code in self.prediction.prompts]

    @property
    def abnormal_tests(self) -> list[str]:
        """Returns each abnormal result, in words that can follow "there is"."""
        return [SIGNS[code].words for code in self.decision["abnormal"]] if self.decision else []

    @cached_property
    def steps(self) -> list[StepInWords]:
        """Lists the estimate's steps. There are none where it does not apply, or under earlier rules."""
        return [
            StepInWords(
                _STEP_LABELS.get(step["step"]) or self._tests_in(step),
                self._source_of(step),
                in_100(step["probability"]),
                chain_steps.NOTES.get(step["note"] or "", ""),
            )
            for step in self.answer["steps"]
            if self.estimate_applies
        ]

    def _tests_in(self, step: Step) -> str:
        tests = {finding.name: finding.test for finding in (*KNOWN.values(), *self.version.findings)}
        labels = {finding.name: finding.label for finding in self.recorded}
        named = (
            INVESTIGATIONS[tests[name]].label if tests.get(name) in INVESTIGATIONS else labels.get(name, name)
            for name in step["findings"]
            if name not in self.hidden
        )
        return "All the findings" if step["step"] == "vote" else ", ".join(dict.fromkeys(named)) or "Findings"

    def _source_of(self, step: Step) -> str:
        return {
            "guideline": f"{guideline.CITATION} guideline",
            "cases": f"{self.version.rows:,} past cases",
            "published": "Published ratio",
            "recalibration": "This hospital's outcomes",
        }[step["source"]]

    @cached_property
    def cautions(self) -> list[str]:
        """Lists the warnings that a clinician must read before acting, gravest first and each once."""
        given = [each for each in self.answer["warnings"] if each["code"] in _GRAVE]
        if not self.decision:
            earlier = [OBSOLETE_METHOD if self.version.obsolete else EARLIER_RULES] if self.advice else []
            return [*earlier, *(each["message"] for each in given)]
        if not self.estimate_applies:
            return [f"There is {_listed(self.abnormal_tests)}."] if self.abnormal_tests else []
        reasons = self.reasons
        said = [warnings.NOT_RULED_OUT.format("; ".join(map(ruling_out.REASONS.__getitem__, reasons)))]
        rest = [each["message"] for each in given if each["code"] not in ("not_ruled_out", *reasons)]
        return [*(said if reasons else []), *rest]

    @property
    def qualifiers(self) -> list[str]:
        """Lists the warnings that qualify the figure without changing what to do."""
        unsaid = _QUALIFYING - {*self.reasons}
        lesser = (each["message"] for each in self.answer["warnings"] if each["code"] in unsaid)
        return list(lesser) if self.estimate_applies else []

    @property
    def notes(self) -> list[str]:
        """Lists the assumptions that were made in reaching the figure."""
        return self.answer["notes"] if self.estimate_applies else []

    @property
    def guideline(self) -> str:
        """Returns the guideline's own likelihood, where it was not the estimate's start."""
        given, steps = self.answer["guideline"], self.answer["steps"]
        if not given or not self.estimate_applies or any(step["source"] == "guideline" for step in steps):
            return ""
        count, band = in_100(given["likelihood"], guideline.BAND_EDGES), given["band"].replace("_", " ")
        return f"Guideline likelihood ({guideline.CITATION}): {count} in 100, {band}."

    @property
    def findings(self) -> list[str]:
        return [f"{finding.label}: {finding.words(value)}" for finding, value in self.recorded.items()]

    @property
    def missing(self) -> list[Finding]:
        names = set(self.answer["missing"]) - self.hidden
        return [finding for finding in self.version.findings if finding.name in names]

    @property
    def vote(self) -> str:
        counts, words = self.answer["vote"], self.version.outcome.words
        if self.version.coronary:
            return f"Of the {sum(counts.values()):,} most alike, {counts['present']:,} had disease."
        parts = [f"{count:,} “{words(name)}”" for name, count in counts.items() if count]
        return f"Of the {sum(counts.values()):,} most alike, the outcomes were {_listed(parts)}."


def recorded_values(prediction: Prediction) -> dict[Finding, Value]:
    """Maps each recorded finding to its value, with the known ones first and in the form's order."""
    version = prediction.version
    defined = KNOWN | {finding.name: finding for finding in (*version.model.findings, *version.findings)}
    values: dict[Finding, Value] = {}
    for name in dict.fromkeys([*defined, *prediction.findings]):
        if (value := prediction.findings.get(name)) is None:
            continue
        try:
            defined[name].encode(value)
            values[defined[name]] = value
        except (KeyError, InvalidValue):  # its dataset was withdrawn, or a later one has other options
            values[Finding(name, defined[name].label if name in defined else name)] = str(value)
    return values


def _listed(items: list[str]) -> str:
    return listed(items, most=len(items))
