"""What happens to every request: limits on its body, safe headers, metrics and the audit log."""

import json
import logging
import time
from datetime import UTC, datetime
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

audit_log = logging.getLogger("faceveil.audit")

_SMALL_BODY = 16 * 2**10
_BODY_LIMITS = {
    "/v1/logins": 4 * 2**20,
    **dict.fromkeys(
        ("/v1/answers", "/v1/templates", "/v1/verify", "/v1/identify", "/v1/revocations"), 2**27
    ),
}
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (
        b"content-security-policy",
        b"default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'none'; "
        b"frame-ancestors 'none'",
    ),
]


class Edge:
    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        ProcessCollector(registry=registry)
        self._requests = Counter(
            "faceveil_requests", "Requests answered", ("route", "status"), registry=registry
        )
        self._seconds = Histogram(
            "faceveil_request_seconds", "Time to answer", ("route",), registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        audit: dict[str, Any] = {}
        scope.setdefault("state", {})["audit"] = audit
        began, status, received = time.perf_counter(), 500, 0
        limit = _BODY_LIMITS.get(scope["path"], _SMALL_BODY)
        declared = int(dict(scope["headers"]).get(b"content-length", 0))

        async def limited() -> Message:
            nonlocal received
            if declared <= limit:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= limit:
                    return message
            raise HTTPException(413, f"the body is past the limit of {limit:,} bytes")

        async def marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, message["headers"] = message["status"], [*message["headers"], *_HEADERS]
            await send(message)

        try:
            return await self._app(scope, limited, marked)
        finally:
            self._record(scope, status, time.perf_counter() - began, audit)

    def _record(self, scope: Scope, status: int, seconds: float, audit: dict[str, Any]) -> None:
        route = getattr(scope.get("route"), "name", "other")  # never the caller's own text
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)
        if scope["path"].startswith("/v1/"):
            caller = scope["client"][0] if scope.get("client") else None
            when = datetime.now(UTC).isoformat(timespec="milliseconds")
            event = {"time": when, "action": route, "status": status, "caller": caller}
            audit_log.info(json.dumps(event | audit))
