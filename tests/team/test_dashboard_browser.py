"""The dashboard in headless Chromium. With SCREENSHOTS set to a folder, every page is saved there."""

import os
import shutil
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import ROOT, eventually, write
from tests.support.clients import connect_with
from tests.support.git import commit, repository
from tests.support.processes import gateway, status_code
from tests.support.team import new_token

pytestmark = pytest.mark.slow

MARKUP = '</textarea><script>document.title="ran"</script><img src=x onerror=alert(1)> {{ 7*7 }}'
PAGES = {
    "overview": "",
    "search": "/search?q=what+stops+a+double+payment&project=shop",
    "file": "/file?path=shop/memory-bank/domains/billing/payments.md&line=3&end=6",
    "projects": "/project",
    "project": "/project?project=shop",
    "files": "/files?project=shop",
    "conversations": "/conversations",
    "records": "/records",
    "record": "/records/1",
    "new": "/records/new",
    "handoffs": "/handoffs",
    "review": "/review?project=shop",
    "history": "/history?project=shop",
    "diff": "/history/diff?from=1",
    "rollback": "/history/1/rollback",
    "tokens": "/tokens",
    "error": "/records/9999",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("there is no Chromium")
    folder = tmp_path_factory.mktemp("site")
    projects, data_dir = shutil.copytree(ROOT / "examples", folder / "projects"), folder / "data"
    write(projects / "shop/memory-bank", {"links.md": "See [the plan](plan.md)."})
    commit(repository(projects / "shop", files={"src/events.ts": "class WebhookInbox {}\n"}), message="Start")
    commit(projects / "shop", {"src/events.ts": "class PaymentEvents {}\n"}, "Tidy up")
    write(projects / "weather-cli/memory-bank", {"scan.md": b"\0\1\2\0\3"})
    token = new_token(data_dir, "ann", "admin")
    with gateway(projects, "--data-dir", data_dir) as url, sync_playwright() as playwright:
        eventually(lambda: status_code(f"{url}/ready") == 200)
        _two_days_of_work(f"{url}/mcp?project=shop", token, new_token(data_dir, "bob", project="shop"))
        browser = playwright.chromium.launch(executable_path=program)
        yield SimpleNamespace(url=f"{url}/dashboard", token=token, browser=browser)
        browser.close()


def _two_days_of_work(url, ann, bob):
    with connect_with(ann, url) as agent:
        agent.call(
            "update_context",
            summary="Moved invoices to a background job",
            decisions=[
                {
                    "decision": "Use Redis for sessions",
                    "context": "We run it already",
                    "alternatives": ["Cookies"],
                }
            ],
            bugs=[
                {
                    "description": "A retry made a double payment",
                    "cause": "A new key on each try",
                    "file": "src/pay.ts",
                }
            ],
            progress={"completed_tasks": ["Invoice job"], "current_task": "Refunds"},
            files_changed=["src/invoices.ts"],
        )
    with connect_with(bob, url) as agent:
        agent.call("memory_update", id=1, content="Use Redis for user sessions")
        agent.call(
            "update_context",
            summary="Session storage",
            decisions=[{"decision": "Use Memcached for sessions"}],
        )
        agent.call(
            "handoff_write", content="Refunds work for **cards**.\n\n- Next: vouchers", branch="refunds"
        )


def signed_in(site, **options):
    page = site.browser.new_page(**options)
    page.complaints = []
    page.on("console", lambda message: page.complaints.append(message.text))
    page.goto(site.url)
    page.get_by_label("Your token").fill(site.token)
    page.keyboard.press("Enter")
    page.wait_for_url(site.url)
    return page


@pytest.fixture
def page(site):
    page = signed_in(site)
    yield page
    page.close()


@pytest.mark.parametrize(("scheme", "width"), [("light", 1200), ("dark", 1200), ("dark", 375)])
def test_every_page_fits_and_keeps_to_its_policy(site, scheme, width):
    page = signed_in(site, color_scheme=scheme, viewport={"width": width, "height": 800})
    for name, address in PAGES.items():
        assert page.goto(site.url + address).status == (404 if name == "error" else 200)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
        assert not page.evaluate(
            "[...document.querySelectorAll('select, textarea')].some(e => !e.labels.length)"
        )
        assert not any("`" in each for each in page.locator(".note, .flag, .concern").all_inner_texts()), name
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}-{scheme}-{width}.png", full_page=True)
    assert [text for text in page.complaints if "404" not in text] == []
    page.close()


def test_the_cookie_is_guarded_and_signing_out_ends_it(site, page):
    cookies = page.context.cookies()
    assert {(each["httpOnly"], each["sameSite"]) for each in cookies} == {(True, "Lax")}
    assert site.token not in str(cookies)
    assert page.request.post(site.url.replace("dashboard", "mcp")).status == 401
    page.get_by_role("button", name="Sign out").click()
    page.context.add_cookies(cookies)
    page.goto(site.url)
    expect(page.get_by_role("heading")).to_have_text("Sign in")


def test_a_search_by_keyboard_opens_the_file_at_its_hit(page):
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.type("WebhookInbox\n")
    first = page.locator("ol > li").first
    expect(first.locator("mark").last).to_have_text("WebhookInbox")
    expect(first).to_contain_text("exact match")
    first.get_by_role("link").first.press("Enter")
    expect(page.locator("#hit")).to_have_text("Webhooks")


def test_a_record_is_added_edited_deleted_and_restored_and_stays_text(site, page):
    page.goto(f"{site.url}/records/new?project=weather-cli")
    page.get_by_label("Text").fill(MARKUP)
    page.get_by_label("Tags").fill('"><b>')
    page.get_by_role("button", name="Save").click()
    address = page.url
    page.get_by_text("Edit", exact=True).click()
    expect(page.get_by_role("textbox", name="Text")).to_have_value(MARKUP)
    page.get_by_role("textbox", name="Text").fill(f"{MARKUP}\nEdited")
    for button in ("Save", "Delete", "Restore"):
        page.get_by_role("button", name=button).click()
    expect(page.locator("ol .badge")).to_have_text(["rolled back", "deleted", "updated", "created"])
    for shown in (address, f"{site.url}/records", f"{site.url}/search?q=Edited"):
        page.goto(shown)
        expect(page.locator("main")).to_contain_text("<img src=x onerror=alert(1)> {{ 7*7 }}")
        assert page.locator("script, img, b").count() == 0


def test_a_conflict_is_settled_with_a_click_and_the_rollback_brings_it_back(site, page):
    page.goto(f"{site.url}/review?project=shop&reason=conflicting")
    page.get_by_label("Tick 1", exact=True).check()
    page.get_by_role("button", name="Retire ticked").click()
    page.get_by_role("link", name="Review").click()
    expect(page.locator("main")).not_to_contain_text("conflict")
    page.get_by_role("link", name="Memory", exact=True).click()
    page.get_by_role("link", name="History").click()
    page.get_by_role("link", name="Undo").first.click()
    expect(page.locator("ins")).to_contain_text("Use Redis for user sessions")
    page.get_by_role("button", name="Roll back 1 record").click()
    page.get_by_role("link", name="Review").click()
    expect(page.locator("main")).to_contain_text("conflict")


def test_a_token_is_made_shown_once_and_revoked(site, page):
    page.goto(f"{site.url}/tokens")
    page.get_by_label("Name").fill("carol")
    page.get_by_label("shop").check()
    page.get_by_role("button", name="Create").click()
    expect(page.locator(".secret")).to_contain_text("lorebank_")
    row = page.get_by_role("row").filter(has_text="carol")
    row.get_by_role("button", name="Revoke").click()
    expect(row).to_contain_text("revoked")
    assert page.locator(".secret").count() == 0
