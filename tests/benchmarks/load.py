"""Clients for a real site on loopback. They use the standard library's, whose own cost is the smallest."""

import http.client
import itertools
import json
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from tests import made_up
from tests.site import ROOT, Site


@contextmanager
def empty_site(**env):
    with tempfile.TemporaryDirectory() as folder, closing(Site(folder, {"PYTHONPATH": ROOT, **env})) as site:
        del site.env["HEARTDSS_WEB_PROCESSES"]  # the product's default, not the tests'
        yield site


def patients(count=500):
    """Request bodies. A third have every finding, a third lack the imaging, and a third lack one scan."""
    table = made_up.hospital(count, seed=99).drop(columns="outcome").replace({"yes": True, "no": False})
    gaps = itertools.cycle([{}, {"vessels": None, "thallium": None}, {"vessels": None}])
    return [{"findings": row | next(gaps)} for row in table.to_dict("records")]


def post_times(site, path, bodies, *, clients=1):
    """The time of each request, with the bodies shared among that many clients."""
    headers = {"Authorization": f"Bearer {site.token('clinician')}", "Content-Type": "application/json"}

    def send(share):
        times = []
        with closing(http.client.HTTPConnection("127.0.0.1", site.port, timeout=120)) as connection:
            for body in [json.dumps(body).encode() for body in share]:
                start = time.perf_counter()
                connection.request("POST", f"/api/v1/{path}", body, headers)
                response = connection.getresponse()
                content = response.read()
                times.append(time.perf_counter() - start)
                assert response.status == 201, content
        return times

    with ThreadPoolExecutor(clients) as pool:
        return [
            each for times in pool.map(send, [bodies[at::clients] for at in range(clients)]) for each in times
        ]


def median_post(site, path, bodies):
    return statistics.median(post_times(site, path, bodies))


def finished(client, path):
    """Polls a run, batch or dataset until no work on it is left."""
    deadline = time.monotonic() + 1800
    while (found := client.get(path).json())["status"] in ("queued", "running", "reading"):
        assert time.monotonic() < deadline, found
        time.sleep(0.05)
    assert not found["error"], found["error"]
    return found


def add_dataset(client, content):
    path = f"datasets/{client.post('datasets/', files={'file': ('made-up.csv', content)}).json()['id']}/"
    finished(client, path)
    statement = {"outcome": "coronary", "population": "Made-up patients", "accept_proposals": True}
    client.post(path + "confirm/", json=statement).raise_for_status()
    return finished(client, path)["id"]
