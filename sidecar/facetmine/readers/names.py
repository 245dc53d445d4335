"""The names that files commonly give to the parts of a document."""

from typing import Any

Document = dict[str, Any]

IDS = ("_id", "id")
TITLES = ("title", "headline", "subject", "name")
BODIES = ("text", "body", "content", "abstract", "description", "summary", "snippet")
LINKS = ("url", "link")


def fold(name: str) -> str:
    """A name without the letter case and padding that spreadsheets leave to chance."""
    return name.strip().casefold()
