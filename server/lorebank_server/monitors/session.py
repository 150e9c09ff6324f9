"""What every monitor has: its common arguments, and a time limit."""

import anyio
from pydantic import Field

from lorebank_core.replies.budget import Budget
from lorebank_server.tools.arguments import Arguments

OUTPUT_BUDGET = Budget().without(reserve=1000)
"""The room in a reply for the observed output. The rest is for the verdict and notices."""
SHORTEST_INTERVAL = 2.0


class MonitorArguments(Arguments):
    """The arguments of any monitor. `interval` is the seconds between its progress reports."""

    model_config = Arguments.model_config | {"allow_inf_nan": False}

    timeout_seconds: float = Field(300, gt=0)

    @property
    def interval(self) -> float:
        raise NotImplementedError


class Session:
    """One run of a monitor: its deadline, and what it is waiting for."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.state = "Waiting"
        """What the monitor is doing now, as progress reports show it."""
        self._started = anyio.current_time()

    @property
    def elapsed(self) -> float:
        return anyio.current_time() - self._started

    def limited(self) -> anyio.CancelScope:
        return anyio.CancelScope(deadline=self._started + self.seconds)

    def verdict(self, reason: str | None) -> str:
        if reason:
            return f"Stopped after {self.elapsed:.1f} s: {reason}."
        return f"Timed out after {self.seconds:g} s."
