"""The page at /, in Chromium."""

import json
import os

import pytest

from browser import Browser
from harness import wait_until
from listening import Listening

pytestmark = pytest.mark.xdist_group("browser")

MARKUP = "<img src=x onerror=alert(1)>"
TOKEN = "a-token-of-some-length"
PIPELINE = {
    "name": "<b>shop",
    "origin": {"type": "generator", "count": 0, "rate": 200, "table": MARKUP},
    "processors": [
        {
            "id": MARKUP,
            "type": "lua",
            "script": f"""
            function on_record(row)
              if row.id == 2 then error("{MARKUP}") end
              return row
            end""",
        },
        {"id": "size", "type": "selector", "lanes": {"<i>even": "${row.id % 2 == 0}"}},
    ],
    "destinations": [
        {"id": "evens", "type": "trash", "input": "size.<i>even"},
        {"id": "all", "type": "trash", "input": MARKUP},
    ],
    "errors": [{"id": "rejects", "type": "trash"}],
}


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("profile")) as started:
        yield started


def visit(browser, project, **options):
    run = Listening(project.start("--listen=0", **options))
    browser.emulate(1280, 900)
    browser.get("about:blank")
    browser.get_log("browser")
    browser.get(f"http://{run.address}/")
    return run


def wait_for(browser, selector, part=""):
    return wait_until(
        lambda: [each for each in browser.texts(selector) if part in each], what=selector
    )


def preview(browser, **fields):
    for name, text in fields.items():
        browser.execute_script(
            "document.getElementById(arguments[0]).value = arguments[1]", name, text
        )
    browser.find_element("id", "preview").click()
    return wait_for(browser, "#steps li")


def test_page_shows_a_run_as_text_and_says_when_it_is_gone(browser, project):
    project.pipeline(**PIPELINE)
    run = visit(browser, project)
    assert MARKUP in wait_for(browser, "#errors li")[0]
    assert browser.texts("#name, #state") == ["<b>shop", "running"]
    assert set(browser.texts(".stage .id")) == {
        "generator",
        MARKUP,
        "size",
        "evens",
        "all",
        "error store",
        "rejects",
    }
    assert browser.texts(".lane") == ["<i>even"]

    change = json.dumps({"op": "insert", "table": "t", "row": {"id": 2**62 + 1, "a": MARKUP}})
    assert f'{{"id":{2**62 + 1},"a":"{MARKUP}"}}' in preview(browser, changes=change)[0]
    patched = (
        "{type: document, collections: [{name: T, source_table: t, key: id, patch: this.B = 7}]}"
    )
    assert '"B":7' in preview(browser, processors="[]", destination=patched)[-1].replace(" ", "")
    assert "Line 1 of the changes is not JSON" in preview(browser, changes="{")[0]

    counts = browser.texts(".stage .count")
    wait_until(lambda: browser.texts(".stage .count") != counts)
    wait_for(browser, "#rates .legend li", "evens")
    wait_for(browser, "#rates .trace")
    assert browser.find_elements("css selector", "img, i, #name *") == []
    assert browser.get_log("browser") == [], "a script failed, or the policy refused something"

    background = "return getComputedStyle(document.body).backgroundColor"
    light = browser.execute_script(background)
    browser.emulate(360, 740, "dark")
    assert browser.execute_script(background) != light
    wait_until(lambda: browser.execute_script("return document.documentElement.scrollWidth") <= 360)

    run.running.stop()
    wait_for(browser, "#state", "unreachable")
    assert "does not answer" in browser.texts("#banner")[0]


def test_token_is_asked_for_and_the_policy_holds(browser, project, source):
    source.execute("CREATE TABLE items (id int PRIMARY KEY); INSERT INTO items VALUES (1), (2)")
    project.pipeline(
        origin={"type": "postgres_cdc", "url": source.url}, destinations={"type": "trash"}
    )
    run = visit(browser, project, env={**os.environ, "WEIR_LISTEN_TOKEN": TOKEN})
    wait_for(browser, "#login")
    assert browser.texts("main, #refused") == []
    browser.type("token", "wrong\n")
    wait_for(browser, "#refused")

    run.running.wait_until(
        lambda: run.status(Authorization=f"Bearer {TOKEN}")["stages"][1]["records"]
    )
    browser.type("token", TOKEN + "\n")
    assert wait_for(browser, "#copies .done") == ["public.itemsdone · 2 rows"]
    wait_for(browser, "#lags .legend li", "trash")
    browser.refresh()
    wait_for(browser, "#state", "running")

    asked = browser.execute_script(
        "return performance.getEntriesByType('resource').map(e => e.name)"
    )
    paths = {url.removeprefix(browser.current_url) for url in asked}
    assert "status" in paths and paths <= {"status", "graph", "errors"}
    assert TOKEN not in browser.current_url + run.running.log

    refused = browser.execute_async_script(
        """addEventListener("securitypolicyviolation", it => arguments[0](it.violatedDirective));
        const style = Object.assign(document.createElement("style"), {textContent: "*{}"});
        document.head.append(style);"""
    )
    assert refused.startswith("style-src")
