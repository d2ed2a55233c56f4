"""The page, in headless Chromium."""

import os
import shutil
import time

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from server.fakes import FakeSystem
from waiting import wait_until

CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
pytestmark = pytest.mark.skipif(
    not (CHROMIUM and DRIVER), reason="needs chromium and chromedriver on PATH"
)
JAPANESE = "今日はいい天気です"
MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script><b>&amp;</b>'


class Browser(webdriver.Chrome):
    def open_page(self, client, width=1200):
        viewport = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 600}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", viewport)
        self.get_log("browser")
        self.get(client.url)
        wait_until(lambda: self.get_text("#target"))

    def find_by_selector(self, selector):
        return self.find_element("css selector", selector)

    def get_texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.execute_script(script, selector)

    def get_text(self, selector):
        return "".join(self.get_texts(selector))

    def wait_for_text(self, selector, text):
        wait_until(lambda: self.get_text(selector) == text, 15)

    def press_keys(self, *keys):
        ActionChains(self).send_keys(*keys).perform()

    def paste_text(self, text):
        self.execute_script("input.focus(); input.select()")
        self.execute_cdp_cmd("Input.insertText", {"text": text})

    def click_element(self, selector):
        self.find_by_selector(selector).click()

    def select_option(self, selector, value):
        Select(self.find_by_selector(selector)).select_by_value(value)

    def get_value(self, selector):
        return self.find_by_selector(selector).get_property("value")

    def drop_files(self, files):
        script = """const dataTransfer = new DataTransfer();
        for (const [name, bytes] of arguments[0])
          dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));"""
        self.execute_script(script, [(name, list(content)) for name, content in files.items()])

    def is_in_viewport(self, selector):
        script = """const box = document.querySelector(arguments[0]).getBoundingClientRect();
        return box.top >= 0 && box.bottom <= innerHeight && box.right <= innerWidth"""
        return self.execute_script(script, selector)

    def tab_to(self, selector):
        for _ in range(20):
            self.press_keys(Keys.TAB)
            if self.switch_to.active_element == self.find_by_selector(selector):
                return
        pytest.fail(f"The keyboard cannot reach {selector}.")

    def is_injection_free(self):
        injected_elements = self.get_texts(
            "main img, main script, #output b, #alternatives b, #upload b b"
        )
        return not injected_elements and self.execute_script("return window.ran") is None


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync"]
    flags += ["disable-background-networking", "disable-component-update", "disable-dev-shm-usage"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("no-sandbox")  # Chromium does not start as root without it.
    for flag in flags:
        options.add_argument(f"--{flag}")
    with Browser(options, webdriver.ChromeService(DRIVER)) as driver:
        yield driver


def test_markup_is_escaped_and_resources_are_same_origin(browser, client):
    browser.open_page(client)
    browser.find_by_selector("#input").send_keys(f"Hi {MARKUP}")
    browser.wait_for_text("#output", f"Hallo {MARKUP}")
    browser.find_by_selector("#output span").click()
    assert browser.find_by_selector("#source-sentence").is_displayed()
    assert "<script>" in browser.get_text("#source-sentence") and "<script>" in browser.get_text(
        "#candidates"
    )
    assert browser.is_injection_free()

    browser.find_by_selector("#format").send_keys("HTML")
    wait_until(lambda: "<script>" not in browser.get_text("#source-sentence"))
    assert browser.get_text("#output") == f"Hallo {MARKUP}" and browser.is_injection_free()

    resource_urls = browser.execute_script(
        "return performance.getEntriesByType('resource').map(e => e.name)"
    )
    assert resource_urls and all(url.startswith(f"{client.url}/") for url in resource_urls)
    assert [entry for entry in browser.get_log("browser") if entry["level"] != "DEBUG"] == []


@pytest.mark.slow
def test_candidates_are_keyboard_accessible(browser, client):
    browser.open_page(client)
    browser.press_keys("Hi there. Bye now.")
    browser.wait_for_text("#output", "Hallo there. Tschüss now.")
    browser.tab_to("#alternatives > summary")
    browser.press_keys(Keys.ENTER)
    browser.tab_to("#next")
    browser.press_keys(Keys.ENTER)
    assert browser.get_text("#source-sentence") == "Bye now."
    assert browser.get_texts(".score") == ["−4", "−7", "−12"]
    # The weights are 1 and 2, and the first has −2 and −1.
    assert browser.get_texts("li:nth-child(2) dd") == ["−1 +1", "−3 −4"]
    assert (
        "by 3, mainly due to “Right-to-left”, though “Left-to-right” favored"
        in browser.get_text("#explanation")
    )
    assert browser.get_texts("mark") == ["Nun", "Also"]
    browser.tab_to("li:nth-child(2) button")
    browser.press_keys(Keys.SPACE)
    assert browser.get_text("#output") == "Hallo there. Nun Tschüss now."
    assert browser.switch_to.active_element.text == "In use"


@pytest.mark.slow
def test_files_upload_by_picker_and_by_drop(browser, client, tmp_path):
    browser.open_page(client)
    browser.execute_cdp_cmd(
        "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)}
    )
    (tmp_path / "note.md").write_text("# Hi\n\n`Bye`\n")
    browser.find_by_selector("#file").send_keys(str(tmp_path / "note.md"))
    browser.wait_for_text("#upload a", "Download the translation")
    browser.find_by_selector("#upload a").click()
    result = tmp_path / "note.de.md"
    assert wait_until(lambda: result.exists() and result.read_text()) == "# Hallo\n\n`Bye`\n"

    name = "<img src=x onerror=window.ran=1>.pdf"
    browser.drop_files({name: b"Hi"})
    assert name in wait_until(lambda: browser.get_text("#upload .error"))
    assert browser.is_injection_free()


@pytest.mark.slow
def test_mobile_layout_with_api_key_and_language_swap(browser, start_server):
    browser.open_page(
        start_server(FakeSystem("de", "en", {"Hallo": "Hello"}), api_key="sesame"), width=340
    )
    long_word = "x" * 60
    browser.find_by_selector("#input").send_keys(f"Hi {long_word}")
    assert "API key" in wait_until(lambda: browser.get_text("#error"))
    browser.select_option("#source", "en")
    browser.find_by_selector("#key").send_keys("sesame")
    browser.wait_for_text("#output", f"Hallo {long_word}")
    browser.find_by_selector("#swap").click()
    browser.wait_for_text("#output", f"Hello {long_word}")
    browser.find_by_selector("#alternatives > summary").click()
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 340


@pytest.fixture
def two_system_client(start_server):
    return start_server(FakeSystem("ja", "en", {JAPANESE: "Hi all"}))


def test_choices_are_positional_and_survive_edit_reload_and_clear(browser, client, system):
    browser.open_page(client)
    browser.paste_text("Hi 👍 Bye now.\n\nBye\n\nBye")
    browser.wait_for_text("#output", "Hallo 👍 Tschüss now.\n\nTschüss\n\nTschüss")
    browser.click_element("#output span:nth-child(3)")
    browser.click_element("#candidates li:nth-child(2) button")
    expected = "Hallo 👍 Tschüss now.\n\nTschüss\n\nNun Tschüss"
    assert browser.get_text("#output") == expected

    system.batches.clear()
    browser.paste_text("Hi 👍 Bye now.\n\nBye\n\nBye\n\nI loop")
    expected += "\n\nI loop"
    browser.wait_for_text("#output", expected)
    assert browser.get_texts(".flagged") == ["I loop"]
    assert browser.get_text("#warnings") == "Check “I loop”: it loops."
    browser.refresh()
    browser.wait_for_text("#output", expected)
    wait_until(lambda: browser.get_text("#status"))
    browser.click_element("#clear")
    browser.wait_for_text("#output", "")
    browser.click_element("#undo")
    browser.wait_for_text("#output", expected)
    assert system.batches == [["I loop"]]


@pytest.mark.slow
def test_detection_is_default_and_target_follows(browser, two_system_client):
    browser.open_page(two_system_client)
    browser.paste_text(JAPANESE)
    browser.wait_for_text("#output", "Hi all")
    assert browser.get_texts("#target option") == ["English", "German"]
    browser.paste_text("See the open door.")
    browser.wait_for_text("#output", "Sieh the open door.")
    assert browser.get_texts("option:checked")[::2] == ["English (detected)", "German"]

    browser.select_option("#source", "en")
    browser.paste_text(JAPANESE)
    browser.select_option("#source", "auto")
    browser.wait_for_text("#output", "Hi all")
    assert browser.get_texts("option:checked")[::2] == ["Japanese (detected)", "English"]
    browser.select_option("#target", "de")
    browser.wait_for_text("#output", "Hallo alle")
    browser.refresh()
    browser.wait_for_text("#output", "Hallo alle")
    assert browser.get_value("#target") == "de"


@pytest.mark.slow
def test_composition_is_translated_only_when_committed(browser, start_server):
    system = FakeSystem("ja", "en", {JAPANESE: "Hi all"})
    browser.open_page(start_server(system))
    for text in ("きょうは", "きょうはいいてんきです"):
        selection = {"selectionStart": len(text), "selectionEnd": len(text)}
        browser.execute_cdp_cmd("Input.imeSetComposition", {"text": text, **selection})
        time.sleep(0.6)
    assert (browser.get_value("#input"), system.batches) == (text, [])
    browser.execute_cdp_cmd("Input.insertText", {"text": JAPANESE})
    browser.wait_for_text("#output", "Hi all")
    assert system.batches == [[JAPANESE]]


@pytest.mark.slow
def test_restart_with_key_keeps_text_and_shows_key_field(browser, start_server):
    client = start_server()
    browser.open_page(client)
    browser.paste_text("Hi")
    browser.wait_for_text("#output", "Hallo")
    client.server.should_exit = True
    client.server_thread.join()
    browser.paste_text("Hi all")
    assert "not responding" in wait_until(lambda: browser.get_text("#error"))
    assert browser.find_by_selector("#output").text == "Hallo"
    browser.click_element("#copy")
    browser.wait_for_text("#status", "Not copied: this is out of date")

    start_server(port=client.base_url.port, api_key="sesame")
    browser.click_element("#retry")
    browser.wait_for_text(
        "#error", "This server needs an API key. Enter it at the top of the page."
    )
    browser.find_by_selector("#key").send_keys("sesame")
    browser.wait_for_text("#output", "Hallo alle")


@pytest.mark.slow
def test_copy_waits_for_pending_translation(browser, client, system):
    browser.open_page(client)
    permissions = ["clipboardReadWrite", "clipboardSanitizedWrite"]
    browser.execute_cdp_cmd("Browser.grantPermissions", {"permissions": permissions})
    browser.paste_text("Hi")
    browser.wait_for_text("#output", "Hallo")
    system.resume_event.clear()
    browser.paste_text("Bye")
    browser.click_element("#copy")
    wait_until(lambda: len(system.batches) == 2)
    assert browser.get_text("#status") == ""
    system.resume_event.set()
    browser.wait_for_text("#status", "Copied")
    assert browser.execute_script("return navigator.clipboard.readText()") == "Tschüss"


@pytest.mark.slow
def test_each_file_has_a_row_with_languages_progress_and_cancel(browser, two_system_client, system):
    browser.open_page(two_system_client)
    browser.select_option("#source", "en")
    system.resume_event.clear()
    browser.drop_files({"a.txt": b"Hi. Bye.", "b.txt": b"See"})
    browser.select_option("#source", "ja")
    browser.wait_for_text("#upload li:first-child .file-status .note", "0 of 2 sentences")
    assert browser.get_texts("#upload li > .note") == ["English → German"] * 2
    browser.click_element("#upload li:first-child button")
    system.resume_event.set()
    browser.wait_for_text("#upload li:last-child a", "Download the translation")
    assert browser.get_text("#upload .error") == "Canceled."
    assert system.batches[-1] == ["See"]


@pytest.mark.slow
def test_dead_download_link_offers_retry(browser, client, monkeypatch):
    browser.open_page(client)
    browser.drop_files({"a.txt": b"Hi"})
    browser.wait_for_text("#upload a", "Download the translation")
    monkeypatch.setattr("antiphon.server.downloads.DownloadStore.get", lambda *_: None)
    browser.click_element("#upload a")
    browser.wait_for_text("#upload .error", "The server no longer has this translation.")
    browser.click_element("#upload button")
    browser.wait_for_text("#upload a", "Download the translation")


@pytest.mark.slow
def test_file_errors_name_only_controls_of_page(browser, two_system_client):
    browser.open_page(two_system_client)
    browser.drop_files({"a.txt": JAPANESE.encode("shift_jis"), "b.xml": b"<note>Hi</note>"})
    wait_until(lambda: len(browser.get_texts("#upload .error")) == 2)
    messages = browser.get_text("#upload .error")
    assert "the Encoding menu." in messages and "--" not in messages and "field" not in messages
    browser.select_option("#upload select", "shift_jis")
    browser.wait_for_text("#upload li:first-child > .note", "Japanese → English")


@pytest.mark.slow
def test_alternatives_are_in_view_on_phone_without_internal_names(browser, client):
    browser.open_page(client, width=360)
    browser.select_option("#format", "html")
    browser.paste_text("<p>See <b>all</b> items</p>" + "\n" * 20)
    wait_until(lambda: browser.get_text("#output span"))
    browser.click_element("#output span")
    assert browser.is_in_viewport("#legend-panel") and browser.is_in_viewport("#candidates li")
    assert browser.get_text("#source-sentence") == "See all items"
    assert not [name for name in ("<g1>", "R2L") if name in browser.get_text("#alternatives")]
