"""`docker run -i`, as a desktop client starts it."""

import secrets
import subprocess
from contextlib import ExitStack

import pytest

from tests.support import eventually, write
from tests.support.clients import stdio
from tests.support.docker import IMAGE, docker
from tests.support.git import repository, worktree
from tests.support.processes import run

pytestmark = [pytest.mark.docker, pytest.mark.timeout(300, func_only=True)]


@pytest.fixture
def volume():
    name = f"lorebank-test-{secrets.token_hex(4)}"
    yield name
    eventually(lambda: not docker("ps", "-aq", "--filter", f"volume={name}"))
    docker("volume", "rm", "--force", name)


def line(folder, *options, arguments=("/projects",)):
    mount = f"type=bind,src={folder},dst=/projects/shop,ro"
    return ["run", "-i", "--rm", "--network=none", "--mount", mount, *options, IMAGE, *arguments]


def container(*arguments, **options):
    return stdio(*line(*arguments, **options), command="docker")


def test_it_serves_offline_with_a_read_only_root_and_keeps_its_index(projects, volume):
    options = ("-v", f"{volume}:/data", "--read-only")
    with container(projects / "shop", *options) as agent:
        eventually(agent.is_settled)
        answer = agent.search("what stops a customer from being charged twice?")
        assert answer.sources[0].startswith("memory-bank/")
        assert "projectbrief.md" in agent.call("loadMemoryBank", projectPath="/Users/ann/code/shop").text
        write(projects / "shop", {"memory-bank/new.md": "The word is quokka."})
        eventually(lambda: agent.finds("quokka"))
    assert '"pending": 0' in docker(*line(projects / "shop", *options, arguments=("status", "--json")))
    assert docker("run", "--rm", "--entrypoint=id", IMAGE, "-u") != "0"


@pytest.mark.parametrize("options", [(), ("--read-only",)])
def test_without_the_volume_it_searches_and_stores_nothing(projects, options):
    name = f"lorebank-test-{secrets.token_hex(4)}"
    with container(projects / "shop", f"--name={name}", *options, arguments=()) as agent:
        eventually(lambda: agent.finds("idempotency"))
        for tool in ("memory_write", "handoff_write"):
            assert "-v lorebank:/data" in agent.refusal(tool, content="It would be lost.")
        logs = subprocess.run(["docker", "logs", name], capture_output=True, text=True)
    assert "nothing can be stored" in logs.stderr


def test_a_laptops_backup_is_its_owners_in_the_image(projects, volume, tmp_path):
    run("add", "My zqmine taste is terse.", "--private", "--project", "shop")
    run("backup", tmp_path / "laptop.db")
    restoring = line(projects / "shop", "-v", f"{volume}:/data", arguments=("restore", "-", "--yes"))
    subprocess.run(["docker", *restoring], input=(tmp_path / "laptop.db").read_bytes(), check=True)
    with container(projects / "shop", "-v", f"{volume}:/data", "--user=4321:4321") as agent:
        assert "zqmine" in agent.call("memory_list").text


def test_two_containers_share_a_volume_with_different_folders_at_one_path(projects, tmp_path, volume):
    other = write(tmp_path / "other", {"memory-bank/a.md": "The word is quokka."})
    with ExitStack() as later:
        with container(projects / "shop", "-v", f"{volume}:/data") as first:
            eventually(lambda: first.finds("idempotency"))
            second = later.enter_context(container(other, "-v", f"{volume}:/data"))
            eventually(lambda: second.finds("quokka"))
            assert first.finds("idempotency")
            eventually(lambda: first.is_settled() and second.is_settled())
            assert first.misses("quokka")
            assert second.misses("idempotency")
        # The index's host ran in the container that has gone.
        assert second.finds("quokka")


def test_a_private_mount_says_what_to_set_and_setting_it_works(projects, volume):
    owner = (projects / "shop").stat()
    (projects / "shop").chmod(0o700)
    with container(projects / "shop", "-v", f"{volume}:/data") as agent:
        eventually(lambda: "--user UID:GID" in agent.search("idempotency").notices)
    with container(
        projects / "shop", "-v", f"{volume}:/data", f"--user={owner.st_uid}:{owner.st_gid}"
    ) as agent:
        eventually(lambda: agent.finds("idempotency"))
    (projects / "shop").chmod(0o755)
    with container(projects / "shop", "-v", f"{volume}:/data", "--user=4321:4321") as agent:
        eventually(lambda: agent.finds("idempotency"))


@pytest.mark.parametrize("host_root", [True, False])
@pytest.mark.parametrize("variable", ["CLAUDE_PROJECT_DIR", "PWD"])
def test_it_knows_the_clients_project_checkout_and_branch(tmp_path, volume, variable, host_root):
    code = tmp_path / "code"
    files = {
        "memory-bank/activeContext.md": "On Postgres.",
        ".gitignore": "AGENTS.md",
        "AGENTS.md": "Be brief.",
    }
    repository(code / "blog", files=files)
    mine = worktree(repository(code / "shop", files=files), code / "shop/.claude/worktrees/tax")
    write(mine, {"memory-bank/activeContext.md": "On DynamoDB."})
    options = ["-e", f"{variable}={mine}", "-v", f"{volume}:/data", "-v", f"{code}:/projects:ro"]
    arguments = ["/projects", *(["--host-root", code] if host_root else [])]
    with stdio("run", "-i", "--rm", "--network=none", *options, IMAGE, *arguments, command="docker") as agent:
        context = agent.call("get_context").text
        assert context.startswith("# Context of shop\n\nBranch: tax")
        assert "DynamoDB" in context
        assert "Be brief" in agent.call("get_memory_file", filePath="AGENTS.md").text
