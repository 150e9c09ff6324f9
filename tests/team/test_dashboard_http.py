import pytest

from lorebank_server.dashboard.rendering import render_markdown
from tests.support.clients import connect
from tests.support.processes import gateway
from tests.support.team import field_of, web


@pytest.fixture(scope="module")
def url(examples, tmp_path_factory):
    with gateway(examples, "--data-dir", tmp_path_factory.mktemp("data")) as url:
        yield url


@pytest.fixture
def browser(url):
    with web(url) as browser:
        yield browser


@pytest.fixture
def form(browser):
    csrf = field_of(browser.get("/dashboard/records/new"), "csrf")
    return {"content": "Posted", "project": "weather-cli", "csrf": csrf}


def test_even_without_tokens_a_form_needs_the_dashboards_secret(browser, form):
    assert browser.post("/dashboard/records/new", data=form | {"csrf": "guess"}).status_code == 403
    del form["csrf"]
    assert browser.post("/dashboard/records/new", data=form).status_code == 403


@pytest.mark.parametrize("headers", [{"Origin": "http://localhost:3000"}, {"Sec-Fetch-Site": "same-site"}])
def test_a_form_from_another_site_is_refused(browser, form, headers):
    assert browser.post("/dashboard/records/new", data=form, headers=headers).status_code == 403


def test_the_dashboards_own_form_is_taken_and_leads_nowhere_else(url, browser, form):
    form["back"] = "//elsewhere.example"
    response = browser.post("/dashboard/records/new", data=form, headers={"Origin": url})
    assert response.status_code == 303
    assert response.headers["Location"].startswith("/dashboard/records/")
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]


@pytest.fixture(scope="module")
def memories(url):
    """Their ids, by their text."""
    texts = ("Ferns", "Oaks")
    with connect(f"{url}/mcp?project=shop") as agent:
        written = agent.call(
            "memory_batch_write", memories=[{"content": text, "tags": "t"} for text in texts]
        )
    return dict(zip(texts, written.json["ids"], strict=True))


def test_context_bridges_stats_have_its_fields(browser):
    stats = browser.get("/api/dashboard/stats").json()
    assert stats.keys() == {"model", "totalCount", "activeCount", "deletedCount"}


def test_context_bridges_handoffs_have_its_fields(url, browser):
    with connect(f"{url}/mcp?project=shop") as agent:
        agent.call("handoff_write", content="Next")
    [handoff] = browser.get("/api/dashboard/handoffs").json()
    assert handoff.keys() == {"id", "content", "project", "createdAt", "expiresAt"}


def test_context_bridges_memories_are_filtered_and_paged(browser, memories):
    listed = browser.get("/api/dashboard/memories?tag=t&page=2&pageSize=0").json()
    assert listed["totalCount"] == 2
    assert listed["pageSize"] == 1
    assert listed["items"][0]["id"] == memories["Ferns"]


def test_context_bridges_memories_are_searched(browser, memories):
    nearest = browser.get("/api/dashboard/memories?q=oak trees").json()["items"][0]
    assert nearest["id"] == memories["Oaks"]
    assert nearest["distance"] > 0


def test_a_page_that_is_no_number_is_refused(browser):
    assert browser.get("/api/dashboard/memories?page=x").status_code == 400


@pytest.mark.parametrize(
    "text",
    [
        "<script>word</script>",
        "[word](javascript:x)",
        "![word](https://example.com/a.png)",
        "<img src=word>",
        "[word](/dashboard/x)",
    ],
)
def test_markdown_is_shown_but_can_neither_run_nor_load_anything(text):
    html = render_markdown(text)
    assert "word" in html
    for mark in ("<script", "<img", "href"):
        assert mark not in html
