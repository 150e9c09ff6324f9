import httpx
import pytest

from tests.support import TLS, eventually
from tests.support.clients import connect
from tests.support.processes import gateway, run, status_code


@pytest.fixture(scope="module")
def url(examples, tmp_path_factory):
    data_dir = tmp_path_factory.mktemp("data")
    with gateway(examples, "--data-dir", data_dir, "--allowed-hosts", "membox.lan") as url:
        eventually(lambda: status_code(f"{url}/ready") == 200)
        yield url


@pytest.mark.parametrize("route", ["/mcp", "/sse", "/messages/", "/health"])
@pytest.mark.parametrize(
    ("headers", "status"),
    [({"Host": "other.example"}, 421), ({"Origin": "https://other.example"}, 403), ({"Origin": "null"}, 403)],
)
def test_a_foreign_host_or_origin_is_refused_naming_the_setting(url, route, headers, status):
    response = httpx.get(url + route, headers=headers, trust_env=False, verify=TLS)
    assert response.status_code == status
    assert "--allowed-hosts" in response.text


@pytest.mark.parametrize("host", ["membox.lan", "MEMBOX.lan:8080", "localhost", "[::1]:5290"])
def test_allowed_names_pass(url, host):
    response = httpx.get(f"{url}/health", headers={"Host": host}, trust_env=False, verify=TLS)
    assert response.json() == {"status": "ok"}


@pytest.mark.parametrize("route", ["mcp", "sse"])
def test_the_address_can_name_the_project(url, route):
    with connect(f"{url}/{route}?project=weather-cli") as agent:
        assert {source.split("/")[-3] for source in agent.search("customers").sources} == {"weather-cli"}
        assert any("/shop/" in source for source in agent.search("customers", project="*").sources)


def test_a_port_in_use_is_refused(url):
    assert "--port" in run("serve", "--port", url.rpartition(":")[2], status=1).stderr


def test_an_open_address_without_tokens_is_refused():
    assert "--allow-anonymous" in run("serve", "--host", "0.0.0.0", status=1).stderr
