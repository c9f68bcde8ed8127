"""The nested results from which the default fitness and classifier are chosen."""

from dataclasses import replace

import numpy as np

from predictor.clinical import statlog
from predictor.clinical.diagnosis import CORONARY_CLASSES
from predictor.learning import training
from predictor.learning.options import TrainingOptions
from tests import real_cases

CANDIDATES = {
    "Regression fit": TrainingOptions(fitness="regression"),
    "CFS": TrainingOptions(fitness="cfs"),
    "KNN accuracy": TrainingOptions(fitness="knn"),
    "Regression fit, ensemble": TrainingOptions(fitness="regression", classifier="ensemble"),
    "No search": TrainingOptions(search="none"),
}
DATASETS = {
    "Statlog": statlog.load,
    "Z-Alizadeh Sani": real_cases.z_alizadeh,
    "Framingham": real_cases.framingham,
    "Labor": real_cases.labor,
    "Soybean": real_cases.soybean,
    "Arrhythmia": real_cases.arrhythmia,
}


def figures(cases, options):
    # Small tables get three seeds, as their folds matter most. A KNN search of the others takes minutes.
    for seed in (1, 2, 3) if cases.values.size < 20_000 else (1,):
        coronary = cases.classes == CORONARY_CLASSES
        model, report, _ = training.train(cases, replace(options, seed=seed), coronary=coronary)
        yield report["metrics"]["auc"], report["metrics"]["brier"], len(model.classifier.cases.findings)


def main():
    print("Nested AUC / Brier (findings in the final model)", *DATASETS, "Mean", sep=" | ")
    for name, options in CANDIDATES.items():
        means = [np.mean(list(figures(load(), options)), axis=0) for load in DATASETS.values()]
        cells = ("{:.3f} / {:.3f} ({:.0f})".format(*each) for each in (*means, np.mean(means, axis=0)))
        print(name, *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
