"""The board: what its page is told, its routes and its server. Everything under /api needs a session.

Against forged requests: the cookie is SameSite=Strict, and a POST needs a header that a page from elsewhere
can send only with a permission that is never given.
"""

import logging
import math
from collections.abc import Callable
from datetime import datetime
from functools import partial
from ipaddress import ip_address
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from flask import Flask, Response, abort, jsonify, request
from waitress import wasyncore
from waitress.server import TcpWSGIServer
from waitress.task import ThreadedTaskDispatcher
from werkzeug.exceptions import HTTPException, TooManyRequests

from kinwatch.alarms.recipient import URGENT_OR_WORSE
from kinwatch.config import Config
from kinwatch.config.board import Board
from kinwatch.domain.phrases import phrase
from kinwatch.domain.readings import AlarmCommand
from kinwatch.domain.time import DAY_S
from kinwatch.outputs.host import BackgroundTask, Host
from kinwatch.outputs.messages import attention_order
from kinwatch.system import clock
from kinwatch.text.language import ENGLISH
from kinwatch.text.notifications import what_happened
from kinwatch.text.quantities import duration
from kinwatch.web.logins import Logins, ThrottledError
from kinwatch.web.serving import OverviewCache, server_task

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 4096
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_POLL_S = 0.25
_THREADS = 4
_LIMITS: dict[str, Any] = {
    "max_request_body_size": MAX_BODY_BYTES,
    "max_request_header_size": 32_768,  # with the cookies of whatever else is on this host
    "connection_limit": 200,
    "channel_timeout": 10,
    "cleanup_interval": 2,
}


def _view(overview: dict[str, Any], wards: dict[str, str | None]) -> dict[str, Any]:
    alarms = [
        _card(alarm, wards.get(resident))
        for resident, state in overview["residents"].items()
        for alarm in state["alarms"]
        if alarm["state"] != "suspected"  # only the resident is asked about that
    ]
    names = sorted(set(filter(None, wards.values())))
    alarms.sort(key=lambda card: (attention_order(card), -card["age_s"]))
    return {"connected": overview["connected"], "wards": names, "alarms": alarms}


def _card(alarm: dict[str, Any], ward: str | None) -> dict[str, Any]:
    return {
        **{
            key: alarm.get(key) for key in ("id", "resident", "severity", "state", "reason", "location", "by")
        },
        "title": ENGLISH.say(what_happened(alarm)),
        "ward": ward,
        "is_urgent": alarm["severity"] in URGENT_OR_WORSE,
        # By this machine's clock, since a screen's may be wrong.
        "age_s": max(clock.wall_s() - datetime.fromisoformat(alarm["time"]).timestamp(), 0.0),
    }


_Line = Annotated[str, msgspec.Meta(max_length=200)]
_Body = TypeVar("_Body")


class _Credentials(msgspec.Struct):
    name: _Line
    password: _Line


class _Answer(msgspec.Struct):
    action: Literal["acknowledge", "resolve"]
    resident: _Line
    id: _Line


class _Routes:
    def __init__(self, config: Config, settings: Board, logins: Logins, host: Host) -> None:
        self._host = host
        self._logins = logins
        self._overview = OverviewCache(host)
        self._wards = {each.id: each.ward for each in config.residents}
        self._life_s = round(settings.session_days * DAY_S)
        self._cookie = f"kinwatch-{settings.port}"  # a browser shares cookies between ports

    def log_in(self) -> Response:
        given = _body(_Credentials)
        try:
            token = self._logins.log_in(given.name, given.password, request.remote_addr or "")
        except ThrottledError as error:
            wait_s = math.ceil(error.wait_s)
            raise TooManyRequests(
                f"Too many attempts. Wait {duration(wait_s)}.", retry_after=wait_s
            ) from None
        if token is None:
            abort(401, "The name or the password is wrong.")
        response = jsonify({})
        response.set_cookie(
            self._cookie, token, self._life_s, secure=request.is_secure, httponly=True, samesite="Strict"
        )
        return response

    def log_out(self) -> Response:
        self._logins.log_out(request.cookies.get(self._cookie, ""))
        response = jsonify({})
        response.delete_cookie(self._cookie)
        return response

    def alarms(self) -> dict[str, Any]:
        return {"login": self._login(), **_view(self._read(), self._wards)}

    def answer(self) -> dict[str, Any]:
        login, answer = self._login(), _body(_Answer)
        self._read()  # a stuck engine would keep this thread
        self._host.command(AlarmCommand(answer.resident, answer.action, answer.id, login))
        self._overview.expire()
        return {}

    def _login(self) -> str:
        return self._logins.name_of(request.cookies.get(self._cookie, "")) or abort(401, "Log in first.")

    def _read(self) -> dict[str, Any]:
        return self._overview.read() or abort(503, "kinwatch is not answering.")


def make_app(config: Config, settings: Board, logins: Logins, host: Host) -> Flask:
    routes = _Routes(config, settings, logins, host)
    app = Flask(__name__, static_folder="page", static_url_path="/page")
    app.add_url_rule("/", "page", lambda: app.send_static_file("index.html"))
    app.get("/api/alarms")(routes.alarms)
    app.post("/api/answer")(routes.answer)
    app.post("/api/login")(routes.log_in)
    app.post("/api/logout")(routes.log_out)
    app.before_request(_refuse_forgery)
    app.after_request(_add_headers)
    app.register_error_handler(HTTPException, _explain)
    return app


def _refuse_forgery() -> None:
    is_ours = request.headers.get("X-Kinwatch") == "board"
    is_from_here = request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
    if request.method == "POST" and not (is_ours and is_from_here):
        abort(403, "This did not come from the board's own page.")


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def _explain(error: HTTPException) -> tuple[Response, int, list[tuple[str, str]]]:
    headers = [each for each in error.get_headers() if each[0] != "Content-Type"]
    return jsonify(error=error.description), error.code or 500, headers


def _body(form: type[_Body]) -> _Body:
    try:
        return msgspec.json.decode(request.get_data(), type=form)
    except (ValueError, RecursionError):
        abort(400, "That cannot be read, or is too long.")


def board_task(config: Config, settings: Board, logins: Logins, host: Host) -> BackgroundTask:
    app = make_app(config, settings, logins, host)
    return server_task(phrase("part.board"), settings, host, partial(_open_server, app, settings, host))


def _open_server(app: Flask, settings: Board, host: Host) -> Callable[[], None]:
    options = {"host": settings.host, "port": settings.port, "ident": "kinwatch", **_LIMITS}
    if settings.proxy:
        options["trusted_proxy"] = settings.proxy
        options["trusted_proxy_headers"] = "x-forwarded-for x-forwarded-proto"
    channels: dict[int, Any] = {}
    workers = ThreadedTaskDispatcher()
    try:
        TcpWSGIServer(app, channels, dispatcher=workers, **options)
    except OSError:
        wasyncore.close_all(channels)
        raise
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a request waits
    if not (ip_address(settings.host).is_loopback or settings.proxy):
        log.warning(
            "The board is on the network unencrypted; docs/reference/care-homes.md shows how to add TLS"
        )

    def serve() -> None:
        workers.set_thread_count(_THREADS)
        try:
            while not host.stopping.is_set():
                wasyncore.loop(_POLL_S, use_poll=True, map=channels, count=1)
        finally:
            workers.shutdown()
            wasyncore.close_all(channels)

    return serve
