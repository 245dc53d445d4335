"""Photograph the explorer on the bundled sample, for the README.

    python scripts/screenshot.py docs/explorer.png

It starts `facetmine demo`, and needs the `test` extra and Chromium. Install the Inter font first.
"""

import argparse
import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlencode

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.browser import chromium
from support.sidecars import free_ports, running

WARM_UP_SEARCHES = 100  # The page shows timings, and a new engine's first searches are slow.


@contextlib.contextmanager
def demo() -> Iterator[str]:
    (port,) = free_ports(1)
    with running("demo", "--port", port) as command:
        command.wait_until(lambda: "/_facetmine/" in command.log())
        yield f"http://127.0.0.1:{port}"


def photograph(sidecar: str, index: str, query: str, output: Path) -> None:
    address = f"{sidecar}/_facetmine/?{urlencode({'index': index, 'q': query})}"
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 900}, device_scale_factor=1.5)
        page.set_default_timeout(120_000)
        page.goto(address)
        page.get_by_role("tree").wait_for()
        with page.expect_request("**/_search") as search:
            page.get_by_role("treeitem").nth(1).click()
        for _ in range(WARM_UP_SEARCHES):
            page.request.fetch(search.value)
        page.goto(address)
        folders = page.locator("[role=treeitem][aria-level='1'][aria-expanded]")
        folders.first.wait_for()
        for folder in reversed(folders.all()):  # Every folder ends open, the largest selected.
            folder.click()
            page.locator("main[aria-busy=false]").wait_for()
        page.mouse.move(0, 0)
        page.screenshot(path=output, animations="disabled")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--sidecar", help="The URL of a running one, in place of a new demo.")
    parser.add_argument("--index", default="demo")
    parser.add_argument("--query", default="jaguar")
    args = parser.parse_args()
    with contextlib.nullcontext(args.sidecar) if args.sidecar else demo() as url:
        photograph(url, args.index, args.query, args.output)
