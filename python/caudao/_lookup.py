"""Finding the status, code and class of other libraries' errors. The core knows what they mean.

What a library's property does is beyond us, so any error in reading one only means "not found".
"""

from __future__ import annotations

import errno
import sys
import weakref
from _thread import get_ident
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import FrameType
from typing import Any

from . import _constants as facts
from ._errors import GROUP, FailedResultError, RejectedError
from ._native import (
    MAY_BE_SPECIAL,
    MUST_READ,
    StatusReader,
    class_flags,
    code_flags,
    flags_mean_failure,
    shared_dict,
)

Found = tuple[int, float]
"""The core's flags, and the seconds of a Retry-After header or zero."""

_Reader = Callable[[Any, int], Found]
"""Takes an error and its class's flags, which stand unless it finds a known code or status."""

_SHAPES = ("response", "status_code", "http_status", "status", "sqlstate", "pgcode", "__getattr__")
statuses = StatusReader()
# By `id`, so that no class is kept alive.
_classes: dict[int, tuple[int, _Reader | None, object]] = shared_dict()
summaries: dict[int, int] = shared_dict()
"""What `summarize` joins: a class's flags if they are all there is to know, or why they are not."""
# A group can be the cause of its own members.
_open_groups: dict[tuple[int, int], None] = shared_dict()
# For each thread that is in `describe`, the families, codes and statuses that the readers found.
_noted: dict[int, list[tuple[int, str, int]]] = shared_dict()


def look_up(error: Any, room: int = facts.MOST_CAUSES) -> Found:
    """What an error and its causes say."""
    flags, hint, link = 0, 0.0, error
    while link is not None and room:
        room -= 1
        found, read, _ = _classes.get(id(type(link))) or _learn(type(link))
        cause = None
        try:
            cause = link.__cause__
            if read or link.__dict__:
                found, its_hint = (read or _by_shape)(link, found)
                hint = hint or its_hint
        except Exception:
            pass
        flags, link = flags | found, cause
    if flags & (facts.FOUND_ANSWER | facts.FOUND_THROTTLED) and (handled := _handled(error)):
        # A handler may turn an outage into a 404. But it may also go on to call a dead service
        # after a 404, so what it was handling can only count against the service.
        flags |= look_up(handled, room)[0] & facts.FOUND_FAILURE
    return flags, hint


def look_up_response(response: object) -> Found:
    """What a response's status says."""
    try:
        return _aws(response) if isinstance(response, dict) else _of_status(response)
    except Exception:
        return 0, 0


def describe(error: BaseException) -> tuple[str, int, str, int]:
    """The name of a failure's type, and its first code or status with that code's family."""
    name, noted = type(error).__name__[: facts.LONGEST_CODE], _noted.setdefault(get_ident(), [])
    try:
        if isinstance(error, FailedResultError):
            look_up_response(error.result)
            name = "" if noted else name
        else:
            look_up(error)
    finally:
        _noted.pop(get_ident(), None)
    codes = (it for it in noted if it[0] != facts.MESSAGE_CODE)
    # Node.js's codes are the names of these same numbers.
    return name, *(next(codes, None) or (facts.JAVASCRIPT_CODE, _errno_behind(error), 0))


def _errno_behind(error: BaseException | None) -> str:
    """Clients have one error for every broken connection, and only this tells them apart."""
    with suppress(Exception):
        for _ in range(facts.MOST_CAUSES):
            if error is None:
                break
            # The numbers of ssl's errors and of name lookups are their own.
            if isinstance(error, OSError) and type(error).__module__ == "builtins" and error.errno:
                return errno.errorcode[error.errno]
            error = error.__cause__ or _handled(error, even_if_suppressed=True)  # As httpcore does.
    return ""


def frames_of(error: BaseException) -> Iterator[FrameType]:
    """The frames from where an error was caught to where it was raised."""
    entry = error.__traceback__
    while entry is not None:
        yield entry.tb_frame
        entry = entry.tb_next


def look_up_wait(cancellation: BaseException) -> int:
    """What the place where a task was cancelled says. Some pools have no error for being full."""
    frames = list(frames_of(cancellation))
    # asyncpg's pool waits in a queue.
    is_queued = len(frames) > 1 and frames[-1].f_globals.get("__name__") == "asyncio.queues"
    frame = frames[-2 if is_queued else -1]
    return _of_text(frame.f_globals.get("__name__", ""), frame.f_code.co_name)


def _handled(error: BaseException, even_if_suppressed: bool = False) -> BaseException | None:
    """The error that was being handled when this one was raised, if it was caught in the call."""
    handled = error.__context__
    if handled is None or (error.__suppress_context__ and not even_if_suppressed):
        return None
    inside = set(frames_of(error))
    running: FrameType | None = sys._getframe()
    while running is not None:
        inside.discard(running)
        running = running.f_back
    return handled if next(frames_of(handled), None) in inside else None


def _learn(kind: type) -> tuple[int, _Reader | None, object]:
    names = [f"{str(it.__module__).partition('.')[0]}.{it.__name__}" for it in kind.__mro__]
    keys = (key for name in names for key in (name, name.partition(".")[2]))
    read = _EXACT_READERS.get(names[0]) or next(filter(None, map(_READERS.get, keys)), None)
    if issubclass(kind, GROUP):
        read = _group
    elif read is None and any(name in vars(it) for it in kind.__mro__ for name in _SHAPES):
        read = _by_shape
    key, flags = id(kind), class_flags(names)

    def forget(_: object, tables: Any = (_classes, summaries)) -> None:
        for table in tables:
            table.pop(key, None)

    _classes[key] = known = flags, read, weakref.ref(kind, forget)
    # Anything short of a failure depends on what was being handled, too.
    summary = MUST_READ if read or flags & ~facts.FOUND_FAILURE else flags
    is_special = issubclass(kind, (RejectedError, GROUP)) or not issubclass(kind, Exception)
    summaries[key] = MUST_READ | MAY_BE_SPECIAL if is_special else summary
    return known


def _note(family: int, code: str, status: int, has_hint: bool) -> int:
    _noted.get(get_ident(), []).append((family, code, status))
    return code_flags(family, code, status, has_hint)


def _of_code(family: int, code: object) -> int:
    ask = _note if _noted else code_flags
    return ask(family, str(code)[: facts.LONGEST_CODE], 0, False) if code else 0


def _of_text(module: str, text: str) -> int:
    return _of_code(facts.MESSAGE_CODE, f"{module.partition('.')[0]}: {text}")


def _of_status(carrier: Any, given: object = None) -> Found:
    if (found := statuses.read(carrier, given)) is None:
        return 0, 0
    status, hint = found
    return (_note if _noted else code_flags)(facts.NO_CODE, "", status, hint is not None), hint or 0


def _aws(reply: dict[str, Any]) -> Found:
    code, metadata = reply.get("Error", {}).get("Code") or "", reply.get("ResponseMetadata", {})
    status, hint = metadata.get("HTTPStatusCode", 0), statuses.hint_in(metadata.get("HTTPHeaders"))
    return (_note if _noted else code_flags)(
        facts.AWS_CODE, code, status, hint is not None
    ), hint or 0


def _by_shape(error: Any, by_class: int) -> Found:
    response = getattr(error, "response", None)
    flags, hint = (0, 0) if response is None else look_up_response(response)
    if not flags:
        flags, hint = _of_status(error)
    if not flags and (code := getattr(error, "sqlstate", None) or getattr(error, "pgcode", None)):
        flags = _of_code(facts.SQLSTATE_CODE, code)
    return flags or by_class, hint


def _http_code(error: Any, by_class: int) -> Found:
    flags, hint = _of_status(error.response, error.code)
    return (flags, hint) if flags else _by_shape(error, by_class)


def _grpc(error: Any, by_class: int) -> Found:
    flags = _of_code(facts.GRPC_CODE, error.code().name)
    # A request that grpcio could not make has a status too, as if the server had sent it.
    with suppress(Exception):
        flags = _of_text("grpc", error.details()) or flags
    return flags or by_class, 0


def _redis(error: Any, by_class: int) -> Found:
    reply = str(error).rpartition(" of pipeline caused error: ")[2].lstrip("('\"")
    return _of_code(facts.REDIS_CODE, reply) or by_class, 0


def _database(error: Any, by_class: int) -> Found:
    kind, first = type(error), error.args[0] if error.args else None
    # SQLAlchemy and Django repeat the driver's error under the same name, without its code.
    if any(it.__name__ == kind.__name__ for it in type(error.__cause__).__mro__):
        return 0, 0
    flags = 0
    if kind.__module__ == "sqlite3":
        code = getattr(error, "sqlite_errorcode", None)
        flags = _of_code(facts.SQLITE_CODE, code) or _of_text("sqlite3", str(error))
    elif "mysql" in kind.__module__.lower():
        flags = _of_code(facts.MYSQL_CODE, first)
    elif isinstance(first, dict):  # pg8000 gives the fields of PostgreSQL's message.
        flags = _of_code(facts.SQLSTATE_CODE, first.get("C"))
    return (flags, 0) if flags else _by_shape(error, by_class)


def _message(error: Any, by_class: int) -> Found:
    # urllib3 says why it gave up after the URL, which may be long.
    text = str(error).rpartition("(Caused by ")[2]
    flags = _of_text(type(error).__module__, text)
    return (flags, 0) if flags else _by_shape(error, by_class)


def _errno(error: Any, by_class: int) -> Found:
    flags = _of_text("errno", errno.errorcode.get(error.errno, "").removeprefix("WSA"))
    return (flags, 0) if flags else _by_shape(error, by_class)


def _timeout(error: Any, by_class: int) -> Found:
    stopped = error.__cause__ or error.__context__
    if type(stopped).__name__ == "CancelledError" and stopped.__traceback__:
        by_class = look_up_wait(stopped) or by_class
    return _by_shape(error, by_class)


def _psycopg_pool(error: Any, by_class: int) -> Found:
    """This pool connects in the background, so a dead server causes the same error as a full pool.

    It is full if it has all its connections, and none of them is being made or waiting to be.
    Its public figures count those too, and so cannot tell.
    """
    *_, frame = frames_of(error)
    pool = frame.f_locals["self"]
    tasks = pool._tasks
    idle = tasks.not_empty._waiters if hasattr(tasks, "not_empty") else tasks._getters
    later = (type(it.action.__self__).__name__ for it in list(pool._sched._queue))
    is_connecting = len(idle) < pool.num_workers or "AddConnection" in later
    is_full = 0 < pool.max_size <= pool.get_stats()["pool_size"] and not is_connecting
    return facts.FOUND_POOL_FULL if is_full else by_class, 0


def _group(group: Any, by_class: int) -> Found:
    """A group is a failure if any member is."""
    flags, hint, visit = 0, 0.0, (id(group), get_ident())
    if visit in _open_groups:
        return flags, hint
    _open_groups[visit] = None
    try:
        for found, its_hint in map(look_up, group.exceptions):
            if flags_mean_failure(facts.THREW | found):
                return facts.FOUND_FAILURE, its_hint
            flags, hint = flags | found, max(hint, its_hint)
    finally:
        del _open_groups[visit]
    return flags, hint


# By the name of a class or of an ancestor, with its package or in any. Others go `_by_shape`.
_READERS: dict[str, _Reader] = {
    "DatabaseError": _database,
    "TimeoutError": _timeout,
    # It is raised while a `ClientError` is being handled, but not `from` it.
    "boto3.S3UploadFailedError": lambda error, by_class: _by_shape(error.__context__, by_class),
    "grpc.RpcError": _grpc,
    "psycopg_pool.PoolTimeout": _psycopg_pool,
    "psycopg_pool.TooManyRequests": _psycopg_pool,
    "redis.ConnectionError": _message,
    "redis.ResponseError": _redis,
    "requests.InvalidHeader": _message,
    # This is about a reply, although its parent is about a request.
    "requests.JSONDecodeError": lambda error, _: _by_shape(error, 0),
    "requests.RetryError": _message,
    # The status of the last redirect is no answer.
    "requests.TooManyRedirects": lambda _, by_class: (by_class, 0),
    "tornado.HTTPClientError": _http_code,
    "urllib3.ResponseError": _message,
    "valkey.ConnectionError": _message,
    "valkey.ResponseError": _redis,
    "werkzeug.HTTPException": _http_code,
}
# For these classes alone, and not for their subclasses.
_EXACT_READERS: dict[str, _Reader] = {
    "asyncpg.InterfaceError": _message,
    "builtins.OSError": _errno,
    "builtins.ValueError": _message,
    "psycopg2.PoolError": _message,
    "sqlalchemy.InvalidRequestError": _message,
}
