"""The dataset of a site's own work-ups, of whom only some were tested."""

from predictor.models import Dataset
from predictor.services.work_ups import outdated_cases
from tests import made_up
from tests.integration.evaluation.patients import MODEL, assess


def untested(user, table, **more):
    return assess(user, table, outcome=lambda _: None, **more)


def test_the_dataset_holds_the_stable_untested_work_ups_and_knows_whose_they_are(admin_api, admin):
    assess(admin, made_up.hospital(4))
    erased, voided, tested_later = untested(admin, made_up.hospital(3, 1))
    untested(admin, made_up.hospital(1, 2).assign(presentation="stable"))
    for presentation in ("unstable", "known_disease", "no_symptoms"):
        untested(admin, made_up.hospital(1, 3).assign(presentation=presentation))
    untested(admin, made_up.hospital(1, 4), reference="Example: anyone")

    made = admin_api.call("post", f"{MODEL}confirmed-cases/", expect=201)
    dataset = Dataset.objects.get(pk=made["id"])
    assert (dataset.rows, dataset.untested) == (4, 4)
    assert outdated_cases.datasets_holding([erased.pk]) == [dataset]

    admin_api.call("put", f"predictions/{tested_later.pk}/outcome/", {"outcome": "absent"})
    assert outdated_cases.count_in([dataset]) == {}
    admin_api.call("post", f"predictions/{voided.pk}/void/", {"reason": "Wrong patient"})
    admin_api.call("delete", f"predictions/{erased.pk}/", expect=204)
    assert outdated_cases.count_in([dataset]) == {dataset: 2}
