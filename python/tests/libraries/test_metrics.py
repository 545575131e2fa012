"""The exporters, read back by the real libraries."""

import multiprocessing

import pytest
from opentelemetry.exporter.prometheus import PrometheusMetricReader
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.trace import TracerProvider
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.openmetrics import exposition as openmetrics
from scraping import parse

import caudao.opentelemetry
import caudao.prometheus
from caudao import Breaker, Registry


class Prometheus:
    def __init__(self):
        self.registry = CollectorRegistry()

    def export(self, *sources):
        return caudao.prometheus.export(*sources, registry=self.registry)

    def scrape(self):
        return parse(generate_latest(self.registry).decode())


class OpenTelemetry(Prometheus):
    def __init__(self):
        super().__init__()
        reader = PrometheusMetricReader(registry=self.registry)
        self.provider = MeterProvider([reader], shutdown_on_exit=False)

    def export(self, *sources):
        return caudao.opentelemetry.export(*sources, meter_provider=self.provider)


@pytest.fixture(params=[Prometheus, OpenTelemetry])
def exporter(request):
    return request.param()


def test_a_scrape_shows_the_breaker_as_it_is_then(exporter, breaker, clock):
    exporter.export(breaker)
    assert len(exporter.scrape()) == 17
    for outcome in ["success", "success", "ignore", "failure", "failure", "failure"]:
        getattr(breaker.acquire(), outcome)()
    breaker.try_acquire()
    clock.advance(12.5)
    assert {key: value for key, value in exporter.scrape().items() if value} == {
        ("caudao_state", "service", "half_open"): 1,
        ("caudao_calls_total", "service", "success"): 2,
        ("caudao_calls_total", "service", "failure"): 3,
        ("caudao_calls_total", "service", "ignored"): 1,
        ("caudao_rejections_total", "service", "open"): 1,
        ("caudao_opened_total", "service"): 1,
        ("caudao_unhealthy_seconds", "service"): 12.5,
    }


def test_a_scrape_shows_the_limit_and_the_calls_in_flight(exporter, make):
    exporter.export(breaker := make(max_concurrent=3))
    scraped = breaker.call(exporter.scrape)
    assert scraped["caudao_concurrency_limit", "service"] == 3
    assert scraped["caudao_in_flight", "service"] == 1


@pytest.mark.parametrize(
    "name", ['say "hi"', "two\nlines", "back\\slash", 'x"} 9\nforged{a="', "cầu"]
)
def test_a_name_stays_text(exporter, name):
    exporter.export(Breaker(name))
    assert {key[1] for key in exporter.scrape()} == {name}


def test_a_registry_shows_the_breakers_that_it_holds_then(exporter):
    registry = Registry(1)
    exporter.export(registry)
    for key in "ab":
        registry.get(key)
        assert {key[1] for key in exporter.scrape()} == {key}


def test_breakers_of_one_name_add_up_and_none_counts_twice(exporter, make, clock):
    one, two = make(), make()
    exporter.export(one, two)
    exporter.export(one)
    for breaker in (one, two):
        breaker.trip()
        clock.advance(1)
    scraped = exporter.scrape()
    assert scraped["caudao_state", "service", "open"] == 2
    assert scraped["caudao_unhealthy_seconds", "service"] == 2


def test_with_no_list_every_live_breaker_is_shown(exporter):
    def shown():
        return {key[1] for key in exporter.scrape()} & {"early", "evicted", "late"}

    _early, registry = Breaker("early"), Registry(1)
    exporter.export()
    registry.get("evicted")
    assert shown() == {"early", "evicted"}
    registry.get("late")
    assert shown() == {"early", "late"}


def test_the_files_of_several_workers_count_an_evicted_breaker_and_let_it_go(
    run_script, tmp_path, monkeypatch
):
    monkeypatch.setenv("PROMETHEUS_MULTIPROC_DIR", str(tmp_path))
    printed = run_script("""
        import time
        from prometheus_client import CollectorRegistry, multiprocess
        from caudao import Registry, breakers
        from caudao.prometheus import export

        export()
        multiprocess.MultiProcessCollector(files := CollectorRegistry())
        hosts, labels = Registry(1), {"name": "old", "outcome": "success"}
        hosts.get("old")
        while files.get_sample_value("caudao_calls_total", labels) is None:
            time.sleep(0.05)
        hosts.get("old").call(int)
        hosts.get("new")
        while not files.get_sample_value("caudao_calls_total", labels) or len(breakers()) > 1:
            time.sleep(0.05)
        print(*breakers())
    """)
    assert printed == "<Breaker 'new'>\n"


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_a_brief_child_of_multiprocessing_writes_its_counts(
    run_script, tmp_path, monkeypatch, method
):
    monkeypatch.setenv("PROMETHEUS_MULTIPROC_DIR", str(tmp_path))
    source = f"""
        import multiprocessing
        from prometheus_client import CollectorRegistry, multiprocess
        from caudao import Breaker
        from caudao.prometheus import export

        export(breaker := Breaker("brief"))

        def work():
            breaker.call(int)

        if __name__ == "__main__":
            (child := multiprocessing.get_context("{method}").Process(target=work)).start()
            child.join()
            multiprocess.MultiProcessCollector(files := CollectorRegistry())
            labels = dict(name="brief", outcome="success")
            print(files.get_sample_value("caudao_calls_total", labels))
    """
    assert run_script(source, "-W", "ignore::DeprecationWarning") == "1.0\n"


def test_a_subclass_that_cannot_be_hashed_is_exported(exporter):
    class Unhashable(Breaker):
        __hash__ = None

    exporter.export(Unhashable("own"))
    assert {key[1] for key in exporter.scrape()} == {"own"}


def test_an_export_can_be_undone(exporter):
    stop = exporter.export(Breaker("gone"))
    exporter.export(Breaker("kept"))
    stop()
    assert {key[1] for key in exporter.scrape()} == {"kept"}


@pytest.mark.parametrize("sources", [("payments",), (CollectorRegistry(),)])
def test_only_breakers_and_registries_are_exported(exporter, sources):
    with pytest.raises(TypeError, match="takes breakers and caudao registries"):
        exporter.export(*sources)


def test_prometheus_reads_the_samples_in_its_other_ways(breaker):
    registry = CollectorRegistry()
    caudao.prometheus.export(breaker, registry=registry)
    assert registry.get_sample_value("caudao_opened_total", {"name": "service"}) == 0
    only_states = registry.restricted_registry(["caudao_state"])
    assert len(parse(openmetrics.generate_latest(only_states).decode())) == 5
    states = next(registry.collect()).samples
    assert (len(states), states[0].labels) == (5, {"name": "service", "state": "closed"})


def test_the_global_meter_provider_may_be_set_afterwards(run_script):
    printed = run_script("""
        from opentelemetry import metrics
        from opentelemetry.sdk.metrics import MeterProvider
        from opentelemetry.sdk.metrics.export import InMemoryMetricReader
        from caudao import Breaker
        from caudao.opentelemetry import export

        export(Breaker("before"))
        reader = InMemoryMetricReader()
        metrics.set_meter_provider(MeterProvider([reader]))
        export(Breaker("after"), meter_provider=metrics.get_meter_provider())
        last = reader.get_metrics_data().resource_metrics[0].scope_metrics[0].metrics[-1]
        print(last.name, *(point.attributes["name"] for point in last.data.data_points))
    """)
    assert printed == "caudao_concurrency_limit after before\n"


def test_the_active_span_shows_changes_of_state_and_rejections(breaker):
    tracer = TracerProvider(shutdown_on_exit=False).get_tracer("test")
    with tracer.start_as_current_span("request") as span:
        breaker.trip()
        assert breaker(pytest.fail, fallback=lambda error: "cached")() == "cached"
    breaker.reset()
    opened, rejected = span.events
    assert (opened.name, rejected.name) == ("caudao.state_change", "caudao.rejected")
    wanted = {"caudao.breaker": "service", "caudao.to_state": "open", "caudao.rule": "manual"}
    assert wanted.items() <= dict(opened.attributes).items()
    assert dict(rejected.attributes) == {
        "caudao.breaker": "service",
        "caudao.reason": "open",
        "caudao.explanation": "it was opened by hand",
    }
