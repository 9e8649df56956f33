"""The page's routes, and the server round them."""

import asyncio
import errno
import logging
import socket
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import TypeVar

import uvicorn
from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from plant_core.errors import GrowboxError
from plant_report.live.access import Access
from plant_report.live.timelapse import Timelapse
from plant_report.live.watch import NewTarget, Watch
from plant_report.pages import page
from plant_report.pages.report import Report

USUAL_PORTS = range(8642, 8662)
MOST_BODY_BYTES = 4096

Query = TypeVar("Query", bound=BaseModel)


class Poll(BaseModel):
    frame: int | None = None
    have: str = ""


class WatchServer:
    """Listens from the moment it is made, and answers once `serve` is called."""

    def __init__(
        self, run_folder: Path, access: Access, port: int | None = None, model: Path | None = None
    ) -> None:
        self._watch, self._model = Watch(run_folder, model), model
        self._timelapse = Timelapse(run_folder.resolve(), lambda: self._server.should_exit)
        app = Starlette(
            routes=[
                Route("/", self._page),
                Route("/watch.js", self._script),
                Route("/state", self._state),
                Route("/chance", self._chance),
                Route("/targets", self._add, methods=["POST"], max_body_size=MOST_BODY_BYTES),
                Route("/targets/{id:int}", self._remove, methods=["DELETE"]),
                Route("/tip/confirmation", self._confirm_tip, methods=["POST"]),
                Route("/steps.csv", self._steps),
                Route("/timelapse.webm", self._video),
                Route("/report.html", self._report),
            ],
            middleware=[*access.middleware(), Middleware(GZipMiddleware, compresslevel=1)],
            exception_handlers={GrowboxError: _explain, OSError: _explain},
        )
        config = uvicorn.Config(
            app, log_level="error", ws="none", lifespan="off", timeout_graceful_shutdown=1
        )
        self._server = uvicorn.Server(config)
        self._socket = _listen(access.host, port)
        everywhere = access.host in ("0.0.0.0", "::")
        host = socket.gethostname() if everywhere else access.url_host
        query = f"?token={access.token}" if access.token else ""
        self.url = f"http://{host}:{self._socket.getsockname()[1]}/{query}"

    def serve(self) -> None:
        # Stopping cuts slow requests short, which uvicorn would report with a traceback.
        log = logging.getLogger("uvicorn.error")
        log.addFilter(while_serving := lambda record: not self._server.should_exit)
        self._server.run([self._socket])
        log.removeFilter(while_serving)

    def stop(self) -> None:
        self._server.should_exit = True

    def _page(self, request: Request) -> Response:
        state = self._watch.state()
        return HTMLResponse(page.render("live/page.html", run=self._watch.run, state=state))

    def _script(self, request: Request) -> Response:
        script = files(__package__).joinpath("watch.js").read_bytes()
        return Response(script, media_type="text/javascript")

    def _state(self, request: Request) -> Response:
        poll = _read(Poll, request.query_params)
        return JSONResponse(self._watch.state(poll.frame, poll.have))

    async def _chance(self, request: Request) -> Response:
        weigh = partial(self._watch.chance, _read(NewTarget, request.query_params))
        return PlainTextResponse(await _in_daemon_thread(weigh))

    async def _add(self, request: Request) -> Response:
        await run_in_threadpool(self._watch.add, _read(NewTarget, await request.body()))
        return Response(status_code=202)

    def _remove(self, request: Request) -> Response:
        self._watch.remove(request.path_params["id"])
        return Response(status_code=202)

    def _confirm_tip(self, request: Request) -> Response:
        self._watch.confirm_tip()
        return Response(status_code=202)

    def _steps(self, request: Request) -> Response:
        return Response(self._watch.run.folder.step_log.whole(), media_type="text/csv")

    def _video(self, request: Request) -> Response:
        video = self._timelapse.video(self._watch.run.folder.count())
        return Response(video, media_type="video/webm")

    def _report(self, request: Request) -> Response:
        report = Report([self._watch.run.folder.path], self._model)
        return HTMLResponse(page.render("report.html", report=report))


def _read(kind: type[Query], given: bytes | Mapping[str, str]) -> Query:
    try:
        return kind.model_validate_json(given) if isinstance(given, bytes) else kind(**given)
    except ValidationError as error:
        first = error.errors()[0]
        raise GrowboxError(" ".join([*map(str, first["loc"]), first["msg"].lower()])) from error


async def _in_daemon_thread(work: Callable[[], str]) -> str:
    """Ctrl-C would wait for a thread of the usual pool, and a chance can take a minute."""
    future: Future[str] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


def _explain(request: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 400 if isinstance(error, GrowboxError) else 503)


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in USUAL_PORTS if port is None else [port]:
        try:
            return socket.create_server((host, candidate), family=family)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                problem = f"cannot listen on {host} port {candidate}: {error.strerror}"
                raise GrowboxError(f"{problem}; check --host and --port") from error
    raise GrowboxError(f"port {candidate} is in use; give --port another")
