"""What the routes share: the vault, the bearer token's check, and the reading of pictures."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from faceveil.faces.runtime import cores
from faceveil.login.bearer import BearerTokens
from faceveil.login.flow import Logins
from faceveil.login.policy import Policy
from faceveil.vault import Vault

_T = TypeVar("_T")
_BINARY = {"schema": {"type": "string", "format": "binary"}}
PICTURE_BODY: dict[str, Any] = {
    "requestBody": {"required": True, "content": {"application/octet-stream": _BINARY}}
}
PNG_REPLY: dict[int | str, dict[str, Any]] = {200: {"content": {"image/png": _BINARY}}}


class Service:
    def __init__(self, vault: Vault, policy: Policy) -> None:
        self.vault = vault
        self.logins = Logins(vault, policy)
        self.tokens = BearerTokens(vault.gallery.database)
        self.takes_photos = vault.keyring.role == "full"
        self._cores = CapacityLimiter(cores())

    async def heavy(self, work: Callable[[], _T]) -> _T:
        """One picture a core at a time, which bounds the memory and leaves room for logins."""
        return await to_thread.run_sync(work, limiter=self._cores)

    def check_takes_photos(self) -> None:
        if not self.takes_photos:
            raise HTTPException(403, "this service has a matcher's keys, and takes no photos")


@dataclass(frozen=True)
class Call:
    """A picture is the raw body. Unlike a form's, it is never spooled to a temporary file."""

    request: Request
    service: Service

    @property
    def vault(self) -> Vault:
        return self.service.vault

    def note(self, **facts: object) -> None:
        """For the audit log."""
        self.request.state.audit.update(facts)


async def _anonymous(request: Request) -> Call:
    return Call(request, request.app.state.service)


def _authenticated(
    request: Request,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
) -> Call:
    call = Call(request, request.app.state.service)
    token_id = bearer and call.service.tokens.identify(bearer.credentials)
    if not token_id:
        message = "this needs a bearer token from `faceveil token create`"
        raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
    call.note(token=token_id)
    return call


Anonymous = Annotated[Call, Depends(_anonymous)]
Authenticated = Annotated[Call, Depends(_authenticated)]
