"""One request, from the socket to its handler and back."""

import asyncio
import logging
import time

from aiohttp import web

from facetmine.server import hiding, logs
from facetmine.server.bodies import Bodies
from facetmine.server.forwarding import deliver, relay
from facetmine.server.messages import Call, Refusal, Reply
from facetmine.server.metrics import CODES, ROUTES, Route, code_of
from facetmine.server.routes import METADATA, SEARCHES, WRITES, endpoint, is_read
from facetmine.server.services import Services
from facetmine.server.upstream import end_to_end
from facetmine.server.writes import write
from facetmine_ingest.errors import InputError

log = logging.getLogger(__name__)

QUIET_SECONDS = 0.1


class App:
    def __init__(self, services: Services) -> None:
        self.in_flight = 0
        self._services = services
        self._bodies = Bodies(services.config)
        self._last_request = 0.0
        metrics = services.metrics
        metrics.in_flight.set_function(lambda: self.in_flight)
        self._timers = {route: metrics.request_seconds.labels(route) for route in ROUTES}
        self._counters = {(r, c): metrics.requests.labels(r, c) for r in ROUTES for c in CODES}

    async def idle(self) -> None:
        """Returns once no request has been in flight for a moment."""
        await asyncio.sleep(QUIET_SECONDS)
        while self.in_flight or time.perf_counter() - self._last_request < QUIET_SECONDS:
            await asyncio.sleep(QUIET_SECONDS / 4)

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        started = time.perf_counter()
        path, _, query = request.raw_path.partition("?")
        call = Call(request.method, path, query, end_to_end(request.headers))
        logs.opaque_id.set(call.opaque_id)
        route, code = _route(call), "hangup"
        self.in_flight += 1
        held = 0
        try:
            try:
                if self.in_flight > self._services.config.max_requests:
                    raise Refusal(429, "facetmine_busy", "more than max_requests are in flight")
                if request.body_exists:
                    call.body, held = await self._bodies.read(request)
                    call.headers.popall("Content-Encoding", None)
                response = await self._respond(request, call, route)
            except Refusal as refusal:
                response = await deliver(request, refusal.reply(), self._services)
            code = code_of(response.status)
            return response
        except ConnectionError:
            return web.Response()  # Nobody is left to read it.
        finally:
            self._bodies.release(held)
            self.in_flight -= 1
            self._last_request = now = time.perf_counter()
            self._timers[route].observe(now - started)
            self._counters[route, code].inc()
            if log.isEnabledFor(logging.DEBUG):
                fields = {"route": route, "code": code, "seconds": round(now - started, 6)}
                log.debug("request", extra={"fields": {"method": call.method, **fields}})

    async def _respond(
        self, request: web.BaseRequest, call: Call, route: Route
    ) -> web.StreamResponse:
        services = self._services
        reply = await self._answer(call, route)
        if hiding.asks_by_name(call):
            reply = reply or await services.upstream.send(call)
            return await deliver(request, reply, services, hide=False)
        if reply is None:
            return await relay(request, call, services)
        return await deliver(request, reply, services)

    async def _answer(self, call: Call, route: Route) -> Reply | None:
        """The reply of the handler for this request, or None if it is only passed on."""
        services = self._services
        try:
            if route == "write" and not services.config.search_only:
                return await write(call, services)
            if route == "other" and _changes_metadata(call):
                try:
                    return await services.upstream.send(call)
                finally:
                    services.catalog.forget()
        except InputError as error:
            raise Refusal(400, "illegal_argument_exception", str(error)) from None
        return None


def _changes_metadata(call: Call) -> bool:
    return endpoint(call)[0] in METADATA and not is_read(call)


def _route(call: Call) -> Route:
    name = endpoint(call)[0]
    if name in SEARCHES:
        return "search"
    if name in WRITES and call.method not in ("GET", "HEAD"):
        return "write"
    return "pages" if call.segments[0] == "_facetmine" else "other"
