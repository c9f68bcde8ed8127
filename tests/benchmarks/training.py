"""The search beside pyswarms and niapy, and whole training runs from 270 to 700,000 cases."""

import contextlib
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from unittest.mock import patch

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import minmax_scale

from predictor.clinical import archive, statlog
from predictor.learning import PaperKNN, PSOSelector, training
from predictor.learning.knn import storage
from predictor.learning.options import TrainingOptions
from predictor.learning.validation import design
from tests import real_cases
from tests.benchmarks.timing import duration, faster, medians, row, within

OPTIONS = TrainingOptions()
KNN = KNeighborsClassifier(5)
FOLDS = StratifiedKFold(10, shuffle=True, random_state=0)


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def knn_accuracy(X, y):
    return cross_val_score(KNN, X, y, cv=FOLDS).mean()


def cached_error(X, y):
    error = cache(lambda bits: 1 - knn_accuracy(X[:, np.array(bits)], y) if any(bits) else 1.0)
    return lambda position: error(tuple(position > 0.5))


def pyswarms_search(X, y):
    error = cached_error(X, y)
    np.random.seed(1)  # noqa: NPY002 (pyswarms draws from the global generator)
    # pyswarms opens a log file in the current folder.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        from pyswarms.discrete import BinaryPSO

        swarm = BinaryPSO(100, X.shape[1], {"c1": 2, "c2": 2, "w": 0.9, "k": 100, "p": 2})
        return swarm.optimize(lambda all_: np.array([error(one) for one in all_]), 50, verbose=False)[1] > 0.5


def niapy_search(X, y):
    from niapy.algorithms.basic import ParticleSwarmOptimization
    from niapy.problems import Problem
    from niapy.task import Task

    class Selection(Problem):
        _evaluate = staticmethod(cached_error(X, y))

    swarm = ParticleSwarmOptimization(population_size=100, seed=1)
    return swarm.run(Task(Selection(X.shape[1], 0, 1), max_iters=50))[0] > 0.5


def search_and_small_run():
    cases = statlog.load()
    X, y = minmax_scale(cases.values), cases.outcomes
    peers = {"pyswarms": timed(lambda: pyswarms_search(X, y)), "niapy": timed(lambda: niapy_search(X, y))}
    selector = PSOSelector(fitness="knn", n_neighbors=5, cv=FOLDS)
    search, run = medians(lambda: selector.fit(X, y), lambda: training.train(cases, OPTIONS, coronary=True))
    name = min(peers, key=lambda name: peers[name][0])
    faster(f"Statlog, 100 x 50 search, 5-NN fitness; beside {name}", search, peers[name][0], times=2)
    subsets = {"ours": selector.get_support(), **{name: subset for name, (_, subset) in peers.items()}}
    fresh = RepeatedStratifiedKFold(n_splits=10, n_repeats=5, random_state=1)
    # Each search suits its own classifier. Every case tied with the fifth votes in ours, which favours a few
    # coarse findings; scikit-learn takes whichever five it meets first.
    for judge, ours in (("its own 5-NN", PaperKNN(5)), ("scikit-learn's", KNN)):
        scores = {
            name: cross_val_score(ours if name == "ours" else KNN, X[:, subset], y, cv=fresh).mean()
            for name, subset in subsets.items()
        }
        figure = ", ".join(f"{name} {score:.1%}" for name, score in scores.items())
        target = () if ours is KNN else ("within 1 point", scores["ours"] >= max(scores.values()) - 0.01)
        row(f"  each subset on fresh folds, by {judge}", figure, *target)
    faster("Default run on Statlog; beside one pyswarms search", run, peers["pyswarms"][0], times=10)


def like_cardio(count, seed):
    """Its rows with new measurements and newly drawn outcomes, so that no twin gives a case away."""
    cases, random = real_cases.cardio(), np.random.default_rng(seed)
    risk = HistGradientBoostingClassifier(max_iter=30, random_state=0).fit(cases.values, cases.outcomes)
    values = cases.values[random.integers(len(cases), size=count)]
    for name, spread in {"age": 200, "height": 2, "weight": 2, "ap_hi": 3, "ap_lo": 3}.items():
        values[:, cases.names.index(name)] += random.normal(0, spread, count).round()
    outcomes = random.random(count) < risk.predict_proba(values)[:, 1]
    return replace(cases, values=values, outcomes=outcomes.astype(int))


def measured_run(cases):
    training.train(statlog.load(), OPTIONS)  # loads the libraries, as a worker does only once
    start = time.perf_counter()
    model, report, _ = training.train(cases, OPTIONS)
    model.to_bytes()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, peak / 1e9, report


def in_new_process(cases):
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(measured_run, cases).result()


def final_model_auc(cases, unseen):
    _, arrays = archive.unpack(training.run_step(cases, OPTIONS, 0, lambda *_: None), training.FORMAT)
    model = storage.from_bytes(arrays["classifier"].tobytes())
    return roc_auc_score(unseen.outcomes, model.probabilities(unseen.columns(model.cases.names).values)[:, 1])


def large_runs():
    cardio, large, unseen = real_cases.cardio(), like_cardio(700_000, 1), like_cardio(100_000, 2)
    # Unscaled, the peer's tree is quicker, though its answers are worse. The quicker one is the yardstick.
    peer = min(
        timed(lambda X=X: knn_accuracy(X, cardio.outcomes))[0]
        for X in (cardio.values, minmax_scale(cardio.values))
    )
    seconds, peak, _ = in_new_process(cardio)
    within("Default run on 70,000 cases; beside 10-fold 5-NN", seconds, peer, times=1)
    row("  peak memory", f"{peak:.2f} GB", "under 1 GB", peak < 1)
    large_seconds, peak, report = in_new_process(large)
    within("Default run on 700,000 cases; beside that on 70,000", large_seconds, seconds, times=12)
    row("  peak memory", f"{peak:.2f} GB", "under 4 GB", peak < 4)

    sampled = final_model_auc(large, unseen)
    with patch.multiple(design, MOST_CASES=len(large), MOST_VALUES=large.values.size):
        whole = final_model_auc(large, unseen)
    for work, auc in (("AUC on new cases", sampled), ("reported AUC", report["metrics"]["auc"])):
        figure = f"{auc:.4f} against {whole:.4f} unsampled"
        row(
            f"  {work}, with a sample of {report['sample']:,}",
            figure,
            "at most 0.005 less",
            auc >= whole - 0.005,
        )


def new_patterns():
    for name in ("framingham", "soybean", "arrhythmia"):
        seconds, (model, *_) = timed(lambda name=name: training.train(getattr(real_cases, name)(), OPTIONS))
        row(f"Default run on {name}", duration(seconds))
        patterns = np.random.default_rng(0).random((11, len(model.classifier.cases.findings))) < 0.4
        taken = np.median([timed(lambda p=p, model=model: model.performance(p))[0] for p in patterns])
        row(
            "  its performance for a new pattern of missing findings",
            duration(taken),
            "under 25 ms",
            taken < 0.025,
        )


def main():
    search_and_small_run()
    new_patterns()
    large_runs()


if __name__ == "__main__":
    main()
