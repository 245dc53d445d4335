import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import jinja2
import pytest
from opensearchpy import OpenSearch
from playwright.sync_api import expect

from facetmine.web.assets import STATIC, WIDGET

ROOT = Path(__file__).parents[2]
SERVER = ROOT / "examples/site/server.py"


@pytest.fixture
def site(pages, sample):
    command = [sys.executable, SERVER, "--sidecar", pages, "--index", sample, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().strip()
        server.terminate()


def test_a_click_on_a_facet_narrows_the_results(page, site):
    origins = set()
    page.on("request", lambda request: origins.add(request.url.startswith(site)))
    page.goto(site)
    page.get_by_label("Query").fill("jaguar")
    page.get_by_role("button", name="Search").click()
    page.wait_for_url("**/?q=jaguar")
    facet = page.get_by_role("treeitem").nth(1)
    count = facet.locator("[part=count]").inner_text()
    everything = page.get_by_role("status").inner_text()
    assert everything != f"{count} results"

    facet.click()
    expect(page.get_by_role("status")).to_have_text(f"{count} results")
    page.go_back()
    expect(page.get_by_role("status")).to_have_text(everything)
    expect(page.get_by_role("treeitem", selected=True)).to_have_text("All results")
    assert origins == {True}


def test_the_guides_own_snippets_make_a_site(page, pages, sample):
    guide = (ROOT / "docs/guide.md").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"^```(\w+)\n(.*?)^```", guide, re.MULTILINE | re.DOTALL))
    code = blocks["python"].replace("http://localhost:9250", pages).replace("articles", sample)
    code = code.replace('"max_hits": 0', '"max_hits": 0, "timeout": "30s"')  # For slow machines.
    names = {"OpenSearch": OpenSearch, "words": "jaguar"}

    def render(route):
        names["facet"] = dict(parse_qsl(urlsplit(route.request.url).query)).get("facet", "")
        exec(code, names)
        route.fulfill(body=jinja2.Template(blocks["html"]).render(names), content_type="text/html")

    page.route("**/results*", render)
    page.route(f"**/static/{WIDGET}", lambda route: route.fulfill(path=STATIC / WIDGET))
    page.goto(f"{pages}/results")
    bucket = names["topics"]["buckets"][1]
    page.locator(f"[data-key='{bucket['key']}']").click()
    page.wait_for_url(f"**/results?facet={bucket['key']}")
    expect(page.get_by_role("treeitem", selected=True)).to_contain_text(bucket["label"])
    assert names["reply"]["hits"]["total"]["value"] == bucket["doc_count"]
