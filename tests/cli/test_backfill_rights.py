"""The index commands under the real security plugin."""

import json

import pytest

from facetmine.cli import main
from facetmine_ingest.client import connect
from support import corpus
from support.engines import create_index, load
from support.secured import PASSWORD, secured_engine
from support.signing import not_fresh, sources

# As in docs/indexing.md.
CLUSTER = ["cluster_composite_ops", "cluster_monitor"]
BACKFILL = ["read", "write", "indices:admin/get", "indices:admin/refresh*", "indices:monitor/stats"]


def role(actions=BACKFILL, cluster=CLUSTER, **rules):
    # Copies, because a list that is used twice becomes a YAML alias, which the plugin cannot read.
    permission = {"index_patterns": ["library*"], "allowed_actions": [*actions], **rules}
    return {"cluster_permissions": [*cluster], "index_permissions": [permission]}


ROLES = {
    "backfiller": role(),
    "unwatchful": role(cluster=["cluster_composite_ops"]),
    "reader": role(["read", "indices:admin/get"]),
    "searcher": role(["read"]),
    "fields": role(fls=["~topic"]),
    "masked": role(masked_fields=["topic"]),
    "documents": role(dls=json.dumps({"match": {"topic": "cars"}})),
}


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    ca_file = tmp_path_factory.mktemp("tls") / "ca.pem"
    with secured_engine(ROLES, ca_file) as (url, context):
        yield url, str(ca_file), connect(url, user="admin", password=PASSWORD, tls=context)


@pytest.fixture
def admin(secured):
    client = secured[2]
    create_index(client, "library", embedding=None)
    load(client, "library", corpus.documents()[:3])
    yield client
    client.indices.delete(index="library")


@pytest.fixture
def run_as(secured, admin, monkeypatch, capsys):
    def run_as(user, command, *flags):
        monkeypatch.setenv("FACETMINE_UPSTREAM_USER", user)
        monkeypatch.setenv("FACETMINE_UPSTREAM_PASSWORD", PASSWORD)
        monkeypatch.setenv("FACETMINE_WORKERS", "1")
        status = main(
            [command, "library", "--upstream", secured[0], "--upstream-ca", secured[1], *flags]
        )
        return status, "".join(capsys.readouterr())

    return run_as


def test_the_documented_rights_are_enough(run_as, admin):
    status, printed = run_as("backfiller", "backfill")
    assert status == 0, printed
    assert not_fresh(admin, "library") == set()


@pytest.mark.parametrize("user", ["fields", "masked", "documents", "reader"])
def test_a_user_who_sees_part_of_a_document_or_may_not_write_changes_nothing(run_as, admin, user):
    before = sources(admin, "library")
    status, printed = run_as(user, "backfill")
    assert (status, "refuses updates" in printed) == (2, True), printed
    assert sources(admin, "library") == before


def test_a_user_who_may_not_watch_the_nodes_is_told_the_choice(run_as):
    status, printed = run_as("unwatchful", "backfill")
    assert (status, "--no-back-off" in printed) == (1, True), printed


def test_doctor_names_what_a_user_lacks(run_as):
    assert "check the user and password" in run_as("stranger", "doctor")[1]
    assert "indices:admin/get" in run_as("searcher", "doctor")[1]
    assert "not to backfill" in run_as("reader", "doctor")[1]
    assert "can search, update and monitor" in run_as("backfiller", "doctor")[1]
