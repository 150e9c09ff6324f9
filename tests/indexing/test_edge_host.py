import socket
import stat
from contextlib import closing

import pytest

from lorebank_core.errors import IndexUnavailableError
from lorebank_core.index.edge.client import EdgeIndex
from lorebank_core.index.protocol import Filter, Point, Upsert, point_id
from lorebank_core.system import local_socket
from tests.support import eventually, write
from tests.support.processes import killed, processes_with, suspended

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("cold_starts")]

ONE_POINT = [Upsert([Point(point_id(1), {"scope": "a"})])]


def opened(folder):
    return closing(EdgeIndex(folder, "test", 4))


@pytest.mark.parametrize("blow", [killed, suspended])
def test_the_next_call_succeeds_whatever_befalls_the_host(edge_index, data_dir, blow):
    edge_index.apply(ONE_POINT)
    [host] = processes_with("edge.host", data_dir)
    with blow(host):
        assert edge_index.count(Filter()) == 1


def test_the_hosts_socket_is_private_even_at_a_long_path(data_dir):
    deep = data_dir / ("long" * 40)
    with opened(deep) as index:
        index.apply(ONE_POINT)
        assert stat.S_IMODE((deep / "index/test/socket").stat().st_mode) & 0o077 == 0


def test_the_host_ends_with_its_last_client(data_dir):
    deep = data_dir / ("long" * 40)
    with opened(deep) as second:
        with opened(deep) as first:
            first.apply(ONE_POINT)
            assert second.count(Filter()) == 1
            [host] = processes_with("edge.host", data_dir)
        assert second.count(Filter()) == 1
        assert processes_with("edge.host", data_dir) == [host]
    eventually(lambda: not processes_with("edge.host", data_dir))


def test_a_lease_has_one_holder_until_it_leaves(data_dir):
    with opened(data_dir) as second:
        with opened(data_dir) as first:
            assert first.hold(["a"]) == {"a"}
            assert second.hold(["a", "b"]) == {"b"}
        eventually(lambda: second.hold(["a"]) == {"a"})


def test_a_damaged_index_starts_afresh(data_dir):
    with opened(data_dir) as index:
        index.apply(ONE_POINT)
    for path in (data_dir / "index/test/shard").rglob("*.json"):
        path.write_text("damaged")
    with opened(data_dir) as index:
        assert index.count(Filter()) == 0


def test_an_index_that_cannot_start_says_why(data_dir):
    with (
        opened(write(data_dir, {"index": "a file"})) as index,
        pytest.raises(IndexUnavailableError, match="File exists"),
    ):
        index.count(Filter())


def test_without_unix_sockets_it_is_loopback_behind_a_secret(tmp_path, monkeypatch):
    monkeypatch.delattr(socket, "AF_UNIX")
    listener, secret = local_socket.listen(tmp_path)
    connection, shown = local_socket.connect(tmp_path, 5)
    with listener, connection:
        assert connection.getpeername()[0] == "127.0.0.1"
    assert shown == secret
    assert len(secret) == 32
