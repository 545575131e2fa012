"""Each real client, as a function that makes a case's call with no retries of its own."""

import asyncio
import urllib.error
import urllib.request
from contextlib import closing

import aiohttp
import anthropic
import asyncpg
import botocore.config
import botocore.session
import django
import django.conf
import django.db
import grpc
import httpx
import httpx2
import openai
import pg8000.dbapi
import psycopg
import psycopg2
import pymysql
import redis
import redis.asyncio
import requests
import sqlalchemy
import sqlalchemy.ext.asyncio
import tornado.httpclient
import urllib3
import valkey

django.conf.settings.configure(DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3"}})
django.setup()

HOST = "127.0.0.1"
CALLS = []
STREAMS = []
"""These take the case and a `guard`, which is to be put on the client's own method."""


def speaks(*protocols, into=CALLS):
    return lambda function: into.extend((it, function) for it in protocols) or function


def url(case):
    return f"http://{HOST}:{case['port']}"


def timeout(case):
    return 0.2 if case["situation"] == "hung" else 30


@speaks("http")
def with_requests(case):
    requests.get(url(case), timeout=timeout(case)).raise_for_status()


@speaks("http")
def with_httpx(case):
    httpx.get(url(case), timeout=timeout(case), verify=False).raise_for_status()


@speaks("http")
async def with_async_httpx2(case):
    async with httpx2.AsyncClient(timeout=timeout(case), verify=False) as client:
        (await client.get(url(case))).raise_for_status()


@speaks("http")
async def with_aiohttp(case):
    async with (
        aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(timeout(case))) as session,
        session.get(url(case), raise_for_status=True) as response,
    ):
        await response.read()


@speaks("http")
def with_urllib3(case):
    """It never raises for a status, so it is the one that gets `http_failure`."""
    with urllib3.PoolManager(retries=False, timeout=timeout(case)) as pool:
        return pool.request("GET", url(case))


@speaks("http")
def with_urllib(case):
    try:
        with urllib.request.urlopen(url(case), timeout=timeout(case)) as response:
            response.read()
    except urllib.error.HTTPError as error:
        error.close()
        raise


@speaks("http")
async def with_tornado(case):
    with closing(tornado.httpclient.AsyncHTTPClient(force_instance=True)) as client:
        await client.fetch(url(case), request_timeout=timeout(case))


def dynamodb(case, session=botocore.session.Session()):  # noqa: B008
    config = botocore.config.Config(retries={"total_max_attempts": 1}, read_timeout=timeout(case))
    keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy"}
    return session.create_client(
        "dynamodb", "us-east-1", endpoint_url=url(case), config=config, **keys
    )


@speaks("aws")
def with_botocore(case):
    with closing(dynamodb(case)) as client:
        client.get_item(TableName="table", Key={"id": {"S": "1"}})


QUESTION = {"model": "mock", "max_tokens": 1, "messages": [{"role": "user", "content": "Tea?"}]}


def model(case, is_async=False):
    """An SDK's client, and the part of it that answers `QUESTION`."""
    is_openai = case["protocol"] == "openai"
    kinds = (
        (openai.OpenAI, openai.AsyncOpenAI)
        if is_openai
        else (anthropic.Anthropic, anthropic.AsyncAnthropic)
    )
    http = (httpx2.AsyncClient if is_async else httpx2.Client)(verify=False)
    client = kinds[is_async](
        base_url=url(case), api_key="dummy", max_retries=0, timeout=timeout(case), http_client=http
    )
    return client, client.chat.completions if is_openai else client.messages


@speaks("openai", "anthropic")
def with_sdk(case):
    client, api = model(case)
    with client:
        api.create(**QUESTION)


@speaks("openai", "anthropic")
async def with_async_sdk(case):
    client, api = model(case, is_async=True)
    async with client:
        await api.create(**QUESTION)


@speaks("openai", "anthropic", into=STREAMS)
def sdk_stream(case, guard):
    client, api = model(case)
    with client:
        assert list(guard(api.create)(**QUESTION, stream=True))


@speaks("openai", "anthropic", into=STREAMS)
async def async_sdk_stream(case, guard):
    client, api = model(case, is_async=True)
    async with client:
        assert [event async for event in await guard(api.create)(**QUESTION, stream=True)]


@speaks("openai", "anthropic", into=STREAMS)
def sdk_manager(case, guard):
    client, api = model(case)
    with client, guard(api.stream)(**QUESTION) as stream:
        stream.until_done()


@speaks("openai", "anthropic", into=STREAMS)
async def async_sdk_manager(case, guard):
    client, api = model(case, is_async=True)
    async with client, guard(api.stream)(**QUESTION) as stream:
        await stream.until_done()


def channel(case, library=grpc):
    return library.insecure_channel(f"{HOST}:{case['port']}", [("grpc.enable_http_proxy", 0)])


def rpc(method, case):
    return method(case["request"].encode(), timeout=timeout(case))


@speaks("grpc")
def with_grpc(case):
    with channel(case) as open_channel:
        rpc(open_channel.unary_unary("/s/Get"), case)


@speaks("grpc")
async def with_grpc_aio(case):
    async with channel(case, grpc.aio) as open_channel:
        await rpc(open_channel.unary_unary("/s/Get"), case)


@speaks("grpc", into=STREAMS)
def grpc_future(case, guard):
    with channel(case) as open_channel:
        assert rpc(guard(open_channel.unary_unary("/s/Get").future), case).result()


@speaks("grpc", into=STREAMS)
def grpc_stream(case, guard):
    with channel(case) as open_channel:
        assert list(rpc(guard(open_channel.unary_stream("/s/Watch")), case))


@speaks("grpc", into=STREAMS)
async def grpc_aio_call(case, guard):
    async with channel(case, grpc.aio) as open_channel:
        assert await rpc(guard(open_channel.unary_unary("/s/Get")), case)


@speaks("grpc", into=STREAMS)
async def grpc_aio_stream(case, guard):
    async with channel(case, grpc.aio) as open_channel:
        assert [reply async for reply in rpc(guard(open_channel.unary_stream("/s/Watch")), case)]


@speaks("grpc", into=STREAMS)
async def grpc_aio_read(case, guard):
    async with channel(case, grpc.aio) as open_channel:
        call = rpc(guard(open_channel.unary_stream("/s/Watch")), case)
        while await call.read() is not grpc.aio.EOF:
            pass


def login(case):
    return {"host": HOST, "port": case["port"], "user": "test"}


def libpq(case):
    # libpq waits for at least two seconds.
    seconds = max(2, int(timeout(case)))
    return {"connect_timeout": seconds, "sslmode": "disable", "gssencmode": "disable"}


def execute(connection, case):
    with closing(connection):
        cursor = connection.cursor()
        cursor.execute(case["request"])
        cursor.fetchall()


@speaks("postgres")
def with_psycopg(case):
    execute(psycopg.connect(**login(case), dbname="test", **libpq(case)), case)


@speaks("postgres")
def with_psycopg2(case):
    execute(psycopg2.connect(**login(case), dbname="test", **libpq(case)), case)


@speaks("postgres")
def with_pg8000(case):
    options = {"database": "test", "timeout": timeout(case), "ssl_context": False}
    execute(pg8000.dbapi.connect(**login(case), **options), case)


@speaks("postgres")
async def with_asyncpg(case):
    options = {"database": "test", "timeout": timeout(case), "ssl": False}
    connection = await asyncpg.connect(**login(case), **options)
    try:
        await connection.fetch(case["request"])
    finally:
        connection.terminate()


def mysql_options(case):
    return {"read_timeout": timeout(case), "ssl_disabled": True}


@speaks("mysql")
def with_pymysql(case):
    execute(pymysql.connect(**login(case), database="test", **mysql_options(case)), case)


def engine(case, **options):
    is_mysql = case["protocol"] == "mysql"
    driver = "mysql+pymysql" if is_mysql else "postgresql+psycopg"
    arguments = mysql_options(case) if is_mysql else libpq(case)
    address = f"{driver}://test@{HOST}:{case['port']}/test"
    return sqlalchemy.create_engine(address, connect_args=arguments, **options)


@speaks("postgres", "mysql")
def with_sqlalchemy(case):
    with engine(case, poolclass=sqlalchemy.NullPool).connect() as connection:
        connection.exec_driver_sql(case["request"]).all()


@speaks("postgres")
async def with_async_sqlalchemy(case):
    made = sqlalchemy.ext.asyncio.create_async_engine(
        f"postgresql+asyncpg://test@{HOST}:{case['port']}/test",
        connect_args={"timeout": timeout(case), "ssl": False},
        poolclass=sqlalchemy.NullPool,
    )
    async with made.connect() as connection:
        (await connection.exec_driver_sql(case["request"])).all()


@speaks("postgres")
def with_django(case):
    settings = {key.upper(): value for key, value in login(case).items()}
    settings |= {"ENGINE": "django.db.backends.postgresql", "NAME": "test", "OPTIONS": libpq(case)}
    execute(django.db.utils.ConnectionHandler({"default": settings})["default"], case)


def redis_options(case):
    return {"host": HOST, "port": case["port"], "socket_timeout": timeout(case), "retry": None}


@speaks("redis")
def with_redis(case):
    with redis.Redis(**redis_options(case)) as client:
        client.execute_command(*case["request"])


@speaks("redis")
def with_redis_pipeline(case):
    with redis.Redis(**redis_options(case)) as client:
        client.pipeline().execute_command(*case["request"]).execute()


@speaks("redis")
async def with_async_redis(case):
    async with redis.asyncio.Redis(**redis_options(case)) as client:
        await client.execute_command(*case["request"])


@speaks("redis")
def with_valkey(case):
    with valkey.Valkey(**redis_options(case)) as client:
        client.execute_command(*case["request"])


def finish(outcome):
    return asyncio.run(outcome) if asyncio.iscoroutine(outcome) else outcome
