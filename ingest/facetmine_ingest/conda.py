"""Programs and language models from conda-forge, kept in the user's cache. No conda is needed."""

import asyncio
import os
import re
import shutil
import sys
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import filelock
import platformdirs
import xxhash

from facetmine_ingest.errors import SetupError

CHANNEL = "conda-forge"
CACHE_VARIABLE = "FACETMINE_CACHE_DIR"

_COMPLETE = ".complete"


def cache_dir() -> Path:
    """Where everything fetched is kept. It may not exist yet."""
    named = os.environ.get(CACHE_VARIABLE)
    return (
        Path(named).expanduser().absolute() if named else platformdirs.user_cache_path("facetmine")
    )


def environment(name: str, specs: Sequence[str]) -> Path:
    """The prefix of an environment that holds `specs` and what they depend on."""
    digest = xxhash.xxh32_hexdigest(" ".join(sorted(specs)).encode())
    prefix = cache_dir() / "envs" / f"{name}-{digest}"
    return cached(prefix, " and ".join(specs), lambda: _fetch(_install(specs, prefix)))


def unpack(spec: str) -> Path:
    """The root of one noarch package, without its dependencies. Python is under `site-packages`."""
    folder = _unpack_dir(spec)
    return cached(folder, spec, lambda: _fetch(_unpack(spec, folder)))


def is_unpacked(spec: str) -> bool:
    """Whether `unpack(spec)` needs no network."""
    return (_unpack_dir(spec) / _COMPLETE).exists()


def cached(folder: Path, what: str, fill: Callable[[], object]) -> Path:
    """`folder`, filled by `fill` once, however many processes ask and wherever one is killed.

    A complete folder is returned with no write and no lock, so the cache may be read-only.
    """
    complete = folder / _COMPLETE
    try:
        if complete.exists():
            return folder
        folder.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(f"{folder}.lock"):
            if not complete.exists():
                print(f"Fetching {what} into {cache_dir()}", file=sys.stderr, flush=True)
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                fill()
                complete.touch()
    except OSError as error:
        raise SetupError(
            f"cannot store {what} in {cache_dir()}: {error}. "
            f"Set {CACHE_VARIABLE} to a writable folder, or to one that already holds it."
        ) from error
    except _FetchError as error:
        raise SetupError(
            f"cannot fetch {what} from {CHANNEL}: {error}. Check the network (HTTPS_PROXY is "
            "honoured), or run the same command on a connected machine and copy its cache "
            f"folder to {cache_dir()} ({CACHE_VARIABLE} moves it)."
        ) from error
    return folder


class _FetchError(Exception):
    pass


def _unpack_dir(spec: str) -> Path:
    return cache_dir() / "unpacked" / re.sub(r"[^\w.]", "-", spec)


def _fetch(work: Coroutine[Any, Any, None]) -> None:
    try:
        if _loop_is_running():  # As in a notebook.
            with ThreadPoolExecutor(1) as thread:
                thread.submit(asyncio.run, work).result()
        else:
            asyncio.run(work)
    except Exception as error:  # rattler's errors share no other base class.
        raise _FetchError(" ".join(str(error).split()).rstrip(".")) from error


def _loop_is_running() -> bool:
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False


async def _install(specs: Sequence[str], prefix: Path) -> None:
    import rattler

    client = rattler.Client.default_client()
    records = await rattler.solve(
        [CHANNEL],
        specs,
        gateway=rattler.Gateway(cache_dir() / "repodata", client=client),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=cache_dir() / "packages", client=client)


async def _unpack(spec: str, folder: Path) -> None:
    import rattler
    from rattler import package_streaming
    from tqdm import tqdm

    client = rattler.Client.default_client()
    gateway = rattler.Gateway(cache_dir() / "repodata", client=client)
    found = await gateway.query([CHANNEL], ["noarch"], [spec], recursive=False)
    records = [record for source in found for record in source]
    if not records:
        raise _FetchError("it has no such package")
    record = max(records, key=lambda record: (record.version, record.build_number))
    archive = folder / record.file_name
    with (
        archive.open("wb") as file,
        tqdm.wrapattr(file, "write", total=record.size, desc=spec, disable=None) as shown,
    ):
        await package_streaming.download_to_writer(client, record.url, shown)
    sha256, _ = package_streaming.extract(archive, folder)
    archive.unlink()
    if record.sha256 and sha256 != record.sha256:
        raise _FetchError(f"{record.file_name} does not match its checksum")
