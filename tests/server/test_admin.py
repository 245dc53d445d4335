"""Probes and metrics."""

import psutil
from prometheus_client.parser import text_string_to_metric_families

from support.sidecars import read_url, running_sidecar
from support.wire import metric, send


def series(sidecar):
    families = text_string_to_metric_families(sidecar.metrics())
    return {(s.name, *sorted(s.labels.items())) for family in families for s in family.samples}


def test_it_serves_before_it_is_ready_and_labels_stay_closed(engine, index_name):
    with running_sidecar(engine, "--workers", 1, "--no-facets", ready=False) as own:
        (worker,) = own.wait_until(psutil.Process(own.process.pid).children)
        worker.suspend()  # While it loads its models.
        assert read_url(f"{own.admin_url}/healthz") and not read_url(f"{own.admin_url}/readyz")
        at_start = series(own)

        assert send(own.url, "PUT", f"/{index_name}/_doc/1", {"text": "A car."}).status == 201
        assert send(own.url, "GET", f"/{index_name}/_search").status == 200
        facets = {"aggs": {"topics": {"topic_facets": {}}}}
        topics = send(own.url, "POST", f"/{index_name}/_search", facets).json()["aggregations"][
            "topics"
        ]
        assert (topics["status"], topics["reason"]) == ("failed", "disabled")
        assert "--pages" in send(own.url, "GET", "/_facetmine/").json()["error"]["reason"]
        assert send(own.url, "PATCH", "/no/such/path").status >= 400

        assert series(own) == at_start
        for route in ("write", "search", "faceted_search"):
            assert metric(own, "requests_total", route=route, code="2xx") == 1
        assert metric(own, "requests_total", route="pages", code="4xx") == 1
        assert metric(own, "request_duration_seconds_count") == 5
        assert metric(own, "ready") == 0
        worker.resume()
        own.wait_until(lambda: read_url(f"{own.admin_url}/readyz"))
        assert metric(own, "ready") == 1
