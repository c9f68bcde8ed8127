"""The neighbour kernel beside scikit-learn: scoring subsets, one patient, a batch, and a very large model."""

import itertools
import time
from dataclasses import replace

import numpy as np
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

from predictor.clinical import statlog
from predictor.learning import preparation
from predictor.learning.folds import stratified_folds
from predictor.learning.kernel.threads import thread_count
from predictor.learning.knn.classifier import Classifier
from predictor.learning.options import TrainingOptions
from predictor.learning.selection.knn_fitness import KNNFitness
from tests import pathway, real_cases
from tests.benchmarks import timing

SWARM = 100


def grown(cases, rows):
    """That many cases like these, with the numbers moved a little so that few are identical."""
    random = np.random.default_rng(rows)
    cases = cases.rows(random.integers(len(cases), size=rows))
    quartiles = np.nanpercentile(cases.values, [25, 75], axis=0)
    varied = np.array([len(np.unique(column[:2000])) > 10 for column in cases.values.T])
    noise = random.normal(size=cases.values.shape) * (quartiles[1] - quartiles[0]) / 5 * varied
    return replace(cases, values=cases.values + noise.round(1))


def prepared(cases):
    """For the peer, which is not timed for this."""
    filled = preparation.fill(cases.values, preparation.fill_values(cases.values, cases.levels))
    return preparation.normalise(filled, np.zeros_like(cases.levels), *preparation.ranges(filled))


def quickest(make, use):
    """The peer with whichever of its search methods, and numbers of threads, does this work soonest."""
    peers = [
        make(algorithm=name, n_jobs=jobs) for name in ("brute", "kd_tree") for jobs in (1, thread_count())
    ]
    times = timing.medians(*(lambda peer=peer: use(peer) for peer in peers), seconds=0, least=1)
    return peers[np.argmin(times)]


def subset_scoring(name, cases, times):
    folds = stratified_folds(cases.outcomes, np.arange(len(cases)), 10, 1)
    subsets = np.random.default_rng(1).random((SWARM, len(cases.findings))) < 0.5
    subsets = subsets[subsets.any(axis=1)][: SWARM if len(cases) < 1000 else 6]
    fitness, table = KNNFitness(cases.values, cases.levels, cases.outcomes, folds, 5), prepared(cases)

    def validate(peer, chosen):
        for subset in chosen:
            cross_val_score(peer, table[:, subset], cases.outcomes, cv=PredefinedSplit(folds))

    peer = quickest(lambda **how: KNeighborsClassifier(5, **how), lambda peer: validate(peer, subsets[:1]))
    ours, theirs = timing.medians(lambda: fitness(subsets), lambda: validate(peer, subsets[:6]))
    timing.faster(f"Scoring one subset, {name}", ours / len(subsets), theirs / 6, times=times)


def peer_like(model, use):
    table, outcomes = prepared(model.cases), model.cases.outcomes
    return quickest(lambda **how: KNeighborsClassifier(model.k, **how).fit(table, outcomes), use)


def one_patient(scorer):
    model = scorer.classifier
    row = prepared(model.cases)[:1]

    def ask(peer):
        return peer.predict_proba(row), peer.kneighbors(row)

    peer, rows = peer_like(model, ask), scorer.columns(model.cases.findings, model.cases.values)
    patients = itertools.cycle(rows)
    vote, decision, explained, theirs = timing.medians(
        lambda: model.assess(scorer.own(next(patients))),
        lambda: scorer.score(next(patients)[None]),
        lambda: scorer.explain(next(patients)),
        lambda: ask(peer),
    )
    timing.faster("One patient: the vote, neighbours and influences", vote, theirs, times=9)
    timing.faster("One patient: the whole chain, diagnosis and next step", decision, theirs, times=3)
    timing.faster("The same, with neighbours, influences and next tests", explained, theirs, times=3)


def batch(scorer):
    model = scorer.classifier
    patients = grown(model.cases, 100_000)
    gaps = np.random.default_rng(2).random(patients.values.shape) < 0.2
    values, table = np.where(gaps, np.nan, patients.values), prepared(patients)
    for_chain = scorer.columns(patients.findings, values)
    peer = peer_like(model, lambda peer: peer.predict_proba(table[:10_000]))
    vote, decision, theirs = timing.medians(
        lambda: model.score(values), lambda: scorer.score(for_chain), lambda: peer.predict_proba(table)
    )
    timing.faster("100,000 patients, a fifth of their findings missing: the vote", vote, theirs, times=2)
    timing.faster("The same: the whole chain, diagnosis and next step", decision, theirs, times=2)


@threadpool_limits.wrap(1)  # as `heartdss` runs BLAS, whose idle threads would spin on the kernel's cores
def patterns(name, cases, missing=0.2, directed=False):
    """One patient with a pattern never met before, and then again."""
    model = Classifier.fit(cases, TrainingOptions(), directed=directed)
    model.warm_up()
    random = np.random.default_rng(3)
    patients = cases.values[:20] + np.where(random.random((20, len(cases.findings))) < missing, np.nan, 0)
    first, again = [], []
    for patient in patients:
        for taken in (first, again):
            start = time.perf_counter()
            model.assess(patient)
            taken.append(time.perf_counter() - start)
    figure = f"{timing.duration(np.median(first))}, then {timing.duration(np.median(again))}"
    timing.row(
        f"A new pattern, {missing:.0%} of findings missing, {name}",
        figure,
        "under 30 ms",
        np.median(first) < 0.03,
    )


def main():
    bundled = statlog.load()
    subset_scoring("270 rows", bundled, 500)
    subset_scoring("2,000 rows", grown(bundled, 2000), 20)
    subset_scoring("10,000 rows", grown(bundled, 10_000), 6)
    scorer = pathway.bundled("guideline")
    model = scorer.classifier
    one_patient(scorer)
    batch(scorer)
    patterns("Statlog", model.cases, directed=True)
    for name in ("soybean", "arrhythmia"):
        subset_scoring(name, getattr(real_cases, name)(), 10)
        patterns(name, getattr(real_cases, name)())
    patterns("arrhythmia", real_cases.arrhythmia(), 0.02)
    patterns("700,000 coronary cases", grown(model.cases, 700_000), directed=True)
    patterns("700,000 cases", grown(real_cases.cardio(), 700_000))


if __name__ == "__main__":
    main()
