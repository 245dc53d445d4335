"""From a document to the signatures of its fields."""

import threading
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np

from facetmine_ingest import models
from facetmine_ingest.analysis.fields import Content, Source, content_of
from facetmine_ingest.analysis.languages import require_language
from facetmine_ingest.analysis.phrases import find_phrases
from facetmine_ingest.analysis.selection import select
from facetmine_ingest.analysis.tagging import join_blocks
from facetmine_ingest.analysis.text import clean
from facetmine_ingest.settings import IndexSettings, parse_settings
from facetmine_ingest.signature import Role, Signature, quantize
from facetmine_ingest.stored import Analyzed

_lock = threading.Lock()


@cache
def _tagger() -> Any:
    import spacy
    import threadpoolctl

    from facetmine_ingest.analysis.english import EnglishTagger

    threadpoolctl.threadpool_limits(1)
    return EnglishTagger(
        spacy.load(models.spacy_model("en_core_web_sm"), exclude=["parser", "ner", "senter"])
    )


@cache
def _sentence_model() -> Any:
    from facetmine_ingest.analysis.embedding import SentenceModel

    return SentenceModel(*models.sentence_model())


class Analyzer:
    def __init__(self, settings: IndexSettings) -> None:
        self.settings = settings
        self._language = require_language(settings.language)
        self._roles = settings.roles()

    def sign(self, source: Source, fields: Iterable[str] | None = None) -> dict[str, bytes]:
        signatures = {}
        for field in self._roles if fields is None else fields:
            content = content_of(self.settings, source, field)
            if content.numbers or self._roles[field] is not Role.VECTOR:
                signatures[field] = self._signature(field, content).encode()
        return signatures

    def sign_many(self, sources: Iterable[Source]) -> list[dict[str, bytes]]:
        return [self.sign(source) for source in sources]

    def _signature(self, field: str, content: Content) -> Signature:
        role = self._roles[field]
        identity = role, content.digest(), self.settings.fingerprint(field)
        if role is Role.VECTOR:
            return Signature(
                *identity, vector=quantize(np.frombuffer(content.numbers, "<f4"), role)
            )
        if not (blocks := clean(content.texts)):
            return Signature(*identity)
        with _lock:
            tagged = _tagger().tag(join_blocks(blocks))
        vector = b""
        if self.settings.embedding and not self.settings.vector_field and role is not Role.TAGS:
            vector = quantize(_sentence_model().embed(" ".join(blocks)), role)
        return Signature(*identity, "en", *select(tagged, find_phrases(tagged, "en"), "en"), vector)


def analyze(
    documents: Iterable[Mapping[str, Any]], fields: Iterable[str], **index_settings: Any
) -> list[Analyzed]:
    analyzer = Analyzer(parse_settings({"fields": fields, **index_settings}))
    return [
        Analyzed(str(document.get("_id", at)), analyzer.sign(document), document.get("_index"))
        for at, document in enumerate(documents)
    ]
