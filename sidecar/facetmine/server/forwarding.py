"""Replies on their way to the client: streamed, without signatures, compressed on request."""

import aiohttp
from aiohttp import web

from facetmine.server import hiding
from facetmine.server.messages import Call, Reply
from facetmine.server.services import Services
from facetmine.server.upstream import end_to_end


async def relay(request: web.BaseRequest, call: Call, services: Services) -> web.StreamResponse:
    """Pass a request on, and its reply back as it arrives."""
    async with await services.upstream.open(call) as answer:
        headers, content = end_to_end(answer.headers), answer.content
        if call.method == "HEAD" and answer.content_length is not None:
            headers["Content-Length"] = str(answer.content_length)
        if content.is_eof():
            reply = Reply(answer.status, headers, content.read_nowait())
            return await deliver(request, call, reply, services)

        response = web.StreamResponse(status=answer.status, headers=headers)
        cutter = hiding.cutter(call, headers)
        await _begin(request, response, services)
        try:
            while chunk := await content.readany():
                await response.write(cutter.feed(chunk))
        except (aiohttp.ClientPayloadError, aiohttp.ServerConnectionError) as error:
            services.upstream.broken(call, error)
            if request.transport:  # The client must see a broken reply, not a short one.
                request.transport.abort()
            return response
        await response.write_eof(cutter.finish())
        return response


async def deliver(
    request: web.BaseRequest, call: Call, reply: Reply, services: Services
) -> web.StreamResponse:
    """Send a whole reply."""
    cutter = hiding.cutter(call, reply.headers)
    body = cutter.feed(reply.body) + cutter.finish()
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
    if compress and "gzip" in request.headers.get("Accept-Encoding", ""):
        response.headers.popall("Content-Encoding", None)
        response.enable_compression(web.ContentCoding.gzip)
    if services.draining:
        response.force_close()  # The client's next request then goes to another replica.
    await response.prepare(request)
