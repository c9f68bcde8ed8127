"""The accuracy figures of docs/evidence.md, each beside its baseline."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold

from predictor.clinical import archive, statlog
from predictor.learning import training
from predictor.learning.knn.classifier import Classifier
from predictor.learning.options import TrainingOptions
from predictor.learning.paper.experiments import PAPER, cross_validated, statlog_as_numbers
from predictor.learning.selection.search import fitness_of, select
from predictor.learning.validation import baselines, metrics
from predictor.learning.validation.design import Design
from predictor.learning.validation.evaluation import Scored, evaluate, predict
from tests import pathway, real_cases
from tests.benchmarks.timing import row
from tests.made_up_clinic import LIKE_THE_GUIDELINE, SICKER_WITH_A_MARKER, clinic
from tests.real_cases import BUNDLED_NINE, PAPER_SEVEN
from tests.real_data import real_file

DEFAULT = TrainingOptions()
BUNDLED = TrainingOptions(fitness="cfs")


def whole_chain(cases, patients):
    scorer = pathway.chained(cases)
    return scorer.probabilities(scorer.columns(cases.findings, patients))


def vote_alone(cases, patients):
    return Classifier.fit(cases, DEFAULT, directed=True).probabilities(patients)


def logistic_on_recorded(cases, patients):
    """Refitted for each pattern of missing findings."""
    probabilities = np.empty((len(patients), len(cases.classes)))
    for recorded in np.unique(~np.isnan(patients), axis=0):
        alike = (np.isnan(patients) != recorded).all(axis=1)
        known = cases.columns(np.array(cases.names)[recorded])
        probabilities[alike] = baselines.logistic(known, patients[np.ix_(alike, recorded)])
    return probabilities


MODELS = {
    "HeartDSS": whole_chain,
    "its vote alone": vote_alone,
    "logistic": logistic_on_recorded,
    "paper's KNN": baselines.paper_knn,
}


def three(figures):
    return f"AUC {figures['auc']:.3f}, Brier {figures['brier']:.5f}, accuracy {figures['accuracy']:.1%}"


def the_papers_parts():
    numbers, weka = statlog_as_numbers(), pd.read_csv(real_file("weka/statlog-ibk-predictions.csv"))
    same = [
        (cross_validated(cases, k, replace(PAPER, k=k)).argmax(axis=1) == weka[f"{name}_k{k}"]).sum()
        for name, cases in (("all", numbers), ("seven", numbers.columns(PAPER_SEVEN)))
        for k in (1, 3, 5)
    ]
    work = "Same as WEKA, of 270: k = 1, 3, 5 on 13 findings, then on 7"
    row(work, ", ".join(map(str, same)), "at least 268", min(same) >= 268)

    cases, every = statlog.load(), np.array(list(product([False, True], repeat=13)))
    table, none = (cases.values, cases.levels, cases.outcomes), np.zeros(13, bool)
    cfs, seven = fitness_of("cfs", *table, seed=1), np.isin(cases.names, PAPER_SEVEN)
    for form, fitness, theirs in (
        ("numbers", fitness_of("cfs", numbers.values, numbers.levels, numbers.outcomes, seed=1), 0.336281),
        ("categories", cfs, 0.316330),
    ):
        merit = fitness(every).max()
        row(
            f"Best CFS merit, codes as {form}",
            f"{merit:.6f}",
            f"WEKA's {theirs:.6f}",
            round(merit, 6) == theirs,
        )
    for search in ("pso", "velocity_pso", "genetic"):
        found = [
            select(cfs, none, replace(DEFAULT, search=search, seed=seed)).subsets[0] for seed in range(100)
        ]
        count = (np.array(found) == seven).all(axis=1).sum()
        row(f"Seeds of 100 on which {search} finds the paper's seven", str(count), "at least 90", count >= 90)
    knn = fitness_of("knn", *table, seed=1)
    best = knn(every).max()
    mean = np.mean([select(knn, none, replace(DEFAULT, seed=seed)).merit for seed in range(10)])
    figure = f"{mean:.2%} against {best:.2%} by trying all"
    row("PSO with the KNN fitness, mean of 10 seeds", figure, "within 1 point", mean >= best - 0.01)


def repeated(cases, model):
    """The mean figures of 10 folds, repeated 5 times."""
    splits = RepeatedStratifiedKFold(n_splits=10, n_repeats=5, random_state=0)
    predicted = np.empty((5, len(cases), 2))
    for at, (known, unseen) in enumerate(splits.split(cases.values, cases.outcomes)):
        predicted[at // 10, unseen] = model(cases.rows(known), cases.values[unseen])
    return pd.DataFrame([metrics.summarise(cases.outcomes, each)["metrics"] for each in predicted]).mean()


def tested(scorer, cases):
    return evaluate(Scored(cases, scorer.classifier.cases.findings, **predict(scorer, cases)))


def statlog_nine():
    for name, model in MODELS.items():
        mean = repeated(statlog.load().columns(BUNDLED_NINE), model)
        target = (
            ("0.900, 0.123", mean["auc"] >= 0.9 and mean["brier"] <= 0.123) if model is whole_chain else ()
        )
        row(f"Statlog, the nine, 5 x 10 folds: {name}", three(mean), *target)


def hungary():
    known, everything = statlog.load().columns(BUNDLED_NINE), real_cases.hungary()
    unseen, diseased = everything.columns(BUNDLED_NINE), everything.outcomes == 1
    for name, model in MODELS.items():
        predicted = model(known, unseen.values)
        risks, figures = predicted[:, 1], metrics.summarise(unseen.outcomes, predicted)["metrics"]
        target = ("0.890, 0.122", figures["auc"] >= 0.89 and figures["brier"] <= 0.122)
        row(f"Statlog to Hungary: {name}", three(figures), *(target if model is whole_chain else ()))
        row("", f"{(risks[diseased] <= 0.5).sum()} missed, {(risks[~diseased] > 0.5).sum()} false alarms")
    report = tested(pathway.bundled("cases"), everything)
    for group in report["subgroups"][:2]:
        row(
            f"  {group['cases']} {group['name']}",
            f"{group['predicted']:.1%} predicted, {group['observed']:.1%} observed",
        )
    count, missed = report["ruled_out"]["cases"], report["ruled_out"]["with_disease"]
    row(
        "  called unlikely",
        f"{count}, of whom {missed} had disease",
        "44, at most 4",
        count >= 44 and missed <= 4,
    )


def both_starts():
    """These hospitals had far more disease than a clinic, so the guideline's start is judged by AUC alone."""
    restarted = training.restart(pathway.bundled("cases").classifier, statlog.load(), BUNDLED, "guideline")
    row("Nested: Statlog, the guideline's start at its own level", three(restarted.report["metrics"]))
    for name, cases in (
        ("Hungary", real_cases.hungary()),
        ("Z-Alizadeh Sani", real_cases.z_alizadeh_history()),
    ):
        for start in ("cases", "guideline"):
            report = tested(pathway.bundled(start), cases)
            rates, unlikely = report["rates"], report["ruled_out"]
            row(f"Statlog to {name}, the {start} start", three(report["metrics"]))
            row("", f"{rates['predicted']:.0%} predicted, {rates['observed']:.0%} observed")
            row("", f"{unlikely['cases']} called unlikely, of whom {unlikely['with_disease']} had disease")


def shuffled_aucs(cases, options, coronary=True):
    """Only the folds are run, because a final search that finds nothing would rightly refuse the run."""
    for seed in range(10):
        shuffled = replace(cases, outcomes=np.random.default_rng(seed).permutation(cases.outcomes))
        folds, predicted = Design.of(shuffled, options).folds, np.empty((len(cases), 2))
        for fold in range(options.folds):
            result = training.run_step(shuffled, options, fold + 1, lambda *_: None, coronary=coronary)
            predicted[folds == fold] = archive.unpack(result, training.FORMAT)[1]["probabilities"]
        yield metrics.summarise(shuffled.outcomes, predicted)["metrics"]["auc"]


def nested():
    runs = {
        "Statlog, the bundled model": (statlog.load(), BUNDLED, True),
        "Z-Alizadeh Sani": (real_cases.z_alizadeh(), DEFAULT, True),
        "Framingham": (real_cases.framingham(), DEFAULT, False),
        "Cardiovascular, 70,000": (real_cases.cardio(), DEFAULT, False),
        "kaggle1025, repeats kept": (real_cases.kaggle1025(), DEFAULT, True),
    }
    for name, (cases, options, is_coronary) in runs.items():
        report = training.train(cases, options, coronary=is_coronary).report
        own, (low, high) = report["metrics"], report["intervals"]["auc"]
        target = ("AUC within 0.02", own["auc"] >= report["baselines"]["logistic"]["metrics"]["auc"] - 0.02)
        if name.startswith("kaggle"):
            target = ("below 90%", own["accuracy"] < 0.9)
        row(f"Nested: {name}", three(own), *target)
        row(
            "  its AUC's interval and calibration slope",
            f"{low:.3f} to {high:.3f}; {own['calibration_slope']:.2f}",
        )
        for baseline, figures in report["baselines"].items():
            row(f"  {baseline}", three(figures["metrics"]))
    for name, cases in (("Statlog", statlog.load()), ("Z-Alizadeh Sani", real_cases.z_alizadeh())):
        auc = np.mean(list(shuffled_aucs(cases, DEFAULT)))
        row(f"Nested: {name}, mean of 10 shuffles", f"AUC {auc:.3f}", "0.45 to 0.55", 0.45 <= auc <= 0.55)


def registries():
    """Default runs on simulated registries in which few were tested, judged on fresh patients."""
    for name, kind in (("like the guideline", LIKE_THE_GUIDELINE), ("sicker", SICKER_WITH_A_MARKER)):
        fresh = clinic(20_000, 99, **kind)
        judged = {"published chain": [fresh.judge(pathway.bundled("guideline"))]}
        for size in (150, 3000):
            learned = (pathway.trained(clinic(size, seed, **kind).registry, DEFAULT) for seed in range(10))
            judged[f"{size} patients"] = list(map(fresh.judge, learned))
        for source, figures in judged.items():
            brier, error = np.mean(figures, axis=0)
            row(f"A clinic that is {name}: {source}", f"Brier {brier:.4f}, from the history {error:+.1%}")


def main():
    the_papers_parts()
    statlog_nine()
    hungary()
    both_starts()
    nested()
    registries()


if __name__ == "__main__":
    main()
