"""The page's routes, and the server on loopback. The routes are internal: they change with it."""

from __future__ import annotations

import errno
import os
import socket
from contextlib import suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from chancezero.errors import UsageError
from chancezero.records import MAX_BYTES
from chancezero.viewer.web import questions
from chancezero.viewer.web.answers import Answers
from chancezero.viewer.web.guard import Guard

HOST = "127.0.0.1"
USUAL_PORT = 2048
MOST_QUESTION_BYTES = 2**18  # room for a position past its own limit, which has the better message

_STATIC = Path(__file__).with_name("static")
_WHOLE_GAMES = ("/api/open", "/api/replay", "/api/review", "/api/save")


def make_app(answers: Answers) -> ASGIApp:
    app = FastAPI(openapi_url=None)

    # FastAPI runs a plain function in a thread, so that a search does not hold up a move.
    app.get("/api/setup")(answers.setup)
    for answer in (answers.start, answers.move, answers.advice, answers.review, answers.replay):
        app.post(f"/api/{answer.__name__}")(answer)

    @app.post("/api/save")
    def save(asked: questions.History) -> Response:
        return Response(asked.record().to_bytes(), media_type="application/json")

    @app.post("/api/open")
    async def open_record(request: Request, name: str) -> Response:
        return JSONResponse(await run_in_threadpool(answers.open, await request.body(), name))

    @app.exception_handler(UsageError)
    @app.exception_handler(ClientDisconnect)
    async def refuse(_: Request, error: Exception) -> Response:
        return PlainTextResponse(str(error).encode(errors="backslashreplace"), 400)

    @app.exception_handler(RequestValidationError)
    async def refuse_malformed(_: Request, error: RequestValidationError) -> Response:
        problem = error.errors()[0]
        field = ascii(".".join(map(str, problem["loc"]))[:40])
        return PlainTextResponse(f"bad request at {field}: {problem['msg']}. Reload the page.", 400)

    app.mount("/", StaticFiles(directory=_STATIC, html=True))
    # One byte more than a record may have reaches its reader, which says that it is too large.
    return Guard(app, MOST_QUESTION_BYTES, dict.fromkeys(_WHOLE_GAMES, MAX_BYTES + 1))


def listen(port: int | None) -> socket.socket:
    """Port 0 is any free one, and so is None if the usual one is taken."""
    if port is None:
        with suppress(UsageError):
            return listen(USUAL_PORT)
    try:
        listener = socket.create_server((HOST, port or 0))
    except OSError as error:
        reason = os.strerror(error.errno or errno.EINVAL)
        raise UsageError(
            f"cannot listen on port {port}: {reason}. Give another --port, or 0 for any."
        ) from None
    # Connections inherit this. Without it, an answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(app: ASGIApp, listener: socket.socket) -> None:
    """Until Ctrl-C or SIGTERM, which then take their usual effect."""
    config = uvicorn.Config(
        app, log_level="error", lifespan="off", ws="none", proxy_headers=False, server_header=False
    )
    uvicorn.Server(config).run([listener])
