"""The studio's routes, behind one guard."""

import secrets
from importlib.resources import files

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from riskrules.core.errors import InputError
from riskrules.core.text import T, Words, say
from riskrules.studio.forms import Form
from riskrules.studio.session import Session, StalePage
from riskrules.studio.views.page import page, problem_words, run_page
from riskrules.studio.views.place import Place

HOST = "127.0.0.1"
MAX_FORM_BYTES = 200_000

_ASSETS = {"/studio.css": "text/css", "/studio.js": "text/javascript"}
_HEADERS = {
    # The report has its styles in the page.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def studio_app(session: Session, *, port: int, token: str) -> Starlette:
    routes = _Routes(session)
    return Starlette(
        routes=[
            Route("/", routes.show),
            Route("/act", routes.act, methods=["POST"]),
            Route("/run", routes.run),
            *(Route(path, _asset) for path in _ASSETS),
        ],
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=_Guard(port=port, token=token).dispatch)],
    )


class _Guard:
    """Other users of the machine lack the token, and other sites in the browser cannot fake Host or Origin.

    The token is in every address and in no cookie, since a browser sends a cookie to all ports of a host.
    """

    def __init__(self, *, port: int, token: str) -> None:
        self.host = f"{HOST}:{port}"
        self.token = token.encode()

    async def dispatch(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        if self._allows(request):
            response = await call_next(request)
        else:
            response = PlainTextResponse("Open the whole address that `riskrules studio` printed.", 403)
        response.headers.update(_HEADERS)
        return response

    def _allows(self, request: Request) -> bool:
        return (
            request.headers.getlist("host") == [self.host]
            and request.headers.getlist("origin") in ([], [f"http://{self.host}"])
            and secrets.compare_digest(request.query_params.get("token", "").encode(), self.token)
        )


def _asset(request: Request) -> Response:
    path = request.url.path
    return Response(files("riskrules.templates").joinpath(path[1:]).read_bytes(), media_type=_ASSETS[path])


class _Routes:
    def __init__(self, session: Session) -> None:
        self.session = session

    def show(self, request: Request) -> Response:
        with self.session.lock:
            return HTMLResponse(page(self.session, self._place(request)))

    def run(self, request: Request) -> Response:
        run = self.session.run
        if run and run.report and run.report.is_file():
            return FileResponse(run.report)
        return HTMLResponse(run_page(run, self._place(request)))

    async def act(self, request: Request) -> Response:
        length = request.headers.get("content-length", "")
        if not length.isdigit() or int(length) > MAX_FORM_BYTES:
            return PlainTextResponse(f"A form states its length, which is at most {MAX_FORM_BYTES:,} bytes.", 413)
        try:
            form = Form.model_validate_json(await request.body())
        except ValidationError:
            return PlainTextResponse("This is no form of the studio.", 400)
        return await run_in_threadpool(self._act, form, self._place(request))

    def _act(self, form: Form, place: Place) -> Response:
        """A refused edit is an answer like any other. It has no page, so that what was typed stays."""
        session = self.session
        problem: Words = ""
        with session.lock:
            try:
                session.act(form)
            except StalePage:
                problem = T("Not done, since another tab had changed the draft. This page now shows its changes.")
            except InputError as error:
                problem = T("Not done: {problem}", problem=problem_words(error))
                # The page then offers to save a copy.
                if form.action not in ("save", "run"):
                    return JSONResponse({"problem": say(problem, place.language)})
            return JSONResponse({"problem": say(problem, place.language), "page": page(session, place)})

    def _place(self, request: Request) -> Place:
        return Place.of(request.query_params, language=self.session.start.config.report.language)
