"""Writes a facts page's summary: whom a version is for, what it rests on, and how far to trust it."""

from collections.abc import Iterator

from predictor.learning.validation.verdicts import FEWEST_TO_TELL
from predictor.web.facts.chain_presenter import MEASURED, PUBLISHED
from predictor.web.facts.presenter import FactsPresenter


def overview(facts: FactsPresenter) -> dict[str, str]:
    """Returns each paragraph, by its heading."""
    return {
        "Whom it is for": " ".join(_use(facts)),
        "What it rests on": " ".join(_basis(facts)),
        "How far to trust it": " ".join(_trust(facts)),
    }


def _use(facts: FactsPresenter) -> Iterator[str]:
    version = facts.version
    yield version.outcome.use_in_brief
    if population := version.population.rstrip(". "):
        yield f"Its population: {population}."


def _basis(facts: FactsPresenter) -> Iterator[str]:
    version, steps = facts.version, facts.chain and facts.chain.steps
    if not steps:
        yield f"The outcomes of the most similar of {version.rows:,} past cases."
        return
    for basis, lead in (PUBLISHED, "From publications"), (MEASURED, f"From {version.rows:,} past cases"):
        if names := [step.detail or step.text for step, source, _ in steps.rows if source.text == basis]:
            yield f"{lead}: {'; '.join(names)}."


def _trust(facts: FactsPresenter) -> Iterator[str]:
    version, report = facts.version, facts.report
    # The version's overall AUC needs every one of its tests, which few patients have.
    history = report["guideline"]
    if history and history.get("same_findings") and history["model"]["cases"] >= FEWEST_TO_TELL:
        given, auc = "given only what the guideline reads", history["model"]["metrics"]["auc"]
    else:
        given, auc = "with every finding that they had", report["metrics"]["auc"]
    if auc is not None:
        yield f"In cross-validation on past cases, {given}, its AUC was {auc:.2f}; 0.5 is chance."
    if version.shifted:
        yield "Its level has not been fitted to this site's patients."
    yield f"It has {'' if facts.tested else 'not '}been tested on other patients."
    if facts.chain:
        yield "No cardiologist has reviewed its rules."
    yield "It has no regulatory clearance."
