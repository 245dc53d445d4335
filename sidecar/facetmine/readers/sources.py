"""Opening a file, a folder or standard input, and choosing the reader for it."""

import gzip
import os
import re
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from facetmine.readers import pages
from facetmine.readers.names import Document
from facetmine.readers.records import read_records
from facetmine.readers.tables import read_table
from facetmine_ingest.errors import InputError

STDIN = "-"
FORMATS = ("json", "table", "lines", "text", "html")

_BY_SUFFIX = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".csv", ".tsv"), "table"),
    **dict.fromkeys(pages.SUFFIXES, "text"),
    **dict.fromkeys(pages.HTML_SUFFIXES, "html"),
}
_OFFICE_SUFFIXES = (".xlsx", ".xls", ".ods", ".docx", ".doc", ".odt", ".pdf")
_GZIP = b"\x1f\x8b"
_JSON_START = re.compile(r"\s*[\[{]")


@dataclass
class Reader:
    fields: Sequence[str]
    format: str | None
    encoding: str
    skipped: list[Path] = field(default_factory=list)  # A folder's files of other kinds.

    def read(self, paths: Sequence[str | Path]) -> list[Document]:
        documents: list[Document] = []
        for path in map(Path, paths):
            if path.is_dir():
                documents += self._folder(path, path if len(paths) == 1 else Path())
            else:
                format = self.format or _BY_SUFFIX.get(_suffix(path))
                # One text file has nothing to be clustered with, so it must hold many documents.
                alone = len(paths) == 1 and format == "text" and not self.format
                documents += self._file(path, path, None if alone else format)
        return documents

    def _folder(self, folder: Path, base: Path) -> Iterator[Document]:
        with _blaming(folder):
            paths = list(_visible_files(folder))
        for path in paths:
            format = self.format or _BY_SUFFIX.get(_suffix(path))
            if path.is_file() and (self.format or format in ("text", "html")):
                yield from self._file(path, Path(os.path.relpath(path, base)), format)
            else:
                self.skipped.append(path)

    def _file(self, path: Path, name: Path, format: str | None) -> list[Document]:
        with _blaming(path):
            if _suffix(path) in _OFFICE_SUFFIXES:
                raise InputError("this kind of file is not read: save it as CSV, text or HTML")
            data = sys.stdin.buffer.read() if str(path) == STDIN else path.read_bytes()
            if data.startswith(_GZIP):
                data = gzip.decompress(data)
            text = data.decode(self.encoding)
            if format in ("text", "html"):
                page = pages.read_html(text) if format == "html" else pages.read_text(text)
                return [{"_id": name.as_posix(), **page}]
            if not text.strip():
                raise InputError("the file is empty")
            if format == "lines":
                return [{"text": line.strip()} for line in text.splitlines() if line.strip()]
            if format == "json" or (format is None and _JSON_START.match(text)):
                return read_records(text, self.fields)
            return read_table(text, self.fields)


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _visible_files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_dir() and not path.is_symlink():  # A link may lead back to its own folder.
            yield from _visible_files(path)
        else:
            yield path


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    name = "standard input" if str(path) == STDIN else repr(str(path))
    try:
        yield
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{name}: line {line} is not {error.encoding.upper()}. "
            "Name its encoding with --encoding, such as cp1252 or utf-16"
        ) from None
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}") from None
    except (InputError, UnicodeError, LookupError, EOFError, zlib.error) as error:
        raise InputError(f"{name}: {error}") from None
