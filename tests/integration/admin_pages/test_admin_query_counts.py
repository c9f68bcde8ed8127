from django.db import connection
from django.test.utils import CaptureQueriesContext

from predictor.clinical.examples import EXAMPLES
from predictor.services.accounts import accounts
from predictor.services.versions import serving
from predictor.services.work_ups import predictions, results
from tests import made_up

VERSION = "/admin/models/coronary/versions/1/"


def test_no_page_makes_more_queries_as_its_rows_grow(desk, admin, bundled):
    def add_one_of_everything(n):
        dataset = desk.add_dataset(made_up.hospital(40, n), f"ward{n}.csv")
        desk.upload(made_up.hospital(40, n))
        for chosen, name in ((bundled, "coronary"), (dataset, "+")):
            version = desk.train(chosen, model=name, new_name=f"ward{n}", search="none", folds=2)
        desk.post(f"/admin/models/coronary/versions/{n + 2}/", {"reason": "For a test"})
        desk.post(VERSION)
        desk.post(f"{VERSION}tests/", {"dataset": dataset.pk})
        accounts.add_user(user=admin, username=f"user{n}", role="clinician", password=None)
        accounts.issue_token(user=admin, account=admin, name=str(version))
        made = predictions.assess(
            user=admin, model=serving.live("coronary"), findings=EXAMPLES["Normal work-up"]
        )
        results.record(user=admin, work_up=made.work_up, outcome="absent")

    def queries(address):
        desk.open(address)  # opens whatever stored model it needs
        with CaptureQueriesContext(connection) as made:
            assert desk.client.get(address).status_code == 200
        return len(made)

    pages = [
        *(
            f"/admin/{page}"
            for page in ("", "datasets/", "runs/", "runs/new/", "models/", "users/", "audit/")
        ),
        *(VERSION + page for page in ("", "tests/", "monitoring/")),
        *(f"/admin/datasets/{bundled.pk}/{page}" for page in ("", "withdraw/")),
        f"/admin/users/{admin.pk}/",
        "/admin/models/coronary/",
        "/models/coronary/versions/1/",
    ]
    add_one_of_everything(0)
    before = {page: queries(page) for page in pages}
    for n in (1, 2):
        add_one_of_everything(n)
    assert {page: queries(page) for page in pages} == before
