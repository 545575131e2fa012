from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from ._fork import note_use
from ._native import Membership, check_duration

if TYPE_CHECKING:
    from ._breaker import Breaker
    from ._options import Duration


class Fleet:
    """Lets breakers of the same name share one circuit across processes.

    `url` names a Redis or Valkey server, or for the processes of one host a folder, as in
    `file:///run/shop/circuits`. No call waits for that store, and without it each breaker decides
    alone. `quorum` processes must be failing before all open; the default is 1. `prefix` keeps
    fleets in one store apart. A malformed URL raises `ValueError`, and a store that is out of
    reach does not.
    """

    def __init__(self, url: str, *, quorum: int | None = None, prefix: str | None = None) -> None:
        from ._event_thread import event_thread  # Only a program with a fleet needs it.

        note_use()
        event_thread.revive()
        self._event_thread = event_thread
        self._membership = Membership(url, quorum, prefix)

    def ready(self, timeout: Duration) -> bool:
        """Wait until its breakers have heard from the store, and say whether they have.

        It blocks, so in a coroutine write `await asyncio.to_thread(fleet.ready, 1)`.
        """
        seconds = check_duration("timeout", timeout)
        return self._event_thread.wait(partial(self._membership.when_ready, seconds))

    def close(self) -> None:
        """Pass on what is waiting, for at most two seconds, and stop. The breakers go on alone.

        A program that exits normally does this by itself.
        """
        self._event_thread.wait(self._membership.when_closed)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} at {self._membership}>"

    def _add(self, breaker: Breaker) -> None:
        # A fleet closes when it is collected, so its breakers keep it.
        breaker._fleet = self
        self._event_thread.add(breaker)
        self._membership.join(breaker)


def check_fleet(fleet: object) -> None:
    if not isinstance(fleet, Fleet | None):
        # Only the type, since the likely mistake is a URL, which may hold a password.
        raise TypeError(f"fleet must be a caudao.Fleet, got {type(fleet).__name__}")
