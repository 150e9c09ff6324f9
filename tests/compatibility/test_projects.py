"""Projects that an earlier release saw differently keep their names, records and tokens."""

from tests.support import LOREBANK, write
from tests.support.clients import connect_with
from tests.support.git import git, repository, set_remote, worktree

AGAINST = ["28b7dd9"]


def note(word):
    return {"README.md": f"The {word} note."}


def use(old, folder, projects):
    """Serves a folder with the release, and gives each project a record and a token."""
    with old.stdio(folder) as agent:
        for project in projects:
            agent.call("memory_write", content=f"Remembered for {project}", project=project)
    return {name: old.run("token", "create", name, "--project", name).stdout.strip() for name in projects}


def reach(url, token, paths):
    with connect_with(token, f"{url}/mcp") as agent:
        return [path for path in paths if not agent.attempt("get_memory_file", filePath=str(path)).is_error]


def test_repositories_of_one_owner_become_two_and_keep_its_records_and_tokens(old):
    code = old.folder / "code"
    api, web, blog = (repository(code / path, files=note("a")) for path in ("acme/api", "acme/web", "blog"))
    token = use(old, code, ["acme"])["acme"]
    today = old.with_program(LOREBANK)
    with today.stdio(code, env={"CLAUDE_PROJECT_DIR": str(api)}) as agent:
        agent.call("handoff_write", content="Next: rate limits")
        context = agent.call("get_context").text
        assert context.startswith("# Context of api")
        assert "Remembered for acme" in context
        assert "rate limits" not in agent.call("get_context", project="web").text
        assert "rate limits" in agent.call("get_context", project="acme").text
    later = repository(code / "acme/payroll", files=note("a"))
    notes = [folder / "README.md" for folder in (api, web, blog, later)]
    with today.gateway(code) as url:
        assert reach(url, token, notes) == notes[:2]
        with connect_with(token, f"{url}/mcp") as agent:
            assert "Remembered for acme" in agent.call("get_context").text


def test_clones_of_a_starter_that_were_joined_no_longer_share_a_token(old):
    code, starter = old.folder / "code", repository(old.folder / "starter", files=note("a"))
    for name in ("acme", "globex"):
        git(code, "clone", starter, name)
    token = use(old, code, ["acme"])["acme"]
    for name in ("acme", "globex"):
        set_remote(code / name, f"git@example.com:{name}/site.git")
    old.run("index", code)
    notes = [code / name / "README.md" for name in ("acme", "globex")]
    with old.with_program(LOREBANK).gateway(code) as url:
        assert reach(url, token, notes) == notes[:1]


def test_a_token_for_one_folder_of_a_vault_gains_no_other(old):
    vault = write(old.folder / "vault", {".obsidian/app.json": "{}", "work/a.md": "x", "health/b.md": "x"})
    token = use(old, vault, ["work"])["work"]
    with old.with_program(LOREBANK).gateway(vault) as url:
        assert reach(url, token, [vault / "work/a.md", vault / "health/b.md"]) == [vault / "work/a.md"]


def test_a_project_named_after_a_worktree_keeps_its_name_and_its_task_on_every_branch(old):
    shop = repository(old.folder / "shop", files=note("a"))
    with old.stdio(worktree(shop, old.folder / "fix-tax")) as agent:
        agent.call("update_context", progress={"current_task": "Tax rates"})
    with old.with_program(LOREBANK).stdio(shop, env={"CLAUDE_PROJECT_DIR": str(shop)}) as agent:
        context = agent.call("get_context").text
    assert context.startswith("# Context of fix-tax")
    assert "Tax rates" in context.partition("## Current task and blockers")[2]
