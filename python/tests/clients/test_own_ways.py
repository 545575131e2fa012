"""What the shared cases leave out: pools, ORMs, frameworks and each client's own errors."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import aiohttp
import asyncpg
import boto3
import botocore.config
import callers
import celery.exceptions
import django.core.exceptions
import django.http
import httpx
import peewee
import psycopg2.pool
import psycopg_pool
import pymongo.errors
import pytest
import redis
import requests
import sqlalchemy
import sqlalchemy.orm
import starlette.exceptions
import urllib3
import werkzeug.exceptions
from callers import HOST
from helpers import counts, raising

from caudao import Breaker, RejectedError

ANSWER, FAILURE = ((1, 0, 0), "error"), ((0, 1, 0), "fallback")
POOL_FULL = THROTTLED = (0, 0, 1), "fallback"
CALLERS_OWN = (0, 0, 1), "error"


def verdict(call):
    def fall_back(error):
        return "fallback"

    breaker = Breaker("service")
    try:
        got = breaker(call, fallback=fall_back)()
    except Exception:
        got = "error"
    return counts(breaker), got


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (django.http.Http404(), ANSWER),
        (django.core.exceptions.PermissionDenied(), ANSWER),
        (starlette.exceptions.HTTPException(404), ANSWER),
        (starlette.exceptions.HTTPException(503), FAILURE),
        (werkzeug.exceptions.NotFound(), ANSWER),
        (werkzeug.exceptions.TooManyRequests(), THROTTLED),
        (werkzeug.exceptions.BadGateway(), FAILURE),
        (celery.exceptions.Retry(), CALLERS_OWN),
        (celery.exceptions.Ignore(), CALLERS_OWN),
        (celery.exceptions.SoftTimeLimitExceeded(), FAILURE),
        (pymongo.errors.DuplicateKeyError("taken"), ANSWER),
        (pymongo.errors.AutoReconnect("gone"), FAILURE),
    ],
    ids=repr,
)
def test_a_frameworks_own_error(error, expected):
    assert verdict(raising(error)) == expected


def test_a_request_that_the_client_refuses_to_send(case):
    url, bad = callers.url(case("http")), {"Name": "two\nlines"}
    with closing(callers.dynamodb(case("aws"))) as table:
        assert verdict(table.get_item) == CALLERS_OWN
    with redis.Redis(**callers.redis_options(case("redis"))) as cache:
        assert verdict(lambda: cache.set("word", None)) == CALLERS_OWN
    for get in (requests.get, httpx.get):
        assert verdict(partial(get, "no scheme")) == CALLERS_OWN
        assert verdict(partial(get, url, headers=bad)) == CALLERS_OWN


@pytest.mark.parametrize(
    ("situation", "expected"), [("throttled", THROTTLED), ("unavailable", FAILURE)]
)
def test_urllib3s_own_retries(case, situation, expected):
    url = callers.url(case("http", situation)) + "/" + "long" * 100
    retry = urllib3.Retry(1, status_forcelist=[429, 503], respect_retry_after_header=False)
    with requests.Session() as session, urllib3.PoolManager(retries=retry) as pool:
        session.mount("http://", requests.adapters.HTTPAdapter(max_retries=retry))
        assert verdict(lambda: session.get(url)) == expected
        assert verdict(lambda: pool.request("GET", url)) == expected


@pytest.mark.parametrize("in_pipeline", [False, True])
@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("BUSY Redis is busy running a script", FAILURE),
        ("CLUSTERDOWN The cluster is down", FAILURE),
        ("ERR max number of clients reached", FAILURE),
        ("ERR no such key", ANSWER),
        ("MASTERDOWN Link with MASTER is down", FAILURE),
        ("MISCONF Errors writing to the AOF file", FAILURE),
        ("NOSCRIPT No matching script", ANSWER),
        ("OOM command not allowed", FAILURE),
        ("READONLY You can't write against a read only replica", FAILURE),
        ("TRYAGAIN Multiple keys request during rehashing", FAILURE),
        ("WRONGPASS invalid username-password pair", ANSWER),
    ],
)
def test_a_redis_reply(case, reply, expected, in_pipeline):
    script = ("return redis.error_reply(ARGV[1])", 0, reply)
    with redis.Redis(**callers.redis_options(case("redis"))) as client:
        call = client.pipeline().eval(*script).execute if in_pipeline else None
        assert verdict(call or (lambda: client.eval(*script))) == expected


def test_a_conflict_under_an_orms_operational_error_is_an_answer(case):
    conflict = "do $$ begin raise serialization_failure; end $$"
    for call in (callers.with_sqlalchemy, callers.with_django, callers.with_async_sqlalchemy):
        request = case("postgres") | {"request": conflict}
        assert verdict(lambda: callers.finish(call(request))) == ANSWER  # noqa: B023


def test_no_such_row(case):
    class Tea(django.db.models.Model):
        class Meta:
            app_label = "shop"

    class Cake(peewee.Model):
        class Meta:
            database = peewee.SqliteDatabase(":memory:")

    assert verdict(raising(Tea.DoesNotExist())) == ANSWER
    Cake.create_table()
    with closing(Cake._meta.database):
        assert verdict(Cake.get) == ANSWER
    with callers.engine(case("postgres"), poolclass=sqlalchemy.NullPool).connect() as connection:
        assert verdict(connection.exec_driver_sql("select 1 where false").one) == ANSWER


def test_a_404_does_not_hide_the_dead_database_behind_it(case):
    def view():
        try:
            callers.with_django(case("postgres", "refused") | {"request": "select 1"})
        except Exception:
            raise django.http.Http404  # noqa: B904

    assert verdict(view) == FAILURE


def test_a_full_pool(case):
    url = callers.url(case("http"))
    pool = urllib3.PoolManager(maxsize=1, block=True)
    with pool, pool.request("GET", url, preload_content=False):
        assert verdict(lambda: pool.request("GET", url, pool_timeout=0.01)) == POOL_FULL
    limits, timeout = httpx.Limits(max_connections=1), httpx.Timeout(30, pool=0.01)
    with httpx.Client(limits=limits, timeout=timeout) as client, client.stream("GET", url):
        assert verdict(lambda: client.get(url)) == POOL_FULL
    engine = callers.engine(case("postgres"), pool_size=1, max_overflow=0, pool_timeout=0.01)
    with engine.connect():
        assert verdict(engine.connect) == POOL_FULL
    engine.dispose()
    for kind in (redis.ConnectionPool, partial(redis.BlockingConnectionPool, timeout=0.01)):
        pool = kind(host=HOST, port=case("redis")["port"], max_connections=1)
        pool.get_connection()
        assert verdict(redis.Redis(connection_pool=pool).ping) == POOL_FULL
        pool.disconnect()


@pytest.mark.parametrize("limit", ["connect", "total"])
def test_aiohttps_full_pool(case, limit):
    async def main():
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=1)) as session:
            hung = callers.url(case("http", "hung"))
            short = aiohttp.ClientTimeout(**{limit: 0.05})
            holder = asyncio.ensure_future(breaker.call(session.get, hung))
            await asyncio.sleep(0)
            with pytest.raises(asyncio.TimeoutError):
                await breaker.call(session.get, hung, timeout=short)
            assert counts(breaker) == (0, 0, 1)
            holder.cancel()

    breaker = Breaker("service")
    asyncio.run(main())


def test_a_pool_that_a_hung_server_keeps_full_still_opens_the_circuit(case):
    engine = callers.engine(case("mysql", "hung"), pool_size=2, max_overflow=0, pool_timeout=0.01)
    breaker = Breaker("service")

    def work(_):
        while not breaker.stats().opened and breaker.stats().ignored < 5000:
            pytest.raises(
                (sqlalchemy.exc.SQLAlchemyError, RejectedError), breaker.call, engine.connect
            )

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(work, range(6)))
    assert breaker.stats().opened >= 1
    assert breaker.stats().ignored > 0


@pytest.mark.parametrize("kind", [psycopg_pool.ConnectionPool, psycopg_pool.NullConnectionPool])
def test_psycopgs_full_pool(case, kind):
    login = callers.login(case("postgres"))
    size = {"min_size": int(kind is psycopg_pool.ConnectionPool), "max_size": 1}
    with kind(kwargs=login, max_waiting=1, **size) as pool, ThreadPoolExecutor() as threads:
        with pool.connection():
            assert verdict(lambda: pool.getconn(0.2)) == POOL_FULL
            waiter = threads.submit(pool.getconn)
            while not pool.get_stats()["requests_waiting"]:
                time.sleep(0.01)
            assert verdict(pool.getconn) == POOL_FULL
        pool.putconn(waiter.result())


@pytest.mark.parametrize("situation", ["refused", "hung"])
@pytest.mark.parametrize("was_healthy", [False, True])
def test_psycopgs_pool_times_out_when_its_server_is_dead(case, situation, was_healthy):
    dead = callers.login(case("postgres", situation)) | {"connect_timeout": 2}
    login = callers.login(case("postgres")) if was_healthy else dead
    with psycopg_pool.ConnectionPool(kwargs=login, min_size=1) as pool:
        if was_healthy:
            with pool.connection() as connection:
                pool.kwargs = dead
                connection.close()
        assert verdict(lambda: pool.getconn(0.2)) == FAILURE


@pytest.mark.parametrize(
    ("situation", "expected"), [("healthy", POOL_FULL), ("refused", FAILURE), ("hung", FAILURE)]
)
def test_psycopgs_async_pool(case, situation, expected):
    async def main():
        login = callers.login(case("postgres", situation)) | {"connect_timeout": 2}
        async with psycopg_pool.AsyncConnectionPool(kwargs=login, min_size=1) as pool:
            held = [await pool.getconn()] if situation == "healthy" else []
            with pytest.raises(psycopg_pool.PoolTimeout):
                await breaker.call(pool.getconn, 0.2)
            for connection in held:
                await pool.putconn(connection)

    breaker = Breaker("service")
    asyncio.run(main())
    assert counts(breaker) == expected[0]


@pytest.fixture
def replying():
    """Gives the URL of a server with one reply to everything."""
    reply = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(reply[0])
            self.send_header("Location", "/")
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(reply[1].encode())

        do_PUT = do_GET

    def replying(status, body=""):
        reply[:] = status, body
        return f"http://{HOST}:{server.server_port}"

    with HTTPServer((HOST, 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield replying
        server.shutdown()


def test_a_redirect_loop(replying):
    url = replying(302)
    assert verdict(lambda: requests.get(url)) == FAILURE
    assert verdict(lambda: httpx.get(url, follow_redirects=True)) == FAILURE


def test_json_that_cannot_be_sent_or_read(replying):
    url = replying(404, "<html>")

    def read():
        response = requests.get(url)
        try:
            response.json()
        except ValueError:
            response.raise_for_status()

    assert verdict(lambda: requests.get(url, json=float("nan"))) == CALLERS_OWN
    assert verdict(lambda: requests.get(url).json()) == FAILURE
    assert verdict(read) == ANSWER


@pytest.mark.parametrize(
    ("status", "code", "expected"),
    [(403, "AccessDenied", ANSWER), (503, "SlowDown", THROTTLED), (500, "InternalError", FAILURE)],
)
def test_an_upload_to_s3(replying, status, code, expected):
    client = boto3.client(
        "s3",
        "us-east-1",
        endpoint_url=replying(status, f"<Error><Code>{code}</Code></Error>"),
        aws_access_key_id="dummy",
        aws_secret_access_key="dummy",
        config=botocore.config.Config(retries={"total_max_attempts": 1}),
    )
    with closing(client):
        assert verdict(lambda: client.upload_file(__file__, "bucket", "key")) == expected


def test_psycopg2s_own_errors(case):
    pool = psycopg2.pool.SimpleConnectionPool(1, 1, **callers.login(case("postgres")))
    cursor = pool.getconn().cursor()
    assert verdict(lambda: cursor.execute("select %s", ["\0"])) == CALLERS_OWN
    assert verdict(pool.getconn) == POOL_FULL
    pool.closeall()


def test_a_query_that_lacks_an_argument(case):
    async def with_asyncpg():
        connection = await asyncpg.connect(**callers.login(case("postgres")), ssl=False)
        try:
            await connection.fetch("select $1::int")
        finally:
            await connection.close()

    assert verdict(lambda: asyncio.run(with_asyncpg())) == CALLERS_OWN
    with callers.engine(case("postgres"), poolclass=sqlalchemy.NullPool).connect() as connection:
        assert verdict(lambda: connection.execute(sqlalchemy.text("select :x"))) == CALLERS_OWN


@pytest.mark.parametrize(("situation", "expected"), [("healthy", POOL_FULL), ("hung", FAILURE)])
def test_asyncpgs_pool_times_out_when_it_is_full_or_cannot_connect(case, situation, expected):
    async def acquire_two():
        login = callers.login(case("postgres", situation))
        pool = asyncpg.create_pool(**login, ssl=False, min_size=0, max_size=1)
        async with pool, pool.acquire(timeout=60 if situation == "healthy" else 0.1):
            await pool.acquire(timeout=0.05)

    assert verdict(lambda: asyncio.run(acquire_two())) == expected
