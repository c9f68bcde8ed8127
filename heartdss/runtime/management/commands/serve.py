import threading
from contextlib import AbstractContextManager

from heartdss.runtime import sweeper
from heartdss.runtime.management.commands import web
from heartdss.runtime.processes import kept_running


class Command(web.Command):
    help = "Starts the web server, a Celery worker and the sweeper. Ctrl-C stops them all."

    def companions(self) -> AbstractContextManager[None]:
        threading.Thread(target=sweeper.run, daemon=True).start()
        return kept_running("heartdss.runtime.worker.work")
