"""The pages and the API, as one ASGI application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, PlainTextResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from ring.web.access import API, Gate, Tokens
from ring.web.assistant_api import assistant_routes
from ring.web.limits import Limits
from ring.web.problems import explain_invalid, refusals
from ring.web.remote import Remote
from ring.web.robot_api import robot_routes
from ring.web.walks import Walks

_STATIC = Path(__file__).with_name("static")
_SWEEP_S = 10.0
_NO_DASHBOARD = "This server has no dashboard: ring serve was started with --only assistant, or without ROS."
_DESCRIPTION = """\
Guide a person with a phone, or watch, send and stop a robot.

Every request needs `Authorization: Bearer TOKEN`. The token ends each link that `ring serve` prints.
Only the dashboard's opens `/api/robot`. A refusal is `{"detail": "a sentence"}`.
"""
_ANYWHERE = {
    401: "The token is missing or wrong",
    403: "The token is the assistant's, or another site's page is asking",
    422: "The request is malformed",
    429: "Too many requests, walks or waiting photos",
}


def create_app(tokens: Tokens, limits: Limits, walks: Walks | None, remote: Remote | None) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        sweeper = asyncio.create_task(_sweep(walks))
        yield
        sweeper.cancel()

    app = FastAPI(
        title="ring",
        version=version("ring-nav"),
        description=_DESCRIPTION,
        openapi_url=f"{API}/openapi.json",
        docs_url=None,  # both of these pages load their scripts from other sites
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        lifespan=lifespan,
    )
    app.add_middleware(Gate, tokens=tokens, limits=limits)
    app.add_exception_handler(RequestValidationError, explain_invalid)
    app.mount("/static", StaticFiles(directory=_STATIC, follow_symlink=True))  # colcon may link each file

    def add_api(router: APIRouter) -> None:
        bearer = Depends(HTTPBearer(auto_error=False))  # for OpenAPI. `Gate` has checked it already
        app.include_router(router, prefix=API, dependencies=[bearer], responses=refusals(_ANYWHERE))

    def add_page(path: str, file: str) -> None:
        app.add_route(path, lambda request: FileResponse(_STATIC / file), include_in_schema=False)

    if walks:
        add_api(assistant_routes(walks))
    if remote:
        add_api(robot_routes(remote))
        add_page("/dashboard", "dashboard.html")
    else:
        app.add_route(
            "/dashboard", lambda request: PlainTextResponse(_NO_DASHBOARD, 404), include_in_schema=False
        )
    add_page("/", "assistant.html" if walks else "dashboard.html")
    return app


async def _sweep(walks: Walks | None) -> None:
    while walks:
        await asyncio.sleep(_SWEEP_S)
        walks.expire()
