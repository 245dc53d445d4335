"""Replies on their way to the client: streamed, without signatures, compressed on request."""

import re

import aiohttp
from aiohttp import web

from facetmine.server import hiding
from facetmine.server.config import MEGABYTE
from facetmine.server.messages import Call, Reply
from facetmine.server.services import Services
from facetmine.server.upstream import end_to_end

# A reply up to this size is sent whole, with its length. Cutting changes a longer one's unseen.
WHOLE_BYTES = MEGABYTE // 4

_ACCEPTS_GZIP = re.compile(r"gzip(?!\s*;\s*q=0(?:\.0*)?\s*(?:,|$))")


class Request(web.BaseRequest):
    async def _prepare_hook(self, response: web.StreamResponse) -> None:
        response.headers.popall("Server", None)  # The engine sends neither.
        response.headers.popall("Date", None)


async def relay(request: web.BaseRequest, call: Call, services: Services) -> web.StreamResponse:
    """Pass a request on, and its reply back as it arrives."""
    upstream = services.upstream
    async with await upstream.open(call) as answer:
        length = answer.content_length
        if call.method == "HEAD" or (length is not None and length <= WHOLE_BYTES):
            reply = await upstream.read(call, answer)
            if call.method == "HEAD" and length is not None:
                reply.headers["Content-Length"] = str(length)
            return await deliver(request, reply, services)

        response = web.StreamResponse(status=answer.status, headers=end_to_end(answer.headers))
        cutter = hiding.cutter(response.headers)
        if cutter is hiding.UNCUT:
            response.content_length = length
        await _begin(request, response, services)
        try:
            while chunk := await answer.content.readany():
                await response.write(cutter.feed(chunk))
        except (aiohttp.ClientPayloadError, aiohttp.ServerConnectionError) as error:
            upstream.broken(call, error)
            if request.transport:  # The client must see a broken reply, not a short one.
                request.transport.abort()
            return response
        await response.write_eof(cutter.finish())
        return response


async def deliver(
    request: web.BaseRequest, reply: Reply, services: Services, hide: bool = True
) -> web.StreamResponse:
    """Send a whole reply."""
    body = hiding.cutter(reply.headers).finish(reply.body) if hide else reply.body
    response = web.Response(status=reply.status, headers=reply.headers, body=body or None)
    await _begin(request, response, services, compress=bool(body))
    await response.write_eof()
    return response


async def _begin(
    request: web.BaseRequest,
    response: web.StreamResponse,
    services: Services,
    compress: bool = True,
) -> None:
    if compress and _ACCEPTS_GZIP.search(request.headers.get("Accept-Encoding", "")):
        response.enable_compression(web.ContentCoding.gzip)
    if services.draining:
        response.force_close()  # The client's next request then goes to another replica.
    await response.prepare(request)
