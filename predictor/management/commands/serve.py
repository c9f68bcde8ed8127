import threading
from contextlib import AbstractContextManager

from heartdss.processes import kept_running
from predictor.management.commands import web
from predictor.services import sweeping


class Command(web.Command):
    help = "Starts the web server, a Celery worker and the sweeper. Ctrl-C stops them all."

    def companions(self) -> AbstractContextManager[None]:
        threading.Thread(target=sweeping.run, daemon=True).start()
        return kept_running("heartdss.worker.work")
