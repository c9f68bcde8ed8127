"""Putting a real site to work, and looking inside it."""

import itertools
import sqlite3
import threading
from collections import Counter
from contextlib import closing, suppress

import httpx
import psutil
import psycopg

from tests.benchmarks.load import patients
from tests.servers import wait_until
from tests.site import PASSWORD

PATIENT = {"findings": {"chest_pain": "typical_angina", "max_heart_rate": 128, "st_depression": 1.8}}


def query(site, statement, *values):
    """Straight to its database, with %s for each value."""
    if url := site.env.get("DATABASE_URL"):
        connection = psycopg.connect(url)
    else:
        connection = sqlite3.connect(site.data_dir / "heartdss.sqlite3", timeout=60)
        statement = statement.replace("%s", "?")
    with closing(connection):
        cursor = connection.execute(statement, values)
        rows = cursor.fetchall() if cursor.description else []
        connection.commit()
    return rows


def count(site, table, where="TRUE"):
    return query(site, f"SELECT count(*) FROM predictor_{table} WHERE {where}")[0][0]


def worker_processes(site, how_many=1):
    def found():
        pids = [int(name.rpartition(":")[2]) for (name,) in query(site, "SELECT name FROM predictor_worker")]
        alive = [process for running in site.started for process in running.family() if process.pid in pids]
        return len(alive) >= how_many and alive

    return wait_until(found, explain=lambda: site.log)


def web_processes(site):
    found = []
    for process in site.server.family():
        with suppress(psutil.Error):
            if any(each.status == psutil.CONN_LISTEN for each in process.net_connections()):
                found.append(process)
    return found


def sign_in(browser, name, password=PASSWORD, **options):
    token = browser.get("/sign-in/", **options).cookies["csrftoken"]
    form = {"username": name, "password": password, "csrfmiddlewaretoken": token}
    return browser.post("/sign-in/", data=form, **options)


def start_run(admin, model="coronary", **options):
    """On the bundled patients. Gives the run's address."""
    response = admin.post(
        "training-runs/", json={"dataset": 1, "model": model, "options": {"folds": 2} | options}
    )
    assert response.status_code == 202, response.text
    return f"training-runs/{response.json()['id']}/"


def ended(admin, run):
    def latest():
        return admin.get(run).json()

    wait_until(lambda: latest()["finished_at"], 300, latest)
    return latest()


def answer_of(prediction):
    """Without what differs between two assessments of one patient."""
    return {key: value for key, value in prediction.items() if key not in ("id", "created_at", "work_up")}


class Crowd:
    """Clinicians who ask for one prediction after another, until the block ends or `most` are made."""

    def __init__(self, site, clients=4, most=100_000, bodies=None):
        self.answers, self.statuses = [], Counter()
        self._bodies = iter(list(itertools.islice(itertools.cycle(bodies or patients()), most)))
        self._leaving, self._counting = threading.Event(), threading.Lock()
        self._threads = [
            threading.Thread(target=self._ask, args=[site.client("clinician")]) for _ in range(clients)
        ]

    def _ask(self, client):
        for body in self._bodies:
            try:
                response = client.post("predictions/", json=body)
                status = response.status_code
            except httpx.TransportError:
                status = "no answer"
            with self._counting:
                self.statuses[status] += 1
                if status == 201:
                    answer = response.json()
                    self.answers.append({key: answer[key] for key in ("id", "model", "probability", "vote")})
            if self._leaving.wait(0 if status == 201 else 0.05):
                return

    @property
    def asking(self):
        return any(thread.is_alive() for thread in self._threads)

    def await_more(self, answers=30):
        enough = len(self.answers) + answers
        wait_until(lambda: len(self.answers) >= enough, explain=lambda: self.statuses)

    def lost_by(self, site):
        stored = {str(key).replace("-", "") for (key,) in query(site, "SELECT id FROM predictor_prediction")}
        return {answer["id"].replace("-", "") for answer in self.answers} - stored

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._leaving.set()
        for thread in self._threads:
            thread.join()


def half_written(site):
    """An assessment and its audit row are one transaction."""
    return count(site, "prediction") != count(site, "auditevent", "action = 'assessed'")
