"""The test engine has no users, so a gate in front of it answers 401 and 403."""

import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from support.sidecars import running_sidecar
from support.wire import send

ADMIN = "Basic " + b64encode("admin:pässword".encode()).decode()
READER = "ApiKey reader"


@pytest.fixture(scope="module")
def guarded(engine, sample):
    """A sidecar with limits, whose engine lets READER search `sample` and nothing else."""

    class Gate(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            user = self.headers.get("Authorization")
            reading = self.path.startswith((f"/{sample}/_search", f"/{sample}/_field_caps"))
            if user == ADMIN or (user == READER and reading):
                status, _, content = send(engine, self.command, self.path, body or None)
            else:
                status, content = (403, b"Forbidden") if user == READER else (401, b"Unauthorized")
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            if status == 401:
                self.send_header("WWW-Authenticate", 'Basic realm="engine"')
            self.end_headers()
            self.wfile.write(content)

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Gate) as gate:
        threading.Thread(target=gate.serve_forever, daemon=True).start()
        flags = "--pages", "--workers", 1, "--max-window", 100, "--denied-options", "scope"
        upstream, env = (
            f"http://127.0.0.1:{gate.server_port}",
            {"FACETMINE_MAPPING_AUTHORIZATION": ADMIN},
        )
        with running_sidecar(upstream, *flags, env=env) as started:
            yield started.url
        gate.shutdown()


@pytest.fixture
def page(new_page):
    """Playwright cancels the browser's own prompt once its credentials have been refused."""
    return new_page(http_credentials={"username": "nobody", "password": "wrong"})


def sign_in(page, user, secret):
    page.get_by_label("User").fill(user)
    page.get_by_label("Password or token").fill(secret)
    page.get_by_role("button", name="Sign in").click()


def test_a_401_asks_for_credentials_and_keeps_them_to_the_page(page, guarded, sample):
    page.goto(f"{guarded}/_facetmine/?index={sample}&q=jaguar")
    expect(page.get_by_role("alert")).to_contain_text("needs you to sign in")
    sign_in(page, "admin", "pässword")
    expect(page.get_by_role("treeitem").nth(1)).to_be_visible()
    page.get_by_role("button", name="Copy this request").click()
    assert "Authorization" not in page.get_by_role("dialog").inner_text()
    assert page.evaluate("localStorage.length + sessionStorage.length + document.cookie") == "0"
    expect(page.locator("[name=window] option")).to_have_text(["default", "50", "100"])
    expect(page.locator("[name=scope]")).to_be_disabled()


def test_the_browsers_own_login_works(new_page, guarded, sample):
    page = new_page(http_credentials={"username": "admin", "password": "pässword"})
    page.goto(f"{guarded}/_facetmine/?index={sample}&q=jaguar")
    expect(page.get_by_role("treeitem").nth(1)).to_be_visible()


def test_a_user_who_may_not_list_indices_types_one(page, guarded, sample):
    page.goto(f"{guarded}/_facetmine/")
    sign_in(page, "", READER)
    index = page.get_by_role("textbox", name="Index")
    index.fill("another")
    index.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("You may not search this index")
    index.fill(sample)
    index.press("Enter")
    expect(page.get_by_role("treeitem").nth(1)).to_be_visible()


def test_the_sidecars_credential_lists_nothing_for_others(guarded, sample):
    assert send(guarded, "GET", f"/_facetmine/indices/{sample}").status == 401
    listing = send(guarded, "GET", "/_facetmine/indices", headers={"Authorization": READER})
    assert listing.json()["indices"] == []


def test_the_cluster_endpoint_obeys_the_operators_limits(guarded):
    for body, cause in (
        ({"documents": [{"text": "a cat"}] * 101}, "max_window (100)"),
        ({"documents": [], "scope": "all"}, "denied_options"),
    ):
        assert cause in send(guarded, "POST", "/_facetmine/cluster", body).json()["error"]["reason"]
