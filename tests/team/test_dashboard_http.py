import pytest

from lorebank_server.dashboard.rendering import render_markdown
from tests.support import ROOT
from tests.support.clients import connect
from tests.support.processes import gateway
from tests.support.team import field_of, web


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with gateway(ROOT / "examples", "--data-dir", tmp_path_factory.mktemp("data")) as url:
        yield url


def test_even_without_tokens_a_form_must_come_from_the_dashboard(url):
    with web(url) as browser:
        form = {"content": "Posted", "project": "weather-cli"}
        csrf = {"csrf": field_of(browser.get("/dashboard/records/new"), "csrf")}
        for data, headers, status in [
            (form, {}, 403),
            (form | {"csrf": "guess"}, {}, 403),
            (form | csrf, {"Origin": "http://localhost:3000"}, 403),
            (form | csrf, {"Sec-Fetch-Site": "same-site"}, 403),
            (form | csrf | {"back": "//elsewhere.example"}, {"Origin": url}, 303),
        ]:
            response = browser.post("/dashboard/records/new", data=data, headers=headers)
            assert response.status_code == status
        assert response.headers["Location"].startswith("/dashboard/records/")
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]


def test_context_bridges_routes(url):
    with connect(f"{url}/mcp?project=shop") as agent, web(url) as http:
        ids = agent.call(
            "memory_batch_write", memories=[{"content": c, "tags": "t"} for c in ("Ferns", "Oaks")]
        ).json["ids"]
        agent.call("handoff_write", content="Next")
        assert http.get("/api/dashboard/stats").json().keys() == {
            "model",
            "totalCount",
            "activeCount",
            "deletedCount",
        }
        assert http.get("/api/dashboard/handoffs").json()[0].keys() == {
            "id",
            "content",
            "project",
            "createdAt",
            "expiresAt",
        }
        listed = http.get("/api/dashboard/memories?tag=t&page=2&pageSize=0").json()
        assert (listed["totalCount"], listed["pageSize"], listed["items"][0]["id"]) == (2, 1, ids[0])
        nearest = http.get("/api/dashboard/memories?q=oak trees").json()["items"][0]
        assert (nearest["id"], nearest["distance"] > 0) == (ids[1], True)
        assert http.get("/api/dashboard/memories?page=x").status_code == 400


@pytest.mark.parametrize(
    "text",
    [
        "<script>x</script>",
        "[a](javascript:x)",
        "![a](https://example.com/a.png)",
        "<img src=x>",
        "[a](/dashboard/x)",
    ],
)
def test_markdown_can_neither_run_nor_load_anything(text):
    html = render_markdown(text)
    assert not [mark for mark in ("<script", "<img", "href") if mark in html]
