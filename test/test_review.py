"""The review page, in a real browser, and its server."""

import json
import shutil
import signal
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from benchmark.browser import CHROMIUM, NO_CHROMIUM, browser, serving
from sonar_core.errors import InputError
from sonar_perception.review.app import application
from sonar_perception.review.desk import Desk
from sonar_perception.review.keeper import Keeper
from sonar_perception.survey.journal import Journal
from surveys import CRS, ORIGIN, command, edit, nearest, place, table, write_line

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    lines = write_line(folder / f"{MARKUP}.xtf"), write_line(folder / "b.xtf", 20, 1)
    command("geohazards", *lines, *CRS, "--out", folder / "out")
    return folder


@pytest.fixture
def out(made, tmp_path):
    return shutil.copytree(made / "out", tmp_path / "out")


def client_of(folder):
    return application(Desk(folder), Keeper(folder), lambda: None).test_client()


def shown(page, contact):
    page.wait_for_selector(f'[data-shown="{contact}"]')


def saved(page):
    page.wait_for_selector('#status:text-is("Saved")')


def click(page, *offsets):
    """Pixels from the middle of the map."""
    box = page.locator("#map").bounding_box()
    for right, down in offsets:
        page.mouse.click(box["x"] + box["width"] / 2 + right, box["y"] + box["height"] / 2 + down)


@pytest.mark.skipif(not CHROMIUM, reason=NO_CHROMIUM)
def test_a_review_in_two_tabs_outlives_a_rerun_and_a_kill(made, out):
    before, faults = table(out), []
    ids = list(before)
    with serving(out) as (address, server), browser() as window:
        window.on("request", lambda r: r.url.startswith((address, "data:")) or faults.append(r.url))
        page, other = window.new_page(), window.new_page()
        for tab in (other, page):
            tab.on("pageerror", lambda error: faults.append(error))
            tab.goto(address)
            shown(tab, ids[0])
        assert page.locator("#sightings image").count() == int(before[ids[0]]["sightings"])
        assert page.locator("#waterfall polyline").count() == 2
        page.wait_for_selector(".leaflet-tile-loaded")

        for key in "ar3ru":
            page.keyboard.press(key)
        page.wait_for_selector(f'#title:text-is("{ids[3]}: boulder, not reviewed")')
        shown(page, ids[3])
        page.keyboard.press("h"), page.keyboard.type("0.25\n")
        page.keyboard.press("z"), page.keyboard.press("m"), click(page, (32, 0))
        page.keyboard.press("n"), click(page, (-100, 96), (-68, 96)), page.keyboard.press("Enter")
        page.wait_for_selector('[data-shown^="A-"]')
        page.keyboard.press("o"), click(page, (-100, 80), (-36, 80), (-36, 112), (-100, 112))
        page.keyboard.press("Enter"), saved(page)

        other.keyboard.press("t"), other.keyboard.type(f"{MARKUP}\n"), saved(other)
        other.wait_for_selector('#counts:has-text("3 accepted, 1 rejected")')
        with page.expect_response("**/api/survey*"):
            command("geohazards", made / "b.xtf", *CRS, "--resolution", 0.1, "--out", out)
        page.wait_for_load_state("networkidle")
        page.locator(f'.row[data-id="{ids[4]}"]').click(), shown(page, ids[4])
        page.keyboard.press("r"), saved(page)
        assert not faults and not page.locator('img[src="x"]').count()
        server.kill()

    command("deliver", out)
    after = table(out)
    assert [after[each]["review"] for each in ids[:5]] == [
        "accept",
        "reject",
        "accept",
        "",
        "reject",
    ]
    assert (after[ids[0]]["note"], after[ids[2]]["label"]) == (MARKUP, "target")
    moved, added = after[ids[3]], next(row for name, row in after.items() if name[0] == "A")
    metres_a_pixel = float(added["length_m"]) / 64
    assert moved["height_m"] == "0.25" and metres_a_pixel in (1 / 16, 1 / 32)
    assert place(moved) - place(before[ids[3]]) == approx((32 * metres_a_pixel, 0), abs=0.1)
    assert (place(added) - place(moved)) / metres_a_pixel == approx((-100, -96), abs=2)


def test_the_table_follows_the_page_and_ending_it_updates_the_deliverables(out):
    first, second, *_ = table(out)
    with serving(out) as (_, server):
        client = client_of(out)
        version = client.get("/api/survey").json["version"]
        edit(out, {second: {"note": "typed"}})
        client.post(
            "/api/change", json={"version": version, "id": first, "values": {"review": "reject"}}
        )
        deadline = time.monotonic() + 30
        while table(out)[first]["review"] != "reject":
            assert time.monotonic() < deadline
            time.sleep(0.1)
        assert table(out)[second]["note"] == "typed" and first in (out / "report.html").read_text()
        server.send_signal(signal.SIGTERM)
        assert server.wait(60) == 0
    assert first not in (out / "report.html").read_text()


def test_the_waterfall_marks_the_boulder_and_the_seabed(out):
    row = nearest(out, 8, -10)
    view = client_of(out).get("/api/waterfall", query_string={"id": row["id"]}).json
    metres_a_column = 17 / (view["size"][0] / 2)
    assert [each * metres_a_column for _, each in view["bottom"]] == approx(
        [4] * len(view["bottom"]), abs=0.5
    )
    assert len(view["bottom"]) > 100
    assert view["mark"][0] * metres_a_column - 17 == approx((10**2 + 4**2) ** 0.5, abs=0.4)


def test_only_its_own_page_is_answered_and_only_from_the_survey(made, out, tmp_path):
    client = client_of(out)
    body = {"version": client.get("/api/survey").json["version"], "id": next(iter(table(out)))}
    body["values"] = {"review": "reject"}
    refused = [
        client.get("/api/survey", headers={"Host": "survey.example"}),
        client.get("/api/survey", headers={"Sec-Fetch-Site": "cross-site"}),
        client.post("/api/change", json=body, headers={"Origin": "http://localhost:1"}),
        client.post("/api/change", data=json.dumps(body), content_type="text/plain"),
        client.post("/api/change", json=body | {"version": 1}),
        client.get("/static/../app.py"),
        client.get("/leaflet/..%2f__init__.py"),
    ]
    assert [each.status_code for each in refused] == [400, 403, 403, 415, 409, 404, 404]
    assert not Journal(out).events

    tile = {"x": ORIGIN[0], "y": ORIGIN[1], "cell": 0.1}
    assert client.get("/api/tile", query_string=tile).mimetype == "image/jpeg"
    (out / "mosaic.tif").rename(tmp_path / "elsewhere.tif")
    (out / "mosaic.tif").symlink_to(tmp_path / "elsewhere.tif")
    with pytest.raises(InputError, match="leads out"):
        client_of(out)


@pytest.fixture(scope="module")
def fuzzed(made):
    return client_of(shutil.copytree(made / "out", made / "fuzzed"))


ANY = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=6), st.lists, max_leaves=8
)
NAMES = st.sampled_from(
    ["review", "label", "note", "place", "outline", "length_m", "height_m", "id"]
)


@given(st.sampled_from(["change", "add"]), st.dictionaries(NAMES, ANY, max_size=2))
def test_any_change_is_taken_or_refused_with_a_reason(fuzzed, action, values):
    survey = fuzzed.get("/api/survey").json
    body = {
        "version": survey["version"],
        "id": survey["contacts"][0][0],
        "map": 0,
        "values": values,
    }
    answer = fuzzed.post(f"/api/{action}", json=body)
    assert answer.status_code == 200 or (answer.status_code == 400 and answer.json["error"])
    shown = fuzzed.get("/api/contact", query_string={"id": body["id"]})
    assert json.loads(shown.data, parse_constant=pytest.fail)["row"]  # A browser reads no NaN.
