"""An application that adds face login, as a second factor, to its own passwords.

    faceveil serve &
    export FACEVEIL_URL=http://127.0.0.1:8000 FACEVEIL_TOKEN=$(faceveil token create)
    uvicorn --app-dir examples --factory face_login:create_app --port 8001

Accounts are kept in memory here; a real application has its own, and limits password guesses.
"""

import hashlib
import os
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import Cookie, Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBasic, HTTPBasicCredentials

import faceveil

Password = Annotated[HTTPBasicCredentials, Depends(HTTPBasic())]


async def body(request: Request) -> bytes:
    return await request.body()


Picture = Annotated[bytes, Depends(body)]


def hashed(password: str, salt: bytes) -> bytes:
    return hashlib.scrypt(password.encode(), salt=salt, n=2**14, r=8, p=5)


def create_app() -> FastAPI:
    faces = faceveil.Client(os.environ["FACEVEIL_URL"], os.environ["FACEVEIL_TOKEN"])

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with faces:
            yield

    app = FastAPI(lifespan=lifespan)
    accounts: dict[str, tuple[str, bytes, bytes]] = {}  # user: name in the gallery, salt, hash
    sessions: dict[str, str] = {}

    @app.exception_handler(faceveil.FaceveilError)
    def refused(request: Request, error: faceveil.FaceveilError) -> JSONResponse:
        status = 401 if isinstance(error, faceveil.LoginRefused) else 400
        return JSONResponse({"detail": str(error)}, status)

    @app.post("/sign-up")
    def sign_up(user: Password, photo: Picture) -> None:
        """The gallery gets a random name, so it does not even learn who the users are."""
        name, salt = secrets.token_hex(16), secrets.token_bytes(16)
        faces.enroll(name, photo)
        account = (name, salt, hashed(user.password, salt))
        if accounts.setdefault(user.username, account) is not account:
            faces.remove(name)
            raise HTTPException(409, "that user name is taken")

    @app.post("/challenge")
    def first_factor(user: Password) -> Response:
        """Only the right password gets a challenge."""
        name, salt, expected = accounts.get(user.username, ("", b"", b""))
        if not secrets.compare_digest(hashed(user.password, salt), expected):
            raise HTTPException(401, "wrong user name or password")
        png, _ = faces.challenge(name)
        return Response(png, media_type="image/png")

    @app.post("/session")
    def second_factor(answer: Picture, response: Response) -> None:
        """The user's device made the answer with `vault.answer` or `faceveil answer`."""
        session = secrets.token_urlsafe()
        sessions[session] = faces.subject(faces.login(answer))
        response.set_cookie("session", session, httponly=True, samesite="strict")

    @app.get("/me")
    def me(session: Annotated[str, Cookie()] = "") -> str:
        for user, (name, *_) in accounts.items():
            if sessions.get(session) == name:
                return user
        raise HTTPException(401, "log in first")

    return app
