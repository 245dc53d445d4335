"""Install, upgrade and test on a real API server that enforces the restricted profile.

Its controllers make the pods, so each is admitted for real. No node runs them.
"""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.ops_tools import CHART, COMPONENT, VARIANTS
from support.sidecars import wait_until

INDEX = "batch.kubernetes.io/job-completion-index"


def census(cluster, namespace):
    return Counter(pod["metadata"]["labels"][COMPONENT] for pod in cluster.pods(namespace))


def test_the_profile_is_enforced(cluster):
    namespace = cluster.restricted_namespace("control")
    wait_until(lambda: cluster.call(f"/api/v1/namespaces/{namespace}/serviceaccounts")["items"])
    pod = {"metadata": {"name": "plain"}, "spec": {"containers": [{"name": "a", "image": "a"}]}}
    status, reply = cluster.request(f"/api/v1/namespaces/{namespace}/pods", pod)
    assert status == 403
    assert "violates PodSecurity" in reply


@pytest.mark.parametrize(
    ("variant", "pods"),
    [
        ("minimal", {"proxy": 2}),
        ("production", {"proxy": 1, "backfill": 3, "follower": 1}),  # No autoscaler runs here.
        ("customised", {"proxy": 1, "backfill": 2}),
    ],
)
def test_install(cluster, variant, pods):
    namespace = cluster.restricted_namespace(variant)
    notes = cluster.helm(namespace, "install", "shop", CHART, "-f", VARIANTS[variant])
    assert "Point your search clients at http" in notes
    wait_until(lambda: census(cluster, namespace) == pods, 120)

    # Clients must reach the sidecar's pods alone, and Prometheus all of them.
    for service in cluster.call(f"/api/v1/namespaces/{namespace}/services")["items"]:
        selector = ",".join(map("=".join, service["spec"]["selector"].items()))
        is_metrics = service["metadata"]["name"].endswith("-metrics")
        expected = sum(pods.values()) if is_metrics else pods["proxy"]
        assert len(cluster.pods(namespace, selector)) == expected


def test_upgrade_rolls_the_pods_and_replaces_the_job(cluster):
    namespace = cluster.restricted_namespace("upgrade")
    values = ["-f", VARIANTS["minimal"], "--set", "backfill.index=a,backfill.job.enabled=true"]

    def slices():
        pods = cluster.pods(namespace, f"{COMPONENT}=backfill")
        return sorted(int(pod["metadata"]["annotations"][INDEX]) for pod in pods)

    def jobs():
        found = cluster.call(f"/apis/batch/v1/namespaces/{namespace}/jobs")["items"]
        return [job["metadata"]["uid"] for job in found]

    def checksums():
        pods = cluster.pods(namespace, f"{COMPONENT}=proxy")
        return Counter(pod["metadata"]["annotations"]["checksum/config"] for pod in pods)

    cluster.helm(namespace, "install", "shop", CHART, *values)
    wait_until(lambda: slices() == [0, 1, 2, 3] and checksums().total() == 2, 120)
    first_job, (old,) = jobs(), checksums()

    values += ["--set", "config.max_window=500"]
    cluster.helm(namespace, "upgrade", "shop", CHART, *values)
    wait_until(lambda: len(checksums()) == 2, 120)
    assert jobs() == first_job

    cluster.helm(namespace, "upgrade", "shop", CHART, *values, "--set", "backfill.job.slices=2")
    (second_job,) = jobs()
    assert [second_job] != first_job
    wait_until(lambda: slices() == [0, 1], 120)
    assert old in checksums()

    cluster.helm(namespace, "uninstall", "shop")
    wait_until(lambda: not cluster.pods(namespace), 120)


def test_the_test_pod_is_admitted_and_removed(cluster):
    """What it runs is tried in test_pods.py."""
    namespace = cluster.restricted_namespace("hook")
    cluster.helm(namespace, "install", "shop", CHART, "-f", VARIANTS["production"])
    wait_until(lambda: cluster.pods(namespace), 120)
    with ThreadPoolExecutor() as background:
        result = background.submit(cluster.helm, namespace, "test", "shop", "--timeout", "2m")
        wait_until(lambda: result.done() or census(cluster, namespace)["test"])
        status = f"/api/v1/namespaces/{namespace}/pods/shop-facetmine-test/status"
        cluster.request(status, {"status": {"phase": "Succeeded"}}, "PATCH")
        assert "Succeeded" in result.result()
    assert census(cluster, namespace)["test"] == 0
