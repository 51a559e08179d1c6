"""Reading the report in a browser."""

from contextlib import contextmanager

HREFS = "(links) => links.map((link) => link.getAttribute('href'))"
PIXELS_PER_POINT = 96 / 72
A4_TEXT_PIXELS = round((210 - 2 * 15) / 25.4 * 96)

_STICKING_OUT = """(elements) => elements.filter((element) => {
    const box = element.getBoundingClientRect();
    const cut = element.scrollWidth > element.clientWidth + 1 && element.matches('td, th');
    return element.checkVisibility() && (cut || box.left < 0 || box.right > innerWidth + 0.5);
}).map((element) => element.textContent.slice(0, 80))"""
_SMALLEST_TEXT = """(elements) => Math.min(...elements
    .filter((element) => element.checkVisibility() && element.textContent.trim())
    .map((element) => parseFloat(getComputedStyle(element).fontSize)))"""


@contextmanager
def opened(browser, path, alone=True):
    """The page must raise no error, show every image, and ask for no file from the network.

    One that is mailed `alone` must ask for no other file at all.
    """
    page, problems, requests = browser.new_page(), [], []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth)")
    assert all(url.startswith(("data:", path.as_uri() if alone else "file:")) for url in requests)
    yield page
    assert problems == []
    page.close()


def unfold(page):
    page.locator("details").evaluate_all("(all) => all.forEach((one) => { one.open = true; })")


def assert_fits_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 844})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.locator(".cards :is(th, td, .badge), #explore *").evaluate_all(_STICKING_OUT) == []


def assert_prints_whole(page):
    """A browser shrinks a page in which anything is wider than the sheet."""
    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4_TEXT_PIXELS, "height": 1000})
    assert page.locator("main :is(th, td, p, li, img)").evaluate_all(_STICKING_OUT) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= A4_TEXT_PIXELS
    assert page.locator("body *").evaluate_all(_SMALLEST_TEXT) > 9.99 * PIXELS_PER_POINT
