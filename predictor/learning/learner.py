"""Selects findings and fits a model. A training run does this on all the cases, and in each fold."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from predictor.clinical.cases import Bools, Cases, Ints
from predictor.clinical.chain import ChainSettings, Start
from predictor.clinical.patients import not_stable
from predictor.learning import chain_fitting
from predictor.learning.chain_scorer import ChainScorer
from predictor.learning.cohorts import Cohort, known_positions
from predictor.learning.knn.classifier import Classifier
from predictor.learning.options import TrainingOptions
from predictor.learning.selection.search import History, OnGeneration, fitness_of, select
from predictor.learning.validation.design import Design, check_trainable

# A coronary model has these whatever the search finds, unless they are excluded or never recorded. Even one
# that does not vary stays, so that a model of men alone knows that it has no case like a woman.
ALWAYS_KEPT = ("age", "sex", "chest_pain")


class Selected(NamedTuple):
    names: list[str]
    members: Bools  # the best subset of those names; or for an ensemble, the best few
    history: History
    found_any: bool  # whether the search itself chose any


class Learner:
    def __init__(self, cases: Cases, options: TrainingOptions, *, coronary: bool) -> None:
        """Raises TrainingError if it cannot train. `coronary` says that the outcome is coronary disease."""
        self.options, self.coronary = options, coronary
        self.rows = np.arange(len(cases))  # of the given cases, for each of `self.cases`
        self.start: Start | None = None  # None where there is no chain
        if coronary:
            self.rows, cases = stable_patients(cases)
        if coronary and options.classifier != "paper_knn":
            check_trainable(cases)
            cases = replace(cases, values=Cohort.of(cases).values)
            chosen: dict[str, Start] = {"guideline": "guideline", "cases": "cases"}
            self.start = chosen.get(options.start) or chain_fitting.choose_start(cases)
        self.cases, self._kept = cases, ALWAYS_KEPT if coronary else ()
        self.design = Design.of(cases, options, self._kept)
        published = chain_fitting.left_to_publications(cases) if self.start == "guideline" else set()
        published -= {*self._kept, *options.required}
        self.searched = [name for name in self.design.candidates if name not in published]

    def select(self, cases: Cases, on_generation: OnGeneration, fitness: str | None = None) -> Selected:
        """Runs the feature selection on these cases. `fitness` replaces that of the options."""
        options, candidates = self.options, cases.columns(self.searched)
        history: History = []
        if options.search == "none" or not self.searched:
            on_generation(1, history)
            subsets = np.ones((1, len(self.searched)), bool)
        else:
            required = np.isin(self.searched, options.required)
            arrays = candidates.values, candidates.levels, candidates.outcomes
            merit = fitness_of(fitness or options.fitness, *arrays, options.seed, required=required)
            selection = select(merit, required, options, on_generation)
            subsets, history = selection.subsets, selection.history
            several = options.classifier == "ensemble" and subsets[0].any()
            subsets = subsets[subsets.any(axis=1)] if several else subsets[:1]
        with_kept = subsets | np.isin(self.searched, self._kept)
        used = np.flatnonzero(with_kept.any(axis=0))
        return Selected([self.searched[at] for at in used], with_kept[:, used], history, bool(subsets.any()))

    def classifier(self, cases: Cases, selected: Selected) -> Classifier:
        chosen = cases.columns(selected.names)
        return Classifier.fit(chosen, self.options, selected.members, directed=self.coronary)

    def chain(
        self, cases: Cases, classifier: Classifier, on_generation: OnGeneration
    ) -> ChainSettings | None:
        """Fits the chain's settings, for a classifier that was fitted to these cases."""
        if self.start is None:
            return None
        if self.start == "cases" and not len(cases.untested):
            return ChainSettings("cases")  # the vote is already calibrated on them

        def refit(part: Cases) -> Classifier:
            # The search is repeated, or a finding chosen by luck would earn weight. It uses the quickest
            # fitness, since it runs five times for each of the run's own searches.
            return self.classifier(part, self.select(part, on_generation, "regression"))

        overlap = chain_fitting.EXPECTED_OVERLAP if self.start == "guideline" else 1
        published = ChainScorer(classifier, ChainSettings(self.start, overlap=overlap))
        return chain_fitting.to_own_cases(published, cases, refit)


def stable_patients(cases: Cases) -> tuple[Ints, Cases]:
    """Keeps the patients whom the estimate is for. Returns those cases' rows, and the cases."""
    positions = known_positions(cases.findings)
    stable, untested = (
        ~not_stable(Cohort(positions, each).patients) for each in (cases.values, cases.untested)
    )
    rows = np.flatnonzero(stable)
    if stable.all() and untested.all():
        return rows, cases
    return rows, replace(cases.rows(rows), untested=cases.untested[untested])
