"""The `heartdss` command, whose workers misbehave in a run that has one of these seeds."""

import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from unittest import mock

from heartdss.cli import main

HELD, RAISES, DIES, HANGS_ONCE = 901, 902, 903, 904
PRIVATE = "Mrs " + "Quillfeather"  # in two parts, because a traceback may show lines of code


def sabotage():
    from predictor.learning import training

    run_step = training.run_step

    def misbehave(cases, options, step, on_generation, **more):
        if options.seed == HELD:  # each step works on until the test lets that step, or all, go
            Path(f"holding-{os.getpid()}").touch()
            while not (Path("go").exists() or Path(f"go-{step}").exists()):
                on_generation(0.5, [])
                time.sleep(0.05)
        elif options.seed == RAISES:
            raise ValueError(PRIVATE)
        elif options.seed == DIES:
            os.kill(os.getpid(), signal.SIGKILL)
        elif options.seed == HANGS_ONCE:
            with suppress(FileExistsError):
                Path("hung").touch(exist_ok=False)
                time.sleep(3600)
        return run_step(cases, options, step, on_generation, **more)

    training.run_step = misbehave
    if "RENEW_WORKERS_AT_ONCE" in os.environ:
        from heartdss.runtime import worker

        mock.patch.object(worker, "RESTART_AFTER_SECONDS", 0).start()


if __name__ == "__mp_main__" or (__name__ == "__main__" and sys.argv[1] == "worker"):
    sabotage()
if __name__ == "__main__":
    os.register_at_fork(after_in_child=sabotage)
    main()
