"""Requests to the engine's nodes. Nothing that may have changed data is ever sent twice."""

import io
import logging
import time
from dataclasses import dataclass

import aiohttp
from multidict import CIMultiDict, MultiMapping
from yarl import URL

from facetmine.server import tls
from facetmine.server.config import MEGABYTE, Config
from facetmine.server.messages import Call, Refusal, Reply
from facetmine.server.metrics import Metrics
from facetmine.server.routes import is_read

log = logging.getLogger(__name__)

REST_SECONDS = 5.0  # How long a lost node is tried only when no other answers.

_HOP_BY_HOP = (
    *("Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authorization", "TE", "Trailer"),
    *("Transfer-Encoding", "Upgrade", "Host", "Expect", "Content-Length", "Accept-Encoding"),
)


def end_to_end(headers: MultiMapping[str]) -> CIMultiDict[str]:
    """The headers that cross a proxy."""
    kept = CIMultiDict(headers)
    for name in _HOP_BY_HOP:
        kept.popall(name, None)
    return kept


class UpstreamError(Refusal):
    """The engine gave no reply."""


@dataclass(slots=True)
class _Node:
    url: URL
    prefix: str
    lost_at: float | None = None


class Upstream:
    def __init__(self, config: Config, metrics: Metrics) -> None:
        self._metrics = metrics
        self._nodes = [_Node(url, url.raw_path.rstrip("/")) for url in map(URL, config.upstream)]
        self._turn = 0
        secure = any(node.url.scheme == "https" for node in self._nodes)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0, ssl=tls.upstream_context(config) if secure else True
            ),
            timeout=aiohttp.ClientTimeout(
                sock_connect=config.connect_timeout, sock_read=config.upstream_timeout
            ),
            cookie_jar=aiohttp.DummyCookieJar(),  # A jar would hand one user's session to the next.
            # Without Accept-Encoding the engine does not compress, which is several times faster.
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            read_bufsize=MEGABYTE // 4,
            max_field_size=MEGABYTE // 16,
        )
        # aiohttp resends a PUT or DELETE whose connection breaks, and `PUT /_bulk` is valid.
        self._session._retry_connection = False
        metrics.upstream_nodes_up.set_function(
            lambda: sum(node.lost_at is None for node in self._nodes)
        )

    async def close(self) -> None:
        await self._session.close()

    async def send(self, call: Call) -> Reply:
        """The engine's whole reply, whatever its status. Raises `UpstreamError` if none comes."""
        async with await self.open(call) as response:
            return await self.read(call, response)

    async def read(self, call: Call, response: aiohttp.ClientResponse) -> Reply:
        try:
            return Reply(response.status, end_to_end(response.headers), await response.read())
        except (aiohttp.ClientError, TimeoutError) as error:
            raise self.broken(call, error) from None

    async def open(self, call: Call) -> aiohttp.ClientResponse:
        """The start of the reply. The caller reads and releases it."""
        failure = None
        for node in self._candidates():
            url = URL.build(
                scheme=node.url.scheme,
                authority=node.url.raw_authority,
                path=node.prefix + call.path,
                query_string=call.query,
                encoded=True,  # Or the id `%2E%2E` would climb to its index.
            )
            started = time.perf_counter()
            try:
                response = await self._session.request(
                    call.method,
                    url,
                    headers=call.headers,
                    data=_payload(call.body),
                    allow_redirects=False,
                )
            except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
                failure = self._unreachable(node, error)
            except (aiohttp.ClientError, TimeoutError) as error:
                failure = self.broken(call, error)
                if isinstance(error, TimeoutError):
                    node.lost_at = time.monotonic()
                if isinstance(error, TimeoutError) or not is_read(call):
                    break
            else:
                self._metrics.upstream_seconds.observe(time.perf_counter() - started)
                node.lost_at = None
                return response
        assert failure is not None
        raise failure

    def broken(self, call: Call, error: Exception) -> UpstreamError:
        """The error for a request that the engine may have received."""
        late = isinstance(error, TimeoutError)
        self._metrics.upstream_errors.labels("timeout" if late else "disconnect").inc()
        what = "did not answer within upstream_timeout" if late else "closed the connection"
        log.warning("the engine %s", what)
        if is_read(call):
            return UpstreamError(504 if late else 502, "facetmine_no_reply", f"the engine {what}")
        # Clients resend after a 5xx or a dropped connection, which would double the write.
        reason = f"the engine {what}; the request may or may not have been carried out"
        return UpstreamError(424, "facetmine_outcome_unknown", reason)

    def _unreachable(self, node: _Node, error: Exception) -> UpstreamError:
        insecure = isinstance(error, aiohttp.ClientSSLError)
        self._metrics.upstream_errors.labels("tls" if insecure else "connect").inc()
        if node.lost_at is None:
            log.warning("cannot reach %s: %s", node.url, error)
        node.lost_at = time.monotonic()
        what = "the TLS handshake with the engine failed" if insecure else "cannot reach the engine"
        return UpstreamError(503, "facetmine_engine_unreachable", f"{what}; nothing was sent")

    def _candidates(self) -> list[_Node]:
        """The nodes in turn, resting ones last. A lone node gets a second try."""
        nodes = self._nodes
        if len(nodes) == 1:
            return nodes * 2
        self._turn = turn = (self._turn + 1) % len(nodes)
        rested = time.monotonic() - REST_SECONDS
        return sorted(
            nodes[turn:] + nodes[:turn],
            key=lambda node: node.lost_at is not None and node.lost_at > rested,
        )


def _payload(body: bytes) -> bytes | io.BytesIO | None:
    """A large body goes in pieces, so that it is not copied whole into the socket's buffer."""
    return io.BytesIO(body) if len(body) > MEGABYTE else body or None
