import re
import signal
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright
from support.command import CHANCEZERO
from support.page import PATIENCE, User, launch


@pytest.fixture(scope="package")
def address(models):
    words = [*CHANCEZERO, "ui", "--port=0", "--agent=greedy", *(f"--model={m}" for m in models)]
    words.append("--seconds=60")  # so that no search is cut short, however busy the machine
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as ui:
        try:
            found = re.search(r"http://127\.0\.0\.1:\d+/", ui.stdout.readline())
            assert found, ui.stderr.read()
            yield found[0]
            ui.send_signal(signal.SIGINT)
            assert (ui.communicate(timeout=60), ui.returncode) == (("", ""), 130)
        finally:
            ui.kill()


@pytest.fixture(scope="package")
def first_user(request, address, tmp_path_factory):
    expect.set_options(timeout=PATIENCE)
    downloads = tmp_path_factory.mktemp("downloads")
    with sync_playwright() as playwright:
        browser = launch(playwright, request.config.option.browser, downloads)
        yield User(browser.new_context(base_url=address).new_page(), address, downloads)
        browser.close()


@pytest.fixture
def user(first_user):
    first_user.start_afresh()
    yield first_user
    assert first_user.problems == []


@pytest.fixture
def page(user):
    return user.page
