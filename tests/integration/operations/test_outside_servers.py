"""How a site connects to PostgreSQL, PgBouncer and Redis."""

import psycopg
import pytest

from tests.drills import PATIENT, Crowd, ended, query, start_run
from tests.servers import PgBouncer, RedisOverTLS, shared_postgres
from tests.site import Site

pytestmark = pytest.mark.one_database

WAKE_ONE = "from predictor.jobs import celery_app; celery_app.top_up(1)"
# What a request does, on threads that then stay alive, as a web process's do.
HUNDRED_THREADS = """
import threading
from django.core.signals import request_finished
from django.db import connection
seen, all_done = set(), threading.Barrier(101, timeout=60)
def request():
    seen.add(connection.cursor().execute("SELECT pg_backend_pid()").fetchone())
    request_finished.send(None)
    all_done.wait()
for _ in range(100):
    threading.Thread(target=request).start()
all_done.wait()
print(len(seen))
"""


def test_connections_do_not_grow_with_the_threads_that_have_used_one(new_site):
    site = new_site(start=False, DATABASE_URL=shared_postgres().url())
    assert 1 <= int(site.command("shell", "--no-imports", "-c", HUNDRED_THREADS).stdout) <= 18


def test_a_site_works_through_pgbouncer(new_site, request):
    postgres = shared_postgres()
    bouncer, direct = PgBouncer(postgres).start(), postgres.new_database()
    site = new_site(start=False, DATABASE_URL=direct.replace(str(postgres.port), str(bouncer.port)))
    request.addfinalizer(bouncer.remove)
    request.addfinalizer(site.stop)  # first, or its worker would wait for the database to say goodbye
    api = site.start().client("admin")
    with Crowd(site, bodies=[PATIENT], most=100) as crowd:
        assert ended(api, start_run(api))["status"] == "succeeded"
    assert set(crowd.statuses) == {201}
    site.command("backup", "site.zip")
    assert query(site, "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'") == [(0,)]
    with psycopg.connect(direct) as fresh:
        assert fresh.execute("SHOW idle_in_transaction_session_timeout").fetchone() == ("1min",)
    assert "ERROR" not in site.log


@pytest.mark.parametrize(
    ("name", "trusted", "complaint"),
    [
        ("IP:127.0.0.1", True, ""),
        ("IP:127.0.0.1", False, "certificate verify failed"),
        ("DNS:another.example", True, "mismatch"),
    ],
)
def test_redis_over_tls_must_show_a_trusted_certificate_of_its_own(
    tmp_path, request, name, trusted, complaint
):
    redis = RedisOverTLS(name).start()
    request.addfinalizer(redis.remove)
    url = redis.url + (f"?ssl_ca_certs={redis.certificate}" if trusted else "")
    site = Site(tmp_path, {"REDIS_URL": url, "DATABASE_URL": ""})
    done = site.command("shell", "--no-imports", "-c", WAKE_ONE, check=False)
    assert bool(done.returncode) == bool(complaint), done.stderr
    assert complaint in done.stderr
