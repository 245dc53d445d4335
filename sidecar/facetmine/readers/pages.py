"""A text, Markdown or HTML file as one document."""

import re

from facetmine.readers.names import Document

HTML_SUFFIXES = (".html", ".htm", ".xhtml")
SUFFIXES = (".txt", ".text", ".md", ".markdown", ".rst", *HTML_SUFFIXES)

_FRONT_MATTER = re.compile(r"---\n(.{0,4000}?)\n---\n", re.DOTALL)
_STATED_TITLE = re.compile(r"^title: *[\"']?(.*?)[\"']?$", re.MULTILINE)
# A Markdown heading, or a short first line above an underline or an empty line.
_HEADING = re.compile(r"#+ +(.{1,200})\n|(.{1,120})\n(?:[=-]{3,})?\n")


def read_text(text: str) -> Document:
    text = "\n".join(line.rstrip() for line in text.strip().splitlines())
    if matter := _FRONT_MATTER.match(text):
        text = text[matter.end() :].lstrip()
        if stated := _STATED_TITLE.search(matter[1]):
            return {"title": stated[1], "text": text}
    if heading := _HEADING.match(text):
        return {"title": heading[1] or heading[2], "text": text[heading.end() :].lstrip()}
    return {"text": text}


def read_html(markup: str) -> Document:
    from selectolax.lexbor import LexborHTMLParser

    from facetmine_ingest.analysis.markup import MAX_MARKUP, strip_markup

    document = {"text": strip_markup(markup, MAX_MARKUP).strip()}
    # Only the element is parsed: a whole page can be nested deeply enough to take minutes.
    start = re.search(r"<title[\s>]", markup, re.IGNORECASE)
    if start and (title := LexborHTMLParser(markup[start.start() :][:2000]).css_first("title")):
        document["title"] = " ".join(title.text().split())
    return document
