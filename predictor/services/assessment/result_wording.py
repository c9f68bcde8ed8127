"""An assessment in sentences. The page, the print and the note all use these, so they say the same."""

from dataclasses import dataclass
from functools import cached_property

from predictor.clinical import guideline, ruling_out
from predictor.clinical.diagnosis import BAND_EDGES, BANDS, INTENDED_USE, UNLIKELY, in_100
from predictor.clinical.finding import Finding, InvalidValue, Value
from predictor.clinical.known import KNOWN
from predictor.clinical.patients import Patients
from predictor.models import Prediction
from predictor.services.assessment import answers, scoring
from predictor.services.assessment.answer_types import SuggestedTest
from predictor.services.versions import serving
from predictor.tables.problems import listed

# The estimate and the guideline's likelihood differ, to a reader, from this many in 100 apart.
NOTABLE_GAP = 5
HIGH_PREVALENCE = 0.25  # over twice a chest-pain clinic's
# The tests that the guideline's likelihood takes no account of.
_OTHER_TESTS = {"max_heart_rate", "st_slope", *ruling_out.POSITIVE_TESTS} - {"calcium_score"}
_SCANS = ("calcium_score", "stress_imaging", "thallium")
# Each test that a recorded finding makes needless, as it answers the same question.
_SUPERSEDED_BY = {
    "thallium_scan": "stress_imaging",
    "stress_imaging": "thallium",
    "fluoroscopy": "calcium_score",
}
# The warnings that each name one finding, worded for several.
_FOR_SEVERAL = {
    "out_of_range": "Outside the stored cases' range, so scored as the nearest value in it: {}.",
    "outlying": "Far from the usual values among the stored cases: {}.",
    "rare": "Very few stored cases have these values, so the result rests on little: {}.",
    "telling_finding_not_used": "Recorded, but no part of the estimate: {}. Weigh them yourself.",
}
_OBSOLETE = (
    "This result is from an earlier method, whose estimate could fall as a finding worsened, and which could "
    "rule out despite a positive test. Assess the patient again before you rely on it."
)


@dataclass(frozen=True)
class GuidelineFigure:
    count: int  # in 100
    band: str
    caveat: str  # what its range is due to, if it has one


class ResultWording:
    def __init__(self, prediction: Prediction) -> None:
        self.prediction, self.version = prediction, prediction.version
        self.answer = answers.read(prediction)
        self.headline = self.version.outcome.headline(prediction.diagnosis)
        self.count = in_100(prediction.probability)
        self.recorded = _described(prediction)
        self.patient = Patients.one(self.recorded)

    @cached_property
    def hidden(self) -> set[str]:
        """The findings that may identify a stored case, of which a clinician is shown nothing."""
        return set() if self.version.withdrawn else serving.load(self.version).hidden

    @property
    def whose(self) -> str:
        """What follows "About 70 in 100"."""
        have = "it" if self.version.coronary else f"the outcome “{self.prediction.diagnosis}”"
        group = self.version.population.rstrip(". ") or f"the model's {self.version.rows:,} past cases"
        return f"patients like this one have {have}, in this group: {group}."

    @property
    def interval(self) -> str:
        low, high = map(in_100, self.answer["interval"])
        return (
            f"95% interval: {low} to {high} in 100."
            if low < high
            else f"95% interval: close to {low} in 100."
        )

    @property
    def qualifiers(self) -> list[str]:
        """What the estimate leaves out."""
        # A test also counts for nothing if the stored cases gave it no weight, and ST elevation never counts.
        weighed = {
            each["finding"]
            for each in self.answer["influences"]
            if each["against_normal"] is None or each["against_normal"] > 1e-6
        }
        uncounted = any(name not in weighed for name in self._positive)
        if uncounted:
            return ["It leaves out a positive test, so it is probably too low.", *self.answer["notes"]]
        unused = (name for name in _SCANS if name not in self.version.features)
        is_high = self.version.coronary and self.prediction.probability > BAND_EDGES[0]
        if is_high and not self._positive and any(self.patient.normal(name)[0] for name in unused):
            return ["It leaves out a normal scan, so it is probably too high.", *self.answer["notes"]]
        return self.answer["notes"]

    @property
    def red_flags(self) -> list[str]:
        return [each["message"] for each in self.answer["warnings"] if each["code"] == "st_elevation"]

    @cached_property
    def cautions(self) -> list[str]:
        """Gravest first, with one sentence for each kind."""
        by_code: dict[str, list[str]] = {}
        for warning in scoring.worth_reading(self.answer):
            if warning["code"] != "st_elevation":
                by_code.setdefault(warning["code"], []).append(warning["message"])
        earlier = [_OBSOLETE] if self.version.obsolete else []
        return [*earlier, *(_together(code, messages) for code, messages in by_code.items())]

    @cached_property
    def guideline(self) -> GuidelineFigure | None:
        if not (given := self.answer["guideline"]):
            return None
        low, high = (in_100(end, guideline.BAND_EDGES) for end in given["range"])
        unknown = {
            "chest pain": ("chest_pain",),
            "breathlessness": ("dyspnoea",) if self.patient["chest_pain"][0] < 2 else (),
            "risk factors": guideline.RISK_FACTORS,
        }
        lacking = [
            words
            for words, names in unknown.items()
            if not all(self.patient.recorded(name)[0] for name in names)
        ]
        caveat = (
            f"From {low} to {high}, depending on the unrecorded {_listed(lacking)}." if low < high else ""
        )
        return GuidelineFigure(high, given["band"].replace("_", " "), caveat)

    @property
    def why_no_guideline(self) -> str:
        reasons = [
            reason for reason, applies in guideline.reasons_for_none(self.patient).items() if applies[0]
        ]
        return f"None is given: {reasons[0] if reasons else 'this assessment was made before it was added'}."

    @property
    def why_they_differ(self) -> str:
        if not self.guideline or abs(self.count - self.guideline.count) < NOTABLE_GAP:
            return ""
        version, reasons = self.version, []
        used = {finding.name for finding in version.findings}
        recorded = {finding.name for finding in self.recorded}
        if recorded & used & _OTHER_TESTS:
            reasons.append("only the estimate counts the test results")
        if "calcium_score" in recorded - used:
            reasons.append("only the guideline counts the calcium score")
        if "dyspnoea" not in used and self.patient["dyspnoea"][0] == 1 and self.count < self.guideline.count:
            reasons.append("only the guideline counts the breathlessness")
        rate = version.prevalence or version.class_counts["present"] / version.rows
        if (
            self.count > self.guideline.count
            and rate > HIGH_PREVALENCE
            and not version.calibration_dataset_id
        ):
            reasons.append(
                f"{in_100(rate)} in 100 of the model's group had disease, far more than in a clinic"
            )
        elif not reasons:
            reasons.append("they were fitted to different patients")
            if not used.issuperset(guideline.RISK_FACTORS):
                reasons.append("only the guideline counts every risk factor")
        return f"They differ because {', and '.join(reasons)}."

    @cached_property
    def _positive(self) -> list[str]:
        found = ruling_out.positive_tests(self.patient) if self.version.coronary else {}
        return [name for name, positive in found.items() if positive[0]]

    @property
    def positive_tests(self) -> list[str]:
        """Each in words, with its value."""
        values = {finding.name: value for finding, value in self.recorded.items()}
        return [_positive_test(name, values) for name in self._positive]

    @property
    def next_step(self) -> tuple[str, str]:
        """What leads, and a sentence to go with it. A positive test comes first, then the guideline."""
        known_disease = self.prediction.work_up.known_disease
        given = None if known_disease else self.answer["guideline"]
        source = f"({guideline.CITATION}'s advice before testing, in summary.)"
        if tests := self.positive_tests:
            further = given["next_step"].removeprefix(guideline.FOLLOW_UP).strip() if given else ""
            lead = "A positive test needs follow-up" if len(tests) == 1 else "Positive tests need follow-up"
            return f"{lead}: {_listed(tests)}.", further and f"{further} {source}"
        if known_disease:
            return "Decide on clinical grounds.", "The guideline's steps are not for known disease."
        if given:
            return given["next_step"], source
        if self.version.coronary:
            history = [KNOWN[name] for name in ("age", "sex", "chest_pain")]
            if lacking := [each.label.lower() for each in history if each not in self.recorded]:
                return f"Record {_listed(lacking)}.", "The guideline's next step depends on the history."
            if self.prediction.diagnosis == BANDS[UNLIKELY]:
                return "No further test is suggested.", ""
            if self.patient["age"][0] <= guideline.OLDEST:  # so either very young, or without a symptom
                return "Decide on clinical grounds.", "The guideline's steps are not for this patient."
        for test in self.next_tests:
            if test["chance_of_change"] and test["test"] != "fluoroscopy":
                return f"Consider adding: {test['label']}.", "It would tell this model most."
        return (
            "Decide on clinical grounds.",
            "This model has no test to suggest that would change its answer.",
        )

    @cached_property
    def next_tests(self) -> list[SuggestedTest]:
        """Most informative first. Fluoroscopy comes last, as few hospitals still use it for calcium."""
        recorded = self.prediction.findings
        tests = [
            test for test in self.answer["next_tests"] if _SUPERSEDED_BY.get(test["test"]) not in recorded
        ]
        return sorted(tests, key=lambda test: test["test"] == "fluoroscopy")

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

    @property
    def intended_use(self) -> str:
        if self.version.coronary:
            return INTENDED_USE
        return f"This estimates “{self.version.outcome.name}”. It has no regulatory clearance."


def _described(prediction: Prediction) -> dict[Finding, Value]:
    """The recorded values by their findings, with the known ones first and in the form's order."""
    version = prediction.version
    defined = KNOWN | {finding.name: finding for finding in (*version.model.findings, *version.findings)}
    described: dict[Finding, Value] = {}
    for name in dict.fromkeys([*defined, *prediction.findings]):
        if (value := prediction.findings.get(name)) is None:
            continue
        try:
            defined[name].encode(value)
            described[defined[name]] = value
        except (KeyError, InvalidValue):  # its dataset was withdrawn, or a later one has other options
            described[Finding(name, defined[name].label if name in defined else name)] = str(value)
    return described


def _together(code: str, messages: list[str]) -> str:
    if code == "not_ruled_out":
        opening = scoring.NOT_RULED_OUT.removesuffix("{}.")
        return scoring.NOT_RULED_OUT.format("; ".join(each.removeprefix(opening)[:-1] for each in messages))
    if code in _FOR_SEVERAL and len(messages) > 1:
        labels = [each[each.index("“") + 1 : each.rindex("”")] for each in messages]
        return _FOR_SEVERAL[code].format(", ".join(labels))
    return " ".join(messages)


def _positive_test(name: str, values: dict[str, Value]) -> str:
    if name in ("st_elevation", "st_depression"):
        depth = KNOWN["st_depression"].words(abs(KNOWN["st_depression"].encode(values["st_depression"])))
        return f"{depth} of {name.replace('st_', 'ST ')}"
    words = KNOWN[name].words(values[name]).lower()
    return {
        "thallium": f"a {words} on the thallium scan",
        "vessels": f"{words} calcified vessel{'' if words == '1' else 's'}",
        "calcium_score": f"a calcium score of {words}",
    }.get(name, ruling_out.POSITIVE_TESTS[name])


def _listed(items: list[str]) -> str:
    return listed(items, most=len(items))
