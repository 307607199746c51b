"""The audit page, opened from a file in headless Chromium."""

import os
import shutil
import subprocess
from itertools import starmap
from pathlib import Path

import numpy as np
import pytest
import soundfile
from selenium.webdriver import ActionChains, Chrome, ChromeOptions, ChromeService, Keys
from selenium.webdriver.support.ui import Select, WebDriverWait
from typer.testing import CliRunner

import phonclass
from phonclass import Suspect
from phonclass.cli import app
from phonclass.io import CorpusOptions, Recording, format_intervals
from phonclass.io.corpus.loading import read_corpus
from phonclass.review.page import audit_page
from phonclass.review.page.excerpts import RATE, read_excerpts
from phonclass.timing import Interval
from tests.conftest import CORPORA

HOSTILE = "</script><!--<img src=x onerror=alert(1)>&amp;\"'$data t͡ʃ"
HOSTILE_FILE = "b/<img onerror=alert(1)>&amp;\"'ʃ, a very long name that must keep its end 0042.wav"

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


def page_for(suspects, paths, page=None, **options):
    corpus = read_corpus(paths, CorpusOptions(**options))
    return audit_page(suspects, corpus, paths, 1234, len(suspects), page)


def label(path, duration, *rows):
    text = format_intervals("textgrid", [*starmap(Interval, rows)], name="", duration=duration)
    path.with_suffix(".TextGrid").write_text(text.replace("phonclass", "phones"), encoding="utf-8")


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("private") / "<i>Tones").joinpath("b").mkdir(parents=True)
    tone, odd = folder / "tone.wav", folder / HOSTILE_FILE
    # Channel 2 is silent but for 2 kHz from 1.0 to 1.2 s. Channel 1 must not be heard.
    t = np.arange(12 * 44_100) / 44_100
    wanted = np.sin(2 * np.pi * 2000 * t) * ((t >= 1) & (t < 1.2))
    soundfile.write(tone, np.c_[np.sin(2 * np.pi * 5000 * t), wanted] / 2, 44_100)
    soundfile.write(odd, np.zeros((800, 2)), 8000)
    around = (0, 0.5, "far"), (0.5, 1, HOSTILE), (1, 1.2, "S"), (1.2, 1.4, "e")
    label(tone, 12, *around, (2, 9, "a"), (10, 10.05, "s"))
    label(odd, 0.1, (0, 0.1, HOSTILE))
    suspects = [
        Suspect(tone, 1.0, 1.2, "S", "s", 0.9, 1e-7, "label", word="she"),
        Suspect(odd, 0.0, 0.1, HOSTILE, HOSTILE + "ː", 0.6, 0.002, "label"),
        Suspect(tone, 10.0, 10.05, "s", "S", 0.8, 0.03, "spelling"),
        Suspect(tone, 1.2, 1.4, "e", "e", 0.5, 0.5, "boundary", 1.25, word="she"),
        Suspect(tone, 2.0, 9.0, "a", "s", 0.7, 0.25, "rare"),
    ]
    suspects, path = [x._replace(tier="phones") for x in suspects], folder.parent / "audit.html"
    path.write_text(page_for(suspects, [folder], path, channel=2), encoding="utf-8")
    return path


def reloaded(browser):
    """False if Chromium gave the page a throwaway storage, as it does now and then for a file."""
    browser.execute_script("localStorage.lasting = 'yes'")
    browser.refresh()
    return browser.execute_script("return localStorage.lasting") == "yes"


@pytest.fixture
def page(browser, report):
    def is_as_new(_):
        browser.execute_script("localStorage.clear()")
        seen = reloaded(browser), ranks(browser), chosen(browser), any(decisions(browser))
        return seen == (True, "12345", "1", False)

    browser.get(report.as_uri())
    WebDriverWait(browser, 20, 0.1).until(is_as_new)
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


def chosen(page):
    return "".join(texts(page, "[aria-current] .rank"))


def decisions(page):
    return texts(page, "td.decision")


def test_sorting_keeps_the_chosen_row(page):
    assert ranks(page) == "12345"
    press(page, Keys.DOWN)
    for key, expected in [
        ("file", "21345"),
        ("start", "21453"),
        ("duration", "32145"),
        ("reference", "25431"),
        ("reference_posterior", "12354"),
        ("rank", "12345"),
        ("rank", "54321"),
    ]:
        find(page, f"th[data-key={key}] button").click()
        assert (ranks(page), chosen(page)) == (expected, "2"), key
    assert texts(page, "th[aria-sort=descending]") == ["Rank"]


def test_filters_combine_find_phones_exactly_and_keep_the_chosen_row(page):
    press(page, Keys.DOWN, Keys.DOWN)
    for value, expected in [("s", "3"), ("S", "1")]:
        Select(find(page, "#reference")).select_by_value(value)
        assert ranks(page) == expected
    for text, expected in [("e", "4"), ("she", "14"), ("TONE", "1345")]:
        find(page, "#clear").click()
        assert chosen(page) == "3"
        find(page, "#text").send_keys(text)
        assert ranks(page) == expected
    Select(find(page, "#reason")).select_by_value("boundary")
    assert (ranks(page), find(page, "#count").text) == ("4", "1 of 5 shown")
    find(page, "#text").send_keys("x")
    assert not find(page, "#detail").is_displayed()


def test_decisions_are_counted_undone_and_kept_over_a_reload(page):
    press(page, "a", "k", "u", "a")
    assert decisions(page) == ["→ s", "keep", "unsure", "start +50 ms", ""]
    # The first row ends where the fourth starts, so either can move that boundary.
    press(page, Keys.HOME, "e", Keys.LEFT, Keys.LEFT)
    assert decisions(page)[::3] == ["→ s, end +40 ms", "start +40 ms"]
    press(page, "l", "ʃk", Keys.ENTER)
    find(page, "th[data-key=start] button").click()
    find(page, "#text").send_keys("she", Keys.DOWN)
    WebDriverWait(page, 20, 0.1).until(reloaded)
    assert (ranks(page), chosen(page), find(page, "#judged").text) == ("14", "4", "4 of 5 judged")
    assert decisions(page) == ["→ ʃk, end +40 ms", "start +40 ms"]
    press(page, "z", "z")
    assert decisions(page) == ["→ s", "start +50 ms"]
    press(page, "zzzz")
    assert find(page, "#judged").text == "0 of 5 judged"


def test_a_boundary_is_dragged_but_not_past_the_next(page):
    width = find(page, "#picture").rect["width"]
    ActionChains(page).drag_and_drop_by_offset(find(page, "#start"), int(width / 8), 0).perform()
    assert int(decisions(page)[0].split()[1]) == pytest.approx(100, abs=3)
    ActionChains(page).drag_and_drop_by_offset(find(page, "#start"), int(width / 3), 0).perform()
    assert decisions(page)[0] == "start +195 ms"


def test_all_is_in_view_beside_praat(page):
    metrics = {"width": 683, "height": 650, "deviceScaleFactor": 1, "mobile": False}
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    boxes = [find(page, x).rect for x in ("#list", "#picture", "#play", "#undo", "#save", "footer")]
    page.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert all(x["x"] + x["width"] <= 683 and x["y"] + x["height"] <= 650 for x in boxes)
    assert min(boxes[0]["height"], boxes[1]["height"]) > 130


def test_the_spectrogram_shows_the_tone_between_the_boundaries(page):
    edges = [0.3 / 0.8, 0.5 / 0.8]
    assert page.execute_script(DARK) == pytest.approx([*edges, 0.25, 0.25], abs=0.025)
    picture, mark = find(page, "#picture").rect, find(page, "#tier .suspect").rect
    marked = (np.array([0, mark["width"]]) + mark["x"] - picture["x"]) / picture["width"]
    assert marked == pytest.approx(edges, abs=0.01)
    assert texts(page, "#tier .neighbour") == [HOSTILE, "e"]


def test_the_interval_plays_alone_or_in_context(page):
    for act, length, pitch in [
        (lambda: press(page, Keys.SPACE), 0.2, 2000),
        (lambda: press(page, Keys.ENTER), 0.8, 500),
        (find(page, "#play").click, 0.2, 2000),
        (lambda: press(page, Keys.ENTER), 0.8, 500),
        (find(page, "#play-context").click, 0.8, 500),
        (find(page, "#tier .suspect span").click, 0.2, 2000),
        (find(page, "#plot").click, 0.4, 500),
    ]:
        act()
        assert heard(page) == pytest.approx([0.8, length, pitch], rel=0.02)
    press(page, Keys.DOWN)
    assert chosen(page) == "2"


def test_a_long_interval_is_cut_and_a_cursor_shows_while_it_plays(page):
    press(page, Keys.END, Keys.SPACE)
    assert heard(page)[:2] == pytest.approx([2.0, 1.7], abs=0.001)
    assert "first 1.7 s" in find(page, "#note").text
    began = find(page, "#cursor").rect["x"]
    WebDriverWait(page, 10, 0.02).until(lambda _: find(page, "#cursor").rect["x"] > began)
    press(page, Keys.ESCAPE)
    assert not find(page, "#playing").is_displayed()


@pytest.mark.skipif(not shutil.which("praat"), reason="needs Praat")
@pytest.mark.filterwarnings("ignore::phonclass.PhonclassWarning")
def test_from_the_audit_to_corrected_files_that_praat_opens(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    grid = shutil.copytree(CORPORA / "one" / "train", Path("my corpus")) / "vm-options_1.TextGrid"
    _, vowel, _ = phonclass.read_labels(grid)
    grid.write_text(wrong := grid.read_text().replace('"ah"', '"n"'))
    Path("map.txt").write_text("ah V\nn N\n")
    line = "audit 'my corpus' --label-map map.txt --folds 2 -o pages/audit.html"
    assert CliRunner().invoke(app, line).exit_code == 0
    browser.get((tmp_path / "pages" / "audit.html").as_uri())
    assert browser.title == "my corpus · label audit"
    WebDriverWait(browser, 20, 0.1).until(reloaded)
    press(browser, "e", Keys.RIGHT, Keys.RIGHT, "a")
    WebDriverWait(browser, 20, 0.1).until(reloaded)
    where = {"behavior": "allow", "downloadPath": str(tmp_path / "downloads")}
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", where)
    find(browser, "#save").click()
    WebDriverWait(browser, 20, 0.05).until(lambda _: Path("downloads/corrections.csv").exists())
    monkeypatch.chdir("downloads")
    assert CliRunner().invoke(app, "apply corrections.csv -o fixed").exit_code == 0
    Path("read.praat").write_text(
        f'Read from file: "fixed/{grid.name}"\n'
        f"at = Get interval at time: 2, {vowel.start + 0.01}\n"
        "label$ = Get label of interval: 2, at\nend = Get end time of interval: 2, at\n"
        "word$ = Get label of interval: 1, 2\n"
        'writeInfoLine: word$, " ", label$, " ", fixed$(end, 3)\n'
    )
    said = subprocess.check_output(["praat", "--no-pref-files", "--utf8", "--run", "read.praat"])
    assert said.decode().split() == ["one", "ah", f"{vowel.end + 0.01:.3f}"]
    assert len(list(Path("fixed").glob("*.TextGrid"))) == 8
    assert (tmp_path / grid).read_text() == wrong


def test_labels_and_file_names_stay_text(page, report):
    press(page, Keys.DOWN)
    assert texts(page, "#verdict b") == [HOSTILE, HOSTILE + "ː"]
    assert texts(page, "[aria-current] :is(.file, .reference)") == [HOSTILE_FILE, HOSTILE]
    assert len(page.find_elements("css selector", "img")) == 1
    assert "5 of 1,234 labels" in find(page, "#summary").text
    assert page.title.startswith("<i>Tones")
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
    empty.write_text(page_for([], [CORPORA / "one"]), encoding="utf-8")
    browser.get(empty.as_uri())
    assert find(browser, "#count").text == "0 of 0 shown"
    assert browser.get_log("browser") == []


def test_the_home_folder_is_not_named_when_files_lie_outside_it(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "alice")
    paths = [tmp_path / "alice" / "a.sym", tmp_path / "data" / "b.sym"]
    for path in paths:
        path.parent.mkdir()
        path.write_text("1 2 3")
        path.with_suffix(".lab").write_text("0 1 a")
    html = page_for([Suspect(x, 0, 1, "a", "b", 1, 0, "label") for x in paths], paths, paths[1])
    assert '"~/a.sym"' in html and '"data/b.sym"' in html and "alice" not in html
    html = page_for([Suspect(paths[0], 0, 1, "a", "b", 1, 0, "label")], paths[:1], paths[1])
    assert '"folder": "~"' in html and "alice" not in html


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
