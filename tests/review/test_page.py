"""The audit page, opened from a file in headless Chromium."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from selenium.webdriver import Chrome, ChromeOptions, ChromeService, Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

from phonclass.io import CorpusOptions, Recording
from phonclass.review.audit import Suspect
from phonclass.review.page import audit_page
from phonclass.review.page.excerpts import RATE, read_excerpts
from phonclass.timing import Interval

HOSTILE = "</script><!--<img src=x onerror=alert(1)>&amp;\"'$data t͡ʃ"
HOSTILE_FILE = "b/<img onerror=alert(1)>&amp;\"'ʃ.wav"

# Keeps the length of the decoded excerpt, the length played and the pitch of what was played.
LISTEN = """
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (when, offset, length) {
  start.call(this, when, offset, length);
  const rate = this.buffer.sampleRate;
  const part = this.buffer.getChannelData(0).slice(offset * rate, (offset + length) * rate);
  const cycles = part.filter((x, i) => x > 0.1 && part[i - 1] <= 0.1).length;
  window.heard = [this.buffer.duration, length, cycles / length];
};
"""
# The box around the picture's dark pixels, as shares of its size.
DARK = """
const image = document.getElementById("picture");
return image.decode().then(() => {
  const { naturalWidth: width, naturalHeight: height } = image;
  const canvas = new OffscreenCanvas(width, height).getContext("2d");
  canvas.drawImage(image, 0, 0);
  const { data } = canvas.getImageData(0, 0, width, height);
  const dark = [...Array(width * height).keys()].filter((i) => data[4 * i] < 40);
  const xs = dark.map((i) => (i % width) / width);
  const ys = dark.map((i) => 1 - i / width / height);
  return [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
});
"""


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver) and "CI" not in os.environ:
        pytest.skip("needs chromium and chromedriver")
    assert chromium and driver, "Install chromium and chromedriver."
    options = ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--mute-audio",
        "--window-size=1366,860",
    ]:
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    # Given a driver, Selenium never runs its manager, which downloads and sends statistics.
    with Chrome(options, ChromeService(driver)) as chrome:
        yield chrome


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    (folder / "b").mkdir()
    tone, odd, symbols = folder / "tone.wav", folder / HOSTILE_FILE, folder / "steps.csv"
    # Channel 2 is silent but for 2 kHz from 1.0 to 1.2 s. Channel 1 must not be heard.
    t = np.arange(12 * 44_100) / 44_100
    wanted = np.sin(2 * np.pi * 2000 * t) * ((t >= 1) & (t < 1.2))
    soundfile.write(tone, np.c_[np.sin(2 * np.pi * 5000 * t), wanted] / 2, 44_100)
    soundfile.write(odd, np.zeros((800, 2)), 8000)
    symbols.write_text("symbol\n1\n2\n3\n4\n")
    suspects = [
        Suspect(tone, 1.0, 1.2, "S", "s", 0.9, 1e-7),
        Suspect(odd, 0.0, 0.1, HOSTILE, HOSTILE + "ː", 0.6, 0.002),
        Suspect(tone, 10.0, 10.05, "s", "S", 0.8, 0.03),
        Suspect(symbols, 3.0, 4.0, "s`", "", 0.5, 0.2),
        Suspect(tone, 2.0, 9.0, "a", "s", 0.7, 0.25),
    ]
    around = [(0, 0.5, "far"), (0.5, 1, HOSTILE), (1, 1.2, "S"), (1.2, 1.4, "ə"), (2, 9, "a")]
    neighbours = {tone: [Interval(*each) for each in around]}
    html = audit_page(suspects, CorpusOptions(channel=2), total=1234, neighbours=neighbours)
    (folder / "audit.html").write_text(html, encoding="utf-8")
    return folder / "audit.html"


@pytest.fixture
def page(browser, report):
    browser.get(report.as_uri())
    browser.execute_script(LISTEN)
    yield browser
    assert browser.get_log("browser") == []


def find(page, selector):
    return page.find_element("css selector", selector)


def texts(page, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)"
    return page.execute_script(script, selector)


def ranks(page):
    return "".join(texts(page, "td.rank"))


def press(page, *keys):
    for key in keys:
        page.switch_to.active_element.send_keys(key)


def heard(page):
    script = "const { heard } = window; delete window.heard; return heard"
    return WebDriverWait(page, 10, 0.02).until(lambda _: page.execute_script(script))


def test_every_column_sorts(page):
    assert ranks(page) == "12345"
    for key, expected in [
        ("file", "24135"),
        ("start", "21543"),
        ("duration", "32145"),
        ("reference", "25314"),
        ("reference_posterior", "12345"),
        ("label", "42153"),
        ("posterior", "42531"),
        ("rank", "12345"),
        ("rank", "54321"),
    ]:
        find(page, f"th[data-key={key}] button").send_keys(Keys.ENTER)
        assert ranks(page) == expected, key
    assert texts(page, "th[aria-sort=descending]") == ["Rank"]


def test_filters_combine_and_labels_match_exactly(page):
    reference = Select(find(page, "#reference"))
    for label, expected in [("s", "3"), ("S", "1")]:
        reference.select_by_value(label)
        assert ranks(page) == expected
    reference.select_by_index(0)
    Select(find(page, "#label")).select_by_visible_text("(background) (1)")
    assert ranks(page) == "4"
    find(page, "#clear").click()
    find(page, "#text").send_keys("TONE")
    assert ranks(page) == "135"
    find(page, "#ceiling").send_keys("0.03")
    assert (ranks(page), find(page, "#count").text) == ("13", "2 of 5 shown")
    find(page, "#text").send_keys("x")
    assert ranks(page) == ""
    assert not find(page, "#detail").is_displayed()


def test_the_spectrogram_shows_the_tone_between_the_boundaries(page):
    edges = [0.3 / 0.8, 0.5 / 0.8]
    assert page.execute_script(DARK) == pytest.approx([*edges, 0.25, 0.25], abs=0.025)
    picture, mark = find(page, "#picture").rect, find(page, "#tier .suspect").rect
    marked = (np.array([0, mark["width"]]) + mark["x"] - picture["x"]) / picture["width"]
    assert marked == pytest.approx(edges, abs=0.01)
    assert texts(page, "#tier .neighbour") == [HOSTILE, "ə"]


def test_the_interval_plays_alone_or_in_context(page):
    for act, length, pitch in [
        (lambda: press(page, Keys.SPACE), 0.2, 2000),
        (lambda: press(page, Keys.ENTER), 0.8, 500),
        (find(page, "#play").click, 0.2, 2000),
        (find(page, "#play-context").click, 0.8, 500),
    ]:
        act()
        assert heard(page) == pytest.approx([0.8, length, pitch], rel=0.01)


def test_a_long_interval_is_cut_and_symbols_have_no_player(page):
    press(page, Keys.END, Keys.SPACE)
    assert heard(page)[:2] == pytest.approx([2.0, 1.7], abs=0.001)
    assert "first 1.7 s" in find(page, "#note").text
    press(page, Keys.UP, Keys.SPACE)
    assert find(page, "#place").text.startswith("steps.csv")
    assert not find(page, "#player").is_displayed()


def test_labels_and_file_names_stay_text(page, report):
    press(page, Keys.DOWN)
    assert texts(page, "#verdict b") == [HOSTILE, HOSTILE + "ː"]
    assert texts(page, "[aria-current] :is(.file, .reference)") == [HOSTILE_FILE, HOSTILE]
    assert len(page.find_elements("css selector", "img")) == 1
    assert "5 least believable of 1,234" in find(page, "#summary").text
    assert report.parent.name not in report.read_text(encoding="utf-8")


def test_the_policy_allows_no_other_file(page, report):
    refused = """
    document.addEventListener("securitypolicyviolation", (e) => arguments[1](e.effectiveDirective));
    new Image().src = arguments[0];
    """
    assert page.execute_async_script(refused, report.as_uri()) == "img-src"
    page.get_log("browser")  # The refusal is logged, and expected.


def test_no_suspects(browser, tmp_path):
    empty = tmp_path / "empty.html"
    empty.write_text(audit_page([], CorpusOptions(), total=0, neighbours={}), encoding="utf-8")
    browser.get(empty.as_uri())
    assert find(browser, "#count").text == "0 of 0 shown"
    assert browser.get_log("browser") == []


def test_the_home_folder_is_not_named_when_files_lie_outside_it(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "alice")
    paths = [tmp_path / "alice" / "a.sym", tmp_path / "data" / "b.sym"]
    suspects = [Suspect(path, 0, 1, "a", "b", 1, 0) for path in paths]
    html = audit_page(suspects, CorpusOptions(), total=2, neighbours={})
    assert '"~/a.sym"' in html and '"data/b.sym"' in html and "alice" not in html


def test_excerpts_of_raw_audio_are_whole_across_blocks(tmp_path):
    path = tmp_path / "long.raw"
    samples = np.random.default_rng(0).integers(-9000, 9000, 70 * RATE).astype("<i2")
    samples.tofile(path)
    starts = range(69, 0, -1)
    suspects = [Suspect(path, start, start + 1, "a", "b", 1, 0) for start in starts]
    excerpts = read_excerpts(Recording(path, "", ""), suspects, CorpusOptions(rate=RATE))
    for start, excerpt in zip(starts, excerpts, strict=True):
        expected = samples[round((start - 0.3) * RATE) : round((start + 1.3) * RATE)] / 32768
        np.testing.assert_allclose(excerpt.samples, expected, atol=1e-6)
