from heartdss.runtime.management.commands import web


class Command(web.Command):
    help = "Starts the web server, a Celery worker and the sweeper. Ctrl-C stops them all."

    may_upgrade = True
    companions = ("heartdss.runtime.worker.work", "heartdss.runtime.sweeper.run")
