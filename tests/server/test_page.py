"""The web page, in headless Chromium with a fake camera that shows Eileen Collins."""

import os
import re
import shutil

import cv2
import pytest
from playwright.sync_api import expect, sync_playwright
from skimage import data

from tests.support import COLLINS, COVER, HOPPER, encoded

expect.set_options(timeout=20_000)


def upload(content):
    return {"name": "picture.png", "mimeType": "image/png", "buffer": content}


@pytest.fixture
def page(tmp_path):
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    frame = cv2.cvtColor(data.astronaut()[:300, :480], cv2.COLOR_RGB2YUV_I420).tobytes()
    (tmp_path / "camera.y4m").write_bytes(b"YUV4MPEG2 W480 H300 F10:1 Ip C420jpeg\nFRAME\n" + frame)
    flags = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={tmp_path / 'camera.y4m'}",
        "--host-resolver-rules=MAP insecure.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--no-proxy-server",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        page = browser.new_page(viewport={"width": 1200, "height": 820})
        faults = []
        page.on("pageerror", faults.append)
        yield page
        browser.close()
    assert faults == []


def unlock(page, url, token):
    page.goto(url)
    page.get_by_label("Bearer token").fill(token)
    page.keyboard.press("Enter")


def test_enrol_and_log_in_by_camera_and_keyboard(dlib_vault, serve, page):
    replica, requested = serve(), []
    page.on("request", lambda request: requested.append(request.url))
    unlock(page, replica.url, "wrong")
    expect(page.locator("#unlock-form .status")).to_contain_text("bearer token")
    unlock(page, replica.url, replica.token)

    def keys(*presses):
        for press in presses:
            page.keyboard.press(press)

    page.get_by_role("link", name="Enrol").press("Enter")
    expect(page.locator("#enrol-form [name=person]")).to_be_focused()
    page.keyboard.type("Eileen Collins")
    keys("Tab", "Enter")
    expect(page.get_by_role("button", name="Stop the camera")).to_be_focused()
    keys("Tab", "Tab", "Tab", "Enter")
    expect(page.locator("#enrol-form .status")).to_have_text("Enrolled Eileen Collins.")
    assert dlib_vault.verify("Eileen Collins", COLLINS)

    page.get_by_role("link", name="Log in").press("Enter")
    expect(page.locator("#challenge-form [name=person]")).to_be_focused()
    page.keyboard.type("Eileen Collins")
    keys("Enter")
    expect(page.get_by_role("timer")).to_have_text(re.compile(r"5\d s left"))
    keys("Tab", "Tab", "Enter")
    expect(page.get_by_role("button", name="Stop the camera")).to_be_focused()
    keys("Tab", "Tab", "Tab", "Enter")
    expect(page.locator("#login-form .status")).to_have_text("Logged in as Eileen Collins.")
    expect(page.locator("#psnr")).to_have_text(re.compile(r"\((5[6-9]|6\d)\.\d dB\)"))
    if screenshot := os.environ.get("FACEVEIL_SCREENSHOT"):
        page.screenshot(path=screenshot)

    page.locator("#login-form [type=file]").set_input_files(upload(encoded(HOPPER)))
    page.get_by_role("button", name="Answer and log in").click()
    expect(page.locator("#login-form .status")).to_have_text("The login was refused")
    assert all(url.startswith(replica.url) for url in requested)


def test_on_a_phone_people_are_listed_as_text_and_removed(dlib_vault, serve, page):
    name = "<img src=x onerror=alert(1)>" + "W" * 80
    dlib_vault.enroll_many([name, "hopper"], [COLLINS, HOPPER])
    replica = serve()
    page.set_viewport_size({"width": 360, "height": 740})
    unlock(page, replica.url, replica.token)
    for section in ("Enrol", "Log in", "People"):
        page.get_by_role("link", name=section).click()
        expect(page.get_by_role("heading", name=section, exact=True)).to_be_visible()
        assert page.evaluate("() => document.documentElement.scrollWidth") == 360
    expect(page.locator("#people-list bdi")).to_have_text([name, "hopper"])
    assert page.evaluate("() => document.documentElement.scrollWidth") == 360
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Remove hopper").click()
    expect(page.locator("#search-form .status")).to_have_text("1 person")
    assert dlib_vault.names() == [name]


def test_without_https_the_page_says_why_there_is_no_camera(dlib_vault, serve, page):
    replica = serve()
    unlock(page, f"http://insecure.test:{replica.port}", replica.token)
    expect(page.locator("#login-form .hint")).to_contain_text("HTTPS")
    expect(page.get_by_role("button", name="Use the camera")).to_be_disabled()


def test_with_a_matchers_keys_the_page_takes_stego_pictures(dlib_vault, serve, page):
    dlib_vault.export_keys("matcher", "matcher.json")
    replica = serve("--keys", "matcher.json")
    unlock(page, f"{replica.url}/#enrol", replica.token)
    page.locator("#enrol-form [name=person]").fill("hopper")
    stego = dlib_vault.hide(HOPPER, COVER)
    page.locator("#enrol-form [type=file]").set_input_files(upload(stego.to_bytes()))
    page.get_by_role("button", name="Enrol").click()
    expect(page.locator("#enrol-form .status")).to_have_text("Enrolled hopper.")
    page.get_by_role("link", name="Log in").click()
    page.locator("#challenge-form [name=person]").fill("hopper")
    page.get_by_role("button", name="Get a challenge").click()
    with page.expect_download() as saved:
        page.get_by_role("link", name="Save").click()
    answer = dlib_vault.answer(HOPPER, saved.value.path())
    page.locator("#login-form [type=file]").set_input_files(upload(answer.to_bytes()))
    page.get_by_role("button", name="Answer and log in").click()
    expect(page.locator("#login-form .status")).to_have_text("Logged in as hopper.")
