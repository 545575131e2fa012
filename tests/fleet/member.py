import json
import sys
import time
from contextlib import suppress

from caudao import Breaker, CircuitOpenError, Fleet

fleet = Fleet(sys.argv[1], quorum=int(sys.argv[2]))
breaker = Breaker("db", consecutive_failures=3, open_for=1, probe_timeout=600, fleet=fleet)
permits = []


def acquire(_):
    permits.extend(filter(None, (breaker.try_acquire() for _ in range(50))))
    return len(permits)


def release(_):
    return len([permits.pop().success() for _ in range(len(permits))])


def traffic(service, calls=20):
    ran, start = [], time.monotonic()

    def work():
        ran.append(service)
        if service == "down":
            raise ConnectionError

    for _ in range(calls):
        with suppress(CircuitOpenError, ConnectionError):
            breaker.call(work)
    return {"ran": len(ran), "seconds": time.monotonic() - start}


COMMANDS = {
    "ready": lambda _: fleet.ready(30),
    "state": lambda _: breaker.state,
    "export": lambda _: breaker.export_state(),
    "restore": lambda text: breaker.restore_state(text) is None,
    "order": lambda name: getattr(breaker, name)(),
    "hold": acquire,
    "release": release,
    "traffic": traffic,
    "fail": lambda _: traffic("down", 1)["ran"] == 1,
}

for line in sys.stdin:
    command, _, argument = line.strip().partition(" ")
    print(json.dumps(COMMANDS[command](argument)), flush=True)
