"""The page, in Chromium."""

import json
import os
import shlex
import shutil
import socket
import threading

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from mixpoet.service.api import build_api
from mixpoet.service.config import ServeConfig

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH or in CHROMIUM")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def address(local_backend, nl):
    backends = {"zh": local_backend(), "nl": local_backend(poet=nl)}
    server = uvicorn.Server(uvicorn.Config(build_api(ServeConfig(), backends, ()), log_level="error"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.fixture
def page(address):
    with sync_playwright() as playwright:
        page, problems = playwright.chromium.launch(executable_path=CHROMIUM).new_page(), []
        page.on("pageerror", problems.append)
        page.on("request", lambda request: request.url.startswith(address) or problems.append(request.url))
        page.goto(address)
        expect(page.locator(".card")).to_have_count(6)
        yield page
        assert not problems


def lines(card):
    return card.locator(".line").all_text_contents()


def test_lock_and_rewrite_by_keyboard(page):
    card = page.locator(".card").first
    before = lines(card)
    card.locator(".char").first.focus()
    for key in ("ArrowDown", "Space", "ArrowRight", "Space", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(card.locator(".poem")).not_to_have_text("".join(before))
    assert lines(card)[1][:2] == before[1][:2]
    expect(card.locator("[aria-pressed=true]")).to_have_count(2)


def test_sliders_acrostics_and_curl(page, zh):
    page.get_by_label("Acrostic").fill("山高水长")
    page.get_by_label("Avoid").fill("愁's")
    for name, weight in (("military", "1"), ("countryside", "0"), ("other", "0")):
        page.get_by_label(name).fill(weight)
    page.get_by_label("Keyword", exact=False).first.press("Enter")
    expect(page.locator(".card")).to_have_count(1)
    expect(page.locator(".card h3")).to_contain_text("military")
    assert "".join(line[0] for line in lines(page)) == "山高水长"
    page.get_by_role("button", name="Copy as curl").click()
    assert zh.write(**json.loads(shlex.split(page.locator("#curl").text_content())[-1])).poems[0].lines == lines(page)


def test_checking_and_errors_show_as_text(page):
    page.get_by_label("Check your own poem").fill("白日依山尽，大河入海流。欲穷千里目，更上一层楼。")
    page.get_by_role("button", name="Check").click()
    expect(page.locator("#verdict .fault")).to_have_text("大")
    page.get_by_label("Keyword", exact=False).first.fill("<b>x</b>")
    page.get_by_role("button", name="作诗").click()
    expect(page.locator("#status")).to_contain_text("'<b>x</b>' has no Chinese character")


def test_the_dutch_poet_has_controls_of_its_own(page):
    page.locator("[name=model]").select_option("nl")
    expect(page.locator("[name=form]")).to_be_hidden()
    page.locator("[name=scheme]").fill("AABB CC")
    page.locator("[name=topic]").select_option("1")
    page.locator("button[value=one]").click()
    expect(page.locator(".card small")).to_have_text(list("AABBCC"))
    poem = "\n".join(page.locator(".card p span").all_text_contents())
    assert "zee" in poem
    page.locator("[name=text]").fill(f"<b>{poem}")
    page.locator("#check button").click()
    expect(page.locator("#verdict")).to_contain_text("Scheme AABBCC")
    expect(page.locator("#verdict")).to_contain_text("<b>")


def test_it_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert len({char.bounding_box()["y"] for char in page.locator(".line").first.locator(".char").all()}) == 1
