"""Defines a training run's options. The form and the API derive their fields from it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any, Self


class TrainingError(ValueError):
    """No model can be trained from these cases or options. The message is for an admin."""


def _choice(default: str, label: str, **choices: str) -> Any:
    return field(default=default, metadata={"label": label, "choices": choices})


def _number(default: float | None, label: str, low: float, high: float, hint: str = "") -> Any:
    return field(default=default, metadata={"label": label, "range": (low, high), "hint": hint})


@dataclass(frozen=True)
class TrainingOptions:
    required: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    start: str = _choice(
        "auto",
        "Where the estimate starts",
        auto="Choose from the data",
        guideline="The guideline's likelihood, adjusted to these patients",
        cases="The cases' own vote",
    )
    search: str = _choice(
        "pso",
        "Search for findings",
        pso="Geometric PSO",
        velocity_pso="Velocity PSO",
        genetic="Genetic search",
        none="None: use every finding",
    )
    fitness: str = _choice(
        "regression",
        "Fitness",
        regression="Regression fit (AIC)",
        cfs="Correlation (CFS), as in the paper",
        knn="Cross-validated KNN",
    )
    particles: int = _number(100, "Particles", 2, 1000)
    generations: int = _number(50, "Generations", 1, 1000)
    v_max: float = _number(4.0, "Largest velocity", 0.1, 20, "For velocity PSO.")
    classifier: str = _choice(
        "case_knn",
        "Classifier",
        case_knn="Clinical KNN",
        ensemble="Ensemble over the best subsets",
        paper_knn="The paper's KNN",
    )
    k: int | None = _number(
        None,
        "Neighbours",
        1,
        1000,
        "Leave empty to choose by leave-one-out. "
        "In a coronary model every case votes, and this many are listed.",
    )
    distance: str = _choice(
        "euclidean", "Distance in the paper's KNN", euclidean="Euclidean", cosine="Cosine"
    )
    scaling: str = _choice(
        "normalise",
        "Numbers in the paper's KNN",
        normalise="Normalise to 0 to 1",
        equal_width="Ten equal-width bins",
        mdl="MDL bins",
    )
    outliers: str = _choice("flag", "Outlying cases (IQR filter)", flag="Flag them", drop="Leave them out")
    folds: int = _number(10, "Validation folds", 2, 20)
    seed: int = _number(1, "Random seed", 0, 2**31 - 1)

    def keeping(self, names: Collection[str], *, among: Sequence[str]) -> Self:
        """Returns options that skip the search and use just `names`, out of the findings in `among`."""
        return replace(
            self,
            search="none",
            classifier="case_knn" if self.classifier == "ensemble" else self.classifier,
            required=(),
            excluded=tuple(name for name in among if name not in names),
        )

    def check(self, names: Sequence[str] = ()) -> None:
        """Raises TrainingError unless every option is possible for cases with findings of these names."""
        for option in fields(self):
            value, about = getattr(self, option.name), option.metadata
            if "choices" in about and value not in list(about["choices"]):
                raise TrainingError(f"{about['label']}: must be one of {', '.join(about['choices'])}.")
            if "range" in about and not (value is None and option.default is None):
                kind, words = (Real, "a number") if option.type is float else (Integral, "a whole number")
                low, high = about["range"]
                if isinstance(value, bool) or not isinstance(value, kind) or not low <= value <= high:
                    raise TrainingError(f"{about['label']}: must be {words} from {low:,} to {high:,}.")
        for name in (*self.required, *self.excluded):
            if name not in names:
                raise TrainingError(f"These cases have no finding named “{name}”.")
            if name in self.required and name in self.excluded:
                raise TrainingError(f"“{name}” cannot be both required and excluded.")
        if self.classifier == "ensemble" and self.search == "none":
            raise TrainingError("An ensemble is built on a search's best subsets, so it needs a search.")
