"""Real clients' errors, with default options."""

import asyncio
import urllib.error
import urllib.request

import aiohttp
import botocore.config
import botocore.session
import httpx
import openai
import pytest
import requests
import stripe
from helpers import counts

from caudao import RejectedError, http_failure


def with_requests(url):
    requests.get(url, timeout=30).raise_for_status()


def with_httpx(url):
    httpx.get(url, verify=False).raise_for_status()


def with_urllib(url):
    try:
        urllib.request.urlopen(url, timeout=30).close()
    except urllib.error.HTTPError as error:
        error.close()
        raise


async def fetch(url, **options):
    async with aiohttp.ClientSession() as session, session.get(url, **options) as response:
        return response


def with_aiohttp(url):
    asyncio.run(fetch(url, raise_for_status=True))


def with_openai(url):
    http = openai.DefaultHttpxClient(verify=False)
    with openai.OpenAI(base_url=url, api_key="none", max_retries=0, http_client=http) as client:
        client.models.list()


def with_stripe(url):
    client = stripe.StripeClient("none", base_addresses={"api": url}, max_network_retries=0)
    client.raw_request("get", "/v1/balance")


def with_botocore(url, session=botocore.session.Session()):  # noqa: B008
    config = botocore.config.Config(
        retries={"total_max_attempts": 1}, signature_version=botocore.UNSIGNED
    )
    session.create_client("sqs", "us-east-1", endpoint_url=url, config=config).list_queues()


every_client = pytest.mark.parametrize(
    "get",
    [with_requests, with_httpx, with_urllib, with_aiohttp, with_openai, with_stripe, with_botocore],
)


def call_twenty_times(breaker, get, url):
    errors = []
    for _ in range(20):
        try:
            breaker.call(get, url)
        except Exception as error:
            errors.append(isinstance(error, RejectedError))
    return errors


@every_client
def test_declined_payments_leave_it_closed(breaker, service, get):
    assert call_twenty_times(breaker, get, f"{service}/402") == [False] * 20
    assert counts(breaker) == (20, 0, 0)


@every_client
def test_refused_connections_open_it(breaker, refusing, get):
    assert call_twenty_times(breaker, get, refusing) == [False] * 3 + [True] * 17


@every_client
def test_a_reply_that_is_not_http_opens_it(breaker, service, get):
    assert call_twenty_times(breaker, get, f"{service}/garbage") == [False] * 3 + [True] * 17


@every_client
def test_an_overloaded_service_opens_it_for_as_long_as_it_asks(breaker, service, get):
    call_twenty_times(breaker, get, f"{service}/503")
    assert (counts(breaker), breaker.stats().retry_after) == ((0, 3, 0), 30)


@pytest.mark.parametrize("get", [requests.get, httpx.get, lambda url: asyncio.run(fetch(url))])
def test_http_failure_classifies_responses(make, service, get):
    breaker = make(failure_on_result=http_failure, consecutive_failures=1)
    for status in (200, 404, 429, 503):
        breaker.call(get, f"{service}/{status}")
    assert (counts(breaker), breaker.stats().retry_after) == ((2, 1, 1), 30)
