"""The files that browsers run, and the policy that they run under."""

from pathlib import Path

STATIC = Path(__file__).with_name("static")
WIDGET = "facetmine-tree.js"

MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def content_policy(*allowed: str) -> str:
    """Only what is `allowed` loads. Under Trusted Types, no string can be parsed as HTML."""
    never = "default-src 'none'", "base-uri 'none'", "form-action 'none'"
    return "; ".join([*never, "require-trusted-types-for 'script'", *allowed])
