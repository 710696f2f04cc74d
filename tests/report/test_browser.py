"""The interactive map, in Chromium."""

import shutil

import pytest

from spanfuse.evaluation.result import ANSWER
from spanfuse.report.decks import BLANK, BLUES, REDS

pytestmark = pytest.mark.slow

# Where the map is on the canvas, from the extent of its colours above the key.
FRAME = """colours => {
  const canvas = document.getElementById("map-canvas"), { width, height } = canvas;
  const data = new Uint32Array(canvas.getContext("2d").getImageData(0, 0, width, height - 120).data.buffer);
  const wanted = new Set(colours.map((hex) => parseInt("ff" + hex.slice(5) + hex.slice(3, 5) + hex.slice(1, 3), 16)));
  const box = [width, height, 0, 0];
  data.forEach((pixel, at) => {
    if (![0, 1, 2, 3, 4].every((n) => wanted.has(data[at + n]) && wanted.has(data[at + n * width]))) return;
    const x = at % width, y = Math.floor(at / width);
    box.splice(0, 4, Math.min(box[0], x), Math.min(box[1], y), Math.max(box[2], x + 5), Math.max(box[3], y + 5));
  });
  return box.map((own) => (own * canvas.clientWidth) / width);
}"""
COLOUR = """({ x, y }) => {
  const canvas = document.getElementById("map-canvas"), density = canvas.width / canvas.clientWidth;
  const [r, g, b] = canvas.getContext("2d").getImageData(x * density, y * density, 1, 1).data;
  return "#" + ((1 << 24) | (r << 16) | (g << 8) | b).toString(16).slice(1);
}"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, written):
    page, trouble = browser.new_page(offline=True), []
    for event in ("pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(what))
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or trouble.append(request.url))
    page.goto((written("deck") / "report.html").as_uri())
    yield page
    page.close()
    assert not trouble


def place(page, x, y):
    """The deck runs from -1 to 23 ft, and from -0.5 to 7.5 ft."""
    left, top, right, bottom = page.evaluate(FRAME, [*BLUES, *REDS, BLANK])
    assert (right - left) / (bottom - top) == pytest.approx(3, rel=0.02)
    return {"x": left + (x + 1) / 24 * (right - left), "y": bottom - (y + 0.5) / 8 * (bottom - top)}


def points(deck, number):
    return list(deck.tables["map"].groupby("map", sort=False))[number][1]


def square_feet(page, name):
    return float(page.inner_text(name).split()[0])


@pytest.mark.parametrize("number", [0, 1])
def test_the_area_follows_the_threshold_and_the_method_and_the_repair_quantity_does_not(page, deck, hostile, number):
    page.select_option("#map-choice", index=number)
    own, seen = points(deck, number), set()
    for method in (ANSWER, f"single: {hostile}"):
        page.select_option("#method-choice", label=method)
        for threshold in (0.5, 0.1, 0.3):
            page.fill("#upper", str(threshold))
            seen.add(above := square_feet(page, "#area-above"))
            assert above == 2 * (own[method] > threshold).sum()
            assert square_feet(page, "#repair-area") == pytest.approx(2 * own[ANSWER].sum(), abs=0.05)
        page.fill("#lower", "0.05")
        between = 2 * own[method].between(0.05, 0.3, inclusive="right").sum()
        assert float(page.inner_text("#area-between").split()[3]) == between
    assert len(seen) > 2
    assert square_feet(page, "#area-blank") == 8


def test_the_colours_follow_the_thresholds(page):
    page.select_option("#method-choice", label="single: clear")
    damaged, sound, unread = (place(page, x, y) for x, y in ((2, 1), (14, 5), (22, 7)))
    assert page.evaluate(COLOUR, damaged) in REDS
    assert page.evaluate(COLOUR, sound) in BLUES
    assert page.evaluate(COLOUR, unread) == BLANK
    page.fill("#upper", "1")
    assert page.evaluate(COLOUR, damaged) == "#ffffff"
    page.fill("#lower", "1")
    assert page.evaluate(COLOUR, damaged) in BLUES
    assert page.evaluate(COLOUR, unread) == BLANK


def test_hovering_shows_a_points_value_and_label(page, deck, hostile):
    page.hover("#map-canvas", position=place(page, 4, 2))
    where, value, label = page.inner_text("#hover").splitlines()
    assert (where, label) == ("x 4, y 2 ft", f"Labelled ={hostile}, held out")
    expected = points(deck, 0).query("x == 4 and y == 2")[ANSWER].item()
    assert float(value.split()[-1]) == pytest.approx(expected, abs=1e-3)
    page.hover("#map-canvas", position=place(page, 22, 7))
    assert "No reading" in page.inner_text("#hover")


def test_the_view_is_saved_as_a_picture(page):
    with page.expect_download() as download:
        page.click("#save-map")
    assert download.value.path().read_bytes().startswith(b"\x89PNG")


def test_every_figure_shows_and_a_phone_needs_no_sideways_scrolling(page):
    assert page.evaluate("document.images.length > 8 && [...document.images].every((image) => image.naturalWidth)")
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
