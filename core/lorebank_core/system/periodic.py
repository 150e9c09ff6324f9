"""Work that repeats on a thread of its own."""

import logging
import threading
from collections.abc import Callable

from lorebank_core.errors import UnavailableError

log = logging.getLogger(__name__)


class PeriodicTask:
    """Calls `step` until stopped. The step returns how many seconds to pause; `wake` cuts a pause short."""

    def __init__(self, name: str, step: Callable[[], float], pause_after_failure: float = 1.0) -> None:
        self.name = name
        self._step = step
        self._pause_after_failure = pause_after_failure
        self._woken = threading.Event()
        self._stopped = False
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self.failure: str | None = None
        """Why the latest step failed."""

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopped = True
        self.wake()
        if self._thread.is_alive():
            self._thread.join(timeout=0.5)

    def _run(self) -> None:
        while not self._stopped:
            self._woken.clear()
            pause = self._pause_after_failure
            try:
                pause = self._step()
                self.failure = None
            except UnavailableError as error:
                if str(error) != self.failure and not self._stopped:
                    log.warning("%s", error)
                self.failure = str(error)
            except Exception as error:
                # A dead thread would fail in silence; this one reports and tries again.
                if repr(error) != self.failure:
                    log.exception("The %s thread failed", self.name)
                self.failure = repr(error)
            if not self._stopped:
                self._woken.wait(pause)
