import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from rest_framework.test import APIClient

from predictor import jobs
from predictor.services.accounts import accounts
from tests import made_up


class Api(APIClient):
    """One user's REST client, in this process, with the steps that most tests start from."""

    default_format = "json"

    def __init__(self, user):
        super().__init__()
        self.user = user
        self.token = accounts.issue_token(user=None, account=user, name="Test")
        self.credentials(HTTP_AUTHORIZATION=f"Bearer {self.token}")

    def call(self, method, path, body=None, *, expect=200, **options):
        response = getattr(self, method)(f"/api/v1/{path}", body, **options)
        assert response.status_code == expect, response.content
        return (
            response.json()
            if response.get("Content-Type") == "application/json"
            else response.content.decode()
        )

    def refused(self, method, path, body=None, *, expect=400, **options):
        errors = self.call(method, path, body, expect=expect, **options)["errors"]
        return {error["field"]: error["message"] for error in errors}

    def assess(self, findings, **more):
        return self.call("post", "predictions/", {"findings": findings, **more}, expect=201)

    def send_file(self, path, content, *, expect, **fields):
        body = {"file": SimpleUploadedFile("hospital.csv", content), **fields}
        return self.call("post", path, body, expect=expect, format="multipart")

    def add_dataset(self, table, outcome="coronary", **more):
        content = table if isinstance(table, bytes) else made_up.as_csv(table)
        dataset = self.send_file("datasets/", content, expect=201)
        statement = {"outcome": outcome, "population": "Made-up patients", "accept_proposals": True, **more}
        return self.call("post", f"datasets/{dataset['id']}/confirm/", statement)

    def statlog(self):
        return next(each for each in self.call("get", "datasets/")["results"] if each["name"] == "statlog")

    def train(self, *datasets, model="coronary", **options):
        """Returns the ended run. This process does the worker's part."""
        body = {"datasets": [dataset["id"] for dataset in datasets], "model": model, "options": options}
        return self.finish(self.call("post", "training-runs/", body, expect=202))

    def finish(self, run):
        jobs.run_due()
        return self.call("get", f"training-runs/{run['id']}/")

    def go_live(self, *datasets, **options):
        run = self.train(*datasets, **options)
        assert run["status"] == "succeeded", run["error"]
        return self.call(
            "post", f"models/{run['model']}/versions/{run['version']}/activate/", {"reason": "Test"}
        )


@pytest.fixture
def api(prepared, clinician):
    return Api(clinician)


@pytest.fixture
def admin_api(prepared, admin):
    return Api(admin)


@pytest.fixture
def colleague_api(prepared):
    return Api(accounts.add_user(user=None, username="colleague", role="clinician", password=None))
