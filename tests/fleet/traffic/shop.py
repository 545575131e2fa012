"""An application for gunicorn, uWSGI and Celery, which is loaded before they fork."""

import os
import time
from pathlib import Path

from celery import Celery

from caudao import Breaker, Fleet, RejectedError
from caudao.prometheus import export

FOLDER = Path(os.environ["SHOP_FOLDER"])
breaker = Breaker("service", fleet=Fleet(os.environ["SHOP_FLEET"]))
export(breaker)


def note(line):
    with (FOLDER / "notes").open("a") as notes:
        notes.write(f"{os.getpid()} {line}\n")


breaker.on_state_change(lambda event: note(event.to_state))


@breaker
def depend(how):
    note(how)
    time.sleep(3600 if how == "hung" else 0.05)
    if how == "down":
        raise ConnectionError


def handle(how):
    try:
        depend(how)
    except RejectedError:
        note("rejected")
    except ConnectionError:
        pass


def application(environ, start_response):
    handle(environ["PATH_INFO"][1:])
    start_response("200 OK", [("Content-Length", "0")])
    return []


tasks = Celery(broker=os.environ.get("SHOP_BROKER"))
tasks.task(name="handle")(handle)
