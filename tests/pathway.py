"""Putting made-up patients through the chain and the rules, with no site."""

from functools import cache
from typing import NamedTuple

import numpy as np

from predictor.clinical import statlog
from predictor.clinical.chain import ChainSettings
from predictor.clinical.diagnosis import BANDS
from predictor.clinical.guideline import RISK_FACTORS
from predictor.clinical.known import KNOWN
from predictor.clinical.patients import patient_with
from predictor.learning import chain_fitting
from predictor.learning.chain_scorer import ChainScorer
from predictor.learning.knn.classifier import Classifier
from predictor.learning.learner import Learner
from predictor.learning.options import TrainingOptions
from tests.real_cases import BUNDLED_NINE


def history(age, sex, chest_pain, risk_factors=0, **others):
    """A whole history: whatever is not named is absent."""
    risks = {name: at < risk_factors for at, name in enumerate(RISK_FACTORS)}
    return {"age": age, "sex": sex, "chest_pain": chest_pain, "dyspnoea": False, **risks, **others}


def patient_of(findings):
    """The record that the rules read, from values by the known findings' names."""
    return patient_with({KNOWN[name]: value for name, value in findings.items()})


def exercise(heart_rate, angina=False, st_depression=0):
    return {"max_heart_rate": heart_rate, "exercise_angina": angina, "st_depression": st_depression}


def chained(cases, start="cases"):
    """A scorer of all these cases' findings, with the published chain."""
    classifier = Classifier.fit(cases, TrainingOptions(), directed=True)
    overlap = chain_fitting.beside_guideline(classifier, cases).overlap if start == "guideline" else 1
    return ChainScorer(classifier, ChainSettings(start, overlap=overlap))


@cache
def bundled(start):
    return chained(statlog.load().columns(BUNDLED_NINE), start)


def trained(registry, options):
    """The model that a run would store, without its validation."""
    learner = Learner(registry, options, coronary=True)
    classifier = learner.classifier(learner.cases, learner.select(learner.cases, lambda *_: None))
    return ChainScorer(classifier, learner.chain(learner.cases, classifier, lambda *_: None))


def codes(scorer, *patients):
    return np.array(
        [[each.encode(patient.get(each.name)) for each in scorer.findings] for patient in patients]
    )


def estimates(scorer, *patients):
    return scorer.probabilities(codes(scorer, *patients))[:, 1].tolist()


class Answer(NamedTuple):
    percent: float
    diagnosis: str
    advice: str
    urgency: str
    reasons: list
    prompts: list


def answer(scorer, patient):
    results = scorer.score(codes(scorer, patient))
    [advice], decision = results.decisions.advice(), results.decisions.of(0)
    percent, diagnosis = 100 * results.scores.probabilities[0, 1], BANDS[results.diagnoses[0]]
    return Answer(
        percent, diagnosis, advice["code"], advice["urgency"], decision["reasons"], decision["prompts"]
    )
