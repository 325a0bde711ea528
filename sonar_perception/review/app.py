"""The page's web application. It answers only its own page, on loopback."""

import math
import threading
from collections.abc import Callable
from typing import Any

from flask import Flask, Response, abort, request, send_from_directory
from werkzeug.exceptions import HTTPException
from xstatic.pkg import leaflet

from sonar_core.errors import InputError
from sonar_perception.review.desk import Desk, OutdatedError
from sonar_perception.review.keeper import Keeper
from sonar_perception.review.pictures import Pictures
from sonar_perception.survey.edits import MAX_COORDINATE_M

HOST = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none';"
    " base-uri 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
_MAX_REQUEST_BYTES = 1_000_000
_MIN_CELL_M = 1e-6
_MAX_CELL_M = 1e5


class Api:
    """Its public methods are the page's requests."""

    def __init__(self, desk: Desk, keeper: Keeper, deliver: Callable[[], None]) -> None:
        self._folder = desk.survey.folder
        self._keeper = keeper
        self._deliver = deliver
        self._desk = desk
        self._lock = threading.Lock()
        self._pictures: dict[int, Pictures] = {}
        self._current_pictures()

    def survey(self) -> dict:
        with self._lock:
            state = self._desk.everything()
        pictures = self._current_pictures()
        return state | {
            "name": self._folder.name,
            "maps": pictures.maps(),
            "has_pings": pictures.has_pings(),
        }

    def news(self) -> dict:
        with self._lock:
            news = self._desk.news(request.args.get("events", 0, int))
        return news | {"problem": self._keeper.problem}

    def contact(self) -> dict:
        with self._lock:
            final = self._desk.final(request.args["id"])
        sightings = [self._current_pictures().close_up(each) for each in final.contact.sightings]
        return {"row": final.row, "ring": final.ring().round(3).tolist(), "sightings": sightings}

    def waterfall(self) -> dict:
        with self._lock:
            sightings = self._desk.final(request.args["id"]).contact.sightings
        if not 0 <= (number := request.args.get("sighting", 0, int)) < len(sightings):
            return {}
        return self._current_pictures().waterfall(sightings[number])

    def tile(self) -> Response:
        left_m, top_m, cell_m = (request.args.get(n, math.nan, float) for n in ("x", "y", "cell"))
        number = request.args.get("map", 0, int)
        is_sane = (
            math.hypot(left_m, top_m) < MAX_COORDINATE_M and _MIN_CELL_M < cell_m < _MAX_CELL_M
        )
        if not is_sane or not 0 <= number < len(self._desk.survey.maps):
            abort(404)
        tile = self._current_pictures().tile(number, left_m, top_m, cell_m)
        return Response(tile, mimetype="image/jpeg")

    def change(self) -> dict:
        return self._record(self._desk.change, version=int, id=str, values=dict)

    def add(self) -> dict:
        return self._record(self._desk.add, version=int, map=int, values=dict)

    def undo(self) -> dict:
        return self._record(self._desk.undo, event=int)

    def deliver(self) -> dict:
        self._deliver()
        return {}

    def _record(self, action: Callable[..., int], **kinds: type) -> dict:
        body = request.get_json()
        for name, kind in kinds.items():
            if not isinstance(body, dict) or not isinstance(body.get(name), kind):
                raise InputError(f"the request has no {name}")
        with self._lock:
            event = action(*(body[name] for name in kinds))
            return {"event": event, "id": self._desk.survey.journal.touched_by(event)[0]}

    def _current_pictures(self) -> Pictures:
        with self._lock:
            survey = self._desk.survey
            if survey.version not in self._pictures:
                self._pictures = {survey.version: Pictures(self._folder, survey.maps)}
            return self._pictures[survey.version]


def application(desk: Desk, keeper: Keeper, deliver: Callable[[], None]) -> Flask:
    app = Flask(__name__)
    api = Api(desk, keeper, deliver)
    # Any other name for this address is another site's, which has pointed its DNS here.
    app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=_MAX_REQUEST_BYTES)
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.before_request(_refuse_other_origins)
    app.after_request(_with_headers)
    app.register_error_handler(InputError, _said)
    app.register_error_handler(OSError, _said)
    app.register_error_handler(HTTPException, _said)
    app.add_url_rule("/", "page", lambda: app.send_static_file("index.html"))
    app.add_url_rule(
        "/leaflet/<name>", "leaflet", lambda name: send_from_directory(leaflet.BASE_DIR, name)
    )
    for view in (api.survey, api.news, api.contact, api.waterfall, api.tile):
        app.get(f"/api/{view.__name__}")(view)
    for action in (api.change, api.add, api.undo, api.deliver):
        app.post(f"/api/{action.__name__}")(action)
    return app


def _refuse_other_origins() -> None:
    own = f"http://{request.host}"
    if request.headers.get("Origin", own) != own:
        abort(403)
    is_link_to_page = request.path == "/" and request.method == "GET"
    if request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and not is_link_to_page:
        abort(403)
    if request.method == "POST" and not request.is_json:  # Another site's form cannot send JSON.
        abort(415)


def _with_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def _said(error: Exception) -> tuple[dict[str, Any], int]:
    if isinstance(error, HTTPException):
        return {"error": error.name}, error.code or 500
    if isinstance(error, OutdatedError):
        return {"error": str(error)}, 409
    return {"error": str(error)}, 400 if isinstance(error, InputError) else 500
