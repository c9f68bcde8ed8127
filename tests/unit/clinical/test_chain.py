"""The chain's arithmetic, and what must hold of it for any patient and any stored cases."""

import inspect
import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numba.extending import is_jitted
from scipy.special import logit

from predictor.clinical import guideline, statlog
from predictor.clinical.cases import Cases
from predictor.clinical.chain import ChainSettings, Recalibration
from predictor.clinical.diagnosis import CORONARY_CLASSES, LIKELY, UNLIKELY
from predictor.clinical.finding import Finding
from predictor.clinical.investigations import INVESTIGATIONS
from predictor.clinical.known import KNOWN
from predictor.clinical.next_step import CODES
from predictor.clinical.numbering import SCANS
from predictor.learning import compiled_rules
from tests.pathway import bundled, chained, codes, estimates, exercise, history
from tests.real_cases import PAPER_SEVEN

MAN = history(57, "male", "atypical_angina", 2)
LEARNABLE = [finding for finding in KNOWN.values() if finding.learnable]
RANGES = {"age": (20, 95), "resting_bp": (90, 200), "cholesterol": (120, 400), "max_heart_rate": (70, 200)}


def ratio(scorer, patient, added):
    before, after = logit(estimates(scorer, patient, patient | added))
    return pytest.approx(math.exp(after - before), rel=1e-3)


def random_codes(findings, count, random):
    def column(finding):
        if finding.options or finding.whole:
            return random.integers(0, len(finding.options) or finding.maximum + 1, count)
        if finding.name == "calcium_score":
            return random.choice([0, 5, 50, 100, 500, 2000], count)
        return random.uniform(*RANGES.get(finding.name, (0, 4)), count).round(1)

    return np.column_stack([column(finding) for finding in findings]).astype(float)


@cache
def hospital(seed):
    """Cases with some known findings and a column of their own, in which some effects run backwards."""
    random = np.random.default_rng(seed)
    findings = (*(each for each in LEARNABLE if random.random() < 0.7), Finding("marker", "Marker"))
    values = random_codes(findings, 150, random)
    score = (values - values.mean(axis=0)) / values.std(axis=0) @ random.normal(0.3, 0.6, len(findings))
    values[random.random(values.shape) < 0.2] = np.nan
    return Cases(findings, values, CORONARY_CLASSES, (score + random.logistic(size=150) > 0).astype(int))


@pytest.fixture(params=[(seed, start) for seed in range(5) for start in ("guideline", "cases")], ids=str)
def scorer(request):
    """The bundled cases, and four hospitals' own. Two of those are recalibrated."""
    seed, start = request.param
    made = chained(hospital(seed), start) if seed else bundled(start)
    fitted = Recalibration(0.5, 0.6, 1.4, 0.3) if seed == 3 else Recalibration(-1, 1.5, 0.2, 1.3)
    return made.with_settings(replace(made.settings, recalibration=fitted if seed > 2 else None))


class Sample:
    """Random stable patients, who each lack half of the findings."""

    def __init__(self, scorer):
        random = np.random.default_rng(1)
        self.scorer, self.names = scorer, [finding.name for finding in scorer.findings]
        self.values = random_codes(scorer.findings, 150, random)
        self.values[random.random(self.values.shape) < 0.5] = np.nan
        self.values[:, [not finding.learnable for finding in scorer.findings]] = np.nan

    def having(self, **changes):
        values = self.values.copy()
        for name, value in changes.items():
            values[:, self.names.index(name)] = KNOWN[name].encode(value)
        return self.scorer.estimates(values).by_patient("log_odds")[0]

    def without(self, test):
        return dict.fromkeys(INVESTIGATIONS[test].findings)


def test_no_worse_finding_lowers_the_estimate(scorer):
    sample = Sample(scorer)
    for finding in LEARNABLE:
        values = [finding.decode(code) for code in range(len(finding.options))]
        severities = finding.severity
        if not values:
            numbers = {"st_depression": [0, 0.9, 1, 1.5, 2, 4], "calcium_score": [0, 5, 99, 100, 400, 1000]}
            values = numbers.get(finding.name) or np.linspace(*RANGES.get(finding.name, (0, 3)), 4).tolist()
            severities = [finding.direction * value for value in values]
        scored = [
            (severity, sample.having(**{finding.name: value}))
            for severity, value in zip(severities, values, strict=True)
        ]
        for mild, milder_estimates in scored:
            assert all((each >= milder_estimates - 1e-9).all() for worse, each in scored if worse > mild), (
                finding
            )


@pytest.mark.parametrize(
    ("test", "result"),
    [
        ("exercise_test", exercise(190, angina=True)),
        ("exercise_test", exercise(190, st_depression=1)),
        ("exercise_test", exercise(190, st_depression=-1)),
        ("thallium_scan", {"thallium": "fixed_defect"}),
        ("stress_imaging", {"stress_imaging": "abnormal"}),
        ("fluoroscopy", {"vessels": 1}),
        ("resting_ecg", {"resting_ecg": "normal"}),
    ],
)
def test_adding_a_positive_test_or_any_resting_ecg_never_lowers_it(scorer, test, result):
    sample = Sample(scorer)
    assert (
        sample.having(**sample.without(test) | result) >= sample.having(**sample.without(test)) - 1e-9
    ).all()


@pytest.mark.parametrize(
    ("scan", "abnormal"), [("stress_imaging", "abnormal"), ("thallium", "reversible_defect")]
)
def test_an_abnormal_scan_and_heavy_calcium_always_give_more_than_a_normal_scan_and_none(
    scorer, scan, abnormal
):
    sample = Sample(scorer)
    worst, best = (
        sample.having(**{scan: result}, calcium_score=score)
        for result, score in ((abnormal, 1000), ("normal", 0))
    )
    assert (worst > best).all()
    assert (sample.having(**{scan: "normal"}) <= sample.having(**{scan: None}) + 1e-9).all()


def test_the_next_step_never_contradicts_the_diagnosis_or_offers_a_test_that_is_done(scorer):
    results = scorer.score(Sample(scorer).values)
    patients, advice = results.decisions.cohort.patients, np.array(CODES)[results.decisions.steps]
    assert ((advice == "no_test") == (results.diagnoses == UNLIKELY)).all()
    assert not np.isin(advice[results.diagnoses == LIKELY], ["treat_and_review", "calcium_or_ct"]).any()
    assert not np.isin(advice[patients["done"] & SCANS != 0], ["stress_imaging", "ct_or_imaging"]).any()
    assert "calcium_or_ct" not in advice[patients["calcium_score"] >= 0]
    assert not ((patients["abnormal"] != 0) & (results.diagnoses == UNLIKELY)).any()
    scores = results.scores
    assert ((scores.low < scores.probabilities) & (scores.probabilities < scores.high)).all()


def test_a_patient_gets_the_same_answer_alone_and_in_a_batch_and_the_steps_add_up(scorer):
    values = Sample(scorer).values[:15]
    for patient, together in zip(values, scorer.probabilities(values), strict=True):
        results = scorer.explain(patient).results
        assert results.scores.probabilities[0] == pytest.approx(together)
        steps, estimate = scorer.steps(results), results.estimates.of(0)
        assert sum(getattr(estimate, step.name) for step in steps) == pytest.approx(estimate.log_odds)
        counted = [name for step in steps for name in step.findings]
        assert len(counted) == len(set(counted))


def test_the_rules_give_the_same_answers_in_python_as_compiled(scorer, monkeypatch):
    random = np.random.default_rng(2)
    values = random_codes(scorer.findings, 120, random)
    values[:, [each.name for each in scorer.findings].index("st_depression")] -= 1.2
    rare = np.array([0.3 if each.learnable and not each.test else 0.7 for each in scorer.findings])
    values[random.random(values.shape) < rare ** random.choice([0.4, 1, 3], (120, 1))] = np.nan

    def answers():
        results = scorer.score(values)
        likelihoods = results.decisions.cohort.likelihoods()
        return np.column_stack([results.estimates.figures, *likelihoods, *results.decisions[1:]])

    compiled = answers()
    for name, loop in inspect.getmembers(compiled_rules, is_jitted):
        monkeypatch.setattr(compiled_rules, name, loop.py_func)
    assert answers() == pytest.approx(compiled, nan_ok=True)


def test_from_the_history_alone_the_guideline_start_is_the_guidelines_figure():
    scorer = bundled("guideline")
    values = codes(
        scorer, MAN, MAN | {"calcium_score": 300}, MAN | {"resting_ecg": "normal", "smoking": None}
    )
    likelihoods = scorer.cohort(values).likelihoods().high
    assert scorer.probabilities(values)[:, 1] == pytest.approx(likelihoods, abs=1e-5)


def test_without_the_guidelines_findings_it_is_the_cases_start_at_one_in_ten():
    at_one_in_ten = bundled("cases").with_settings(ChainSettings("cases", 0.1))
    patient = {"chest_pain": "typical_angina", "smoking": True, "calcium_score": 30, **exercise(120, True)}
    assert estimates(bundled("guideline"), patient) == estimates(at_one_in_ten, patient)


def test_the_papers_seven_findings_get_the_cases_own_vote_unless_a_limit_decides():
    scorer, cases = bundled("cases"), statlog.load().columns(PAPER_SEVEN)
    values = scorer.columns(cases.findings, cases.values)
    vote = logit(scorer.classifier.probabilities(scorer.own(values))[:, 1])
    estimate, limited = scorer.estimates(values).by_patient("log_odds", "limited")
    assert estimate == pytest.approx(vote + limited, abs=1e-3)
    assert np.count_nonzero(abs(limited) < 1e-9) > 50


@pytest.mark.parametrize(
    ("added", "expected"),
    [
        ({"stress_imaging": "abnormal"}, 4.7),
        ({"stress_imaging": "normal"}, 0.18),
        ({"high_risk_ischaemia": True}, 4.7),
        ({"thallium": "fixed_defect"}, 2.9),
        ({"thallium": "normal"}, 0.19),
        (exercise(150, angina=True, st_depression=2), 1.5),
        (exercise(150), 0.68),
        ({"max_heart_rate": 150, "exercise_angina": False}, 1),
        (exercise(150, st_depression=2) | {"ecg_uninterpretable": True}, 1),
        ({"vessels": 2}, 1.5),
        ({"vessels": 0}, 1),
        ({"smoking": True, "diabetes": False}, 1.25 * 0.85),
        ({"calcium_score": 0}, 0.19),
        ({"calcium_score": 1000}, 5.7),
    ],
)
def test_what_the_cases_lack_counts_by_its_published_ratio(added, expected):
    scorer = chained(statlog.load().columns(["age", "sex", "chest_pain"]))
    assert ratio(scorer, {"age": 57, "sex": "male", "chest_pain": "atypical_angina"}, added) == expected


def test_where_the_cases_hold_part_of_the_exercise_test_only_the_rest_gets_a_ratio():
    scorer = chained(statlog.load().columns(["age", "max_heart_rate"]))
    patient = {"age": 57, "max_heart_rate": 100}
    assert ratio(scorer, patient, exercise(100, angina=True)) == 1.5
    assert ratio(scorer, patient, exercise(100)) == 1


def test_a_finding_to_which_the_cases_give_no_weight_counts_as_one_that_they_lack():
    cases = statlog.load().columns(["age", "chest_pain"])
    backwards = np.column_stack([cases.values, 1 - cases.outcomes])
    scorer = chained(replace(cases, findings=(*cases.findings, KNOWN["stress_imaging"]), values=backwards))
    assert ratio(scorer, {"age": 57}, {"stress_imaging": "abnormal"}) == 4.7


@pytest.mark.parametrize(("depth", "floor"), [(1, 1), (1.5, 1.25), (2, 1.5)])
def test_the_floor_for_st_depression_rises_evenly(depth, floor):
    assert ratio(bundled("guideline"), MAN, exercise(200, st_depression=depth)) == floor


def test_dyspnoea_counts_as_atypical_angina_only_where_that_is_higher():
    scorer, man = bundled("cases"), {"age": 57, "sex": "male"}
    breathless = [man | {"dyspnoea": True, "chest_pain": pain} for pain in ("none", "typical_angina")]
    assert estimates(scorer, *breathless) == estimates(
        scorer, man | {"chest_pain": "atypical_angina"}, man | {"chest_pain": "typical_angina"}
    )


def test_the_interval_covers_what_is_unknown_and_widens_with_each_published_ratio():
    scorer = bundled("guideline")
    unknown = MAN | dict.fromkeys(guideline.RISK_FACTORS)
    found = scorer.estimates(codes(scorer, MAN, MAN | {"stress_imaging": "normal"}, unknown))
    estimate, low, high = found.by_patient("log_odds", "low", "high")
    assert (high - estimate) / 1.96 == pytest.approx([0.3, math.hypot(0.3, 0.2), 0.3])
    with_none = logit(estimates(scorer, history(57, "male", "atypical_angina"))[0])
    assert low[2] == pytest.approx(with_none - 1.96 * 0.3, abs=1e-4)


@pytest.mark.parametrize(
    ("start", "patient", "expected"),
    [
        (
            "guideline",
            MAN | {"diabetes": None, "smoking": None, "hypertension": None},
            ["guideline top_of_range"],
        ),
        ("guideline", MAN | exercise(200, angina=True), ["guideline None", "cases floor"]),
        (
            "guideline",
            history(78, "male", "typical_angina", 5, calcium_score=100),
            ["guideline None", "guideline less_calcium"],
        ),
        (
            "cases",
            MAN | {"calcium_score": 0, "thallium": "normal", "stress_imaging": "normal"},
            ["cases None", "published None", "published None", "cases None", "published None"],
        ),
    ],
)
def test_each_step_has_its_source_and_says_what_is_surprising(start, patient, expected):
    scorer = bundled(start)
    steps = scorer.steps(scorer.score(codes(scorer, patient)))
    assert [f"{step.source} {step.note}" for step in steps] == expected


@pytest.mark.parametrize(
    "settings", [ChainSettings("cases", 0.2), ChainSettings("guideline", None, 0.8, Recalibration(1))]
)
def test_the_settings_are_stored_whole(settings):
    assert ChainSettings.from_json(settings.to_json()) == settings
    assert ChainSettings.from_json(None) is None
