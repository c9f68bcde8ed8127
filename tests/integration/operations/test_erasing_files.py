"""After a discard or a withdrawal, a search of the whole data folder finds nothing of the file."""

from tests import made_up, servers
from tests.site import wait_until

WORDS = (b"quokka", b"wombat", b"numbat", b"bilby", b"dunnart", b"potoroo")


def traces(site):
    if servers.EVERYWHERE:  # PostgreSQL's files are its own, so its rows are searched
        stored = site.command("dumpdata", "predictor", "sessions").stdout.encode()
    else:
        stored = b"".join(path.read_bytes() for path in site.data_dir.rglob("*") if path.is_file())
    return [word for word in WORDS if word in stored.lower()]


def test_nothing_of_a_file_remains(site):
    api = site.client("admin")
    table = made_up.hospital(80).assign(Wombat=["Numbat", "Bilby", "Bilby", "Numbat"] * 20)

    def upload(table, name):
        return api.post("datasets/", files={"file": (name, made_up.as_csv(table))}).json()["id"]

    def refused_answer(id):
        said = {"columns": {"Wombat": {"values": {"Dunnart": "x"}}}}
        errors = api.put(f"datasets/{id}/answers/", json={"answers": said}).json()["errors"]
        assert errors == [
            {"field": "answers.columns.Wombat.values", "message": "The column has no value “Dunnart”."}
        ]

    refused_answer(discarded := upload(table, "quokka.csv"))
    assert len(traces(site)) >= 4
    assert api.delete(f"datasets/{discarded}/").status_code == 204
    assert traces(site) == []

    refused_answer(withdrawn := upload(table, "quokka.csv"))
    answers = {"columns": {"Wombat": {"label": "Potoroo"}}}
    statement = {"outcome": "coronary", "population": "Made up", "answers": answers}
    assert api.post(f"datasets/{withdrawn}/confirm/", json=statement).json()["status"] == "ready"
    body = {"dataset": withdrawn, "model": "local", "options": {"search": "none", "folds": 2}}
    run = api.post("training-runs/", json=body).json()
    wait_until(lambda: api.get(f"training-runs/{run['id']}/").json()["status"] == "succeeded", 300)
    same_patients = upload(table.drop(columns="Wombat"), "other.csv")
    assert api.get(f"datasets/{same_patients}/").json()["reading"]["overlaps"][0]["dataset"] == "quokka"
    borrower = upload(table, "next.csv")
    assert "Potoroo" in api.get(f"datasets/{borrower}/").text

    assert api.delete(f"datasets/{withdrawn}/").status_code == 204
    assert "Potoroo" not in api.get(f"datasets/{borrower}/").text
    assert api.delete(f"datasets/{borrower}/").status_code == 204
    assert traces(site) == []
