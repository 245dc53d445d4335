"""Where the models are: in a folder the user names, installed, or in the user's cache."""

import os
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from facetmine_ingest import conda
from facetmine_ingest.analysis.languages import describe, require_language
from facetmine_ingest.errors import SetupError

MODEL_DIR = "FACETMINE_MODEL_DIR"
SENTENCE_MODEL = "Xenova/all-MiniLM-L6-v2"
SENTENCE_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")


def spacy_model(name: str) -> Path:
    return next(conda.unpack(f"spacy-model-{name}=3.8").glob("site-packages/*/*/config.cfg")).parent


def sentence_model() -> list[Path]:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    return [
        Path(try_to_load_from_cache(SENTENCE_MODEL, f) or hf_hub_download(SENTENCE_MODEL, f))
        for f in SENTENCE_FILES
    ]


def pull(languages: Iterable[str] = ("en",)) -> None:
    for code in map(require_language, languages):
        if name := describe(code).model:
            spacy_model(name)
    sentence_model()
