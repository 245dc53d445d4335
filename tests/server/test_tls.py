"""TLS towards the engine and towards clients."""

import ssl

import pytest
import trustme

from support.relay import relay_to
from support.sidecars import running_sidecar
from support.wire import send

LEAN = ("--search-only", "--no-facets")


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture(scope="module")
def files(authority, tmp_path_factory):
    """The authority's certificate, and one that it issued, with its key."""
    folder = tmp_path_factory.mktemp("tls")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        folder / "own.pem"
    )
    return folder / "ca.pem", folder / "own.pem"


def engine_context(authority, name, mutual=False):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(context)
    if mutual:
        authority.configure_trust(context)
        context.verify_mode = ssl.CERT_REQUIRED
    return context


@pytest.mark.parametrize(("name", "trusted"), [("127.0.0.1", False), ("other.example", True)])
def test_an_engine_that_cannot_be_verified_is_sent_nothing(engine, authority, files, name, trusted):
    flags = ("--upstream-ca", files[0]) if trusted else ()
    with (
        relay_to(engine, engine_context(authority, name)) as relay,
        running_sidecar(relay.url, *LEAN, *flags) as own,
    ):
        answer = send(own.url, "GET", "/", headers={"Authorization": "Bearer secret"})
    assert (answer.status, relay.seen) == (503, [])
    assert "TLS" in answer.json()["error"]["reason"]


def test_client_certificates_both_ways(engine, authority, files):
    ca, own_pem = files
    flags = (
        "--upstream-ca",
        ca,
        "--upstream-cert",
        own_pem,
        "--tls-cert",
        own_pem,
        "--tls-client-ca",
        ca,
    )
    with (
        relay_to(engine, engine_context(authority, "127.0.0.1", mutual=True)) as relay,
        running_sidecar(relay.url, *LEAN, *flags, scheme="https") as own,
    ):
        context = ssl.create_default_context(cafile=ca)
        with pytest.raises(OSError):
            send(own.url, "GET", "/", context=context)
        context.load_cert_chain(own_pem)
        assert "version" in send(own.url, "GET", "/", context=context).json()
    assert len(relay.seen) == 1
