"""Finding a rule's command in a command line."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lorebank_core.analysis.shell import commands_in, start_in


def names(rule, line):
    return any(each.starts_with(start_in(rule)) for each in commands_in(line))


@pytest.mark.parametrize(
    "line",
    [
        "git push",
        "cd shop && git push origin main 2>&1 | tail -5",
        "make test; git push",
        "make test\ngit  push",
        "false || (cd shop; git push)",
        "if true; then git push; fi",
        "GIT_TRACE=1 sudo -u ann timeout 30 /usr/bin/git push",
        "git -C shop push",
        "git \\\n  push",
        "bash -lc 'cd shop && git push'",
        "bash -e -c 'git push'",
        "echo $(git push)",
        "'git' \"push\"",
        "cat <<EOF > notes\nText\nEOF\ngit push",
        'python -c "print(1 << n)\n"\ngit push',
    ],
)
def test_a_command_is_found_wherever_the_shell_would_run_it(line):
    assert names("git push", line)


@pytest.mark.parametrize(
    "line",
    [
        'echo "git push"',
        "echo 'done && git push'",
        'git commit -m "Explain why; git push is slow"',
        'echo "&&" git push',
        'echo "a \\" ; git push"',
        "echo git push",
        "ls # && git push",
        "git pushy",
        "git stash push",
        "legit push",
        "command -v git push",
        "cat > notes.md <<'EOF'\ngit push\nEOF",
        'git commit -m "$(cat <<\'EOF\'\nIt\'s "done"\ngit push\nEOF\n)"',
        "cat <<END-OF-DOC\ngit push\nEND-OF-DOC",
        "git commit -m push",
        'echo "$(echo "a; git push")"',
        "echo 'never closed; git push",
    ],
)
def test_a_command_is_not_found_in_text(line):
    assert not names("git push", line)


def test_a_rules_options_may_come_later_but_must_be_whole():
    assert names("git push --force", "git push origin main --force")
    assert names("git push:*", "git push")
    assert names("sudo pip", "sudo pip install tea")
    assert not names("sudo pip", "pip install tea")
    assert not names("git push --force", "git push --force-with-lease")
    assert not names("pytest", "uv run pytest")


@pytest.mark.parametrize(
    ("rule", "named", "other"),
    [
        ("kubectl delete", "kubectl -n prod delete pod a", "kubectl get delete"),
        ("docker compose down", "docker compose -f dev.yml down", "docker compose up"),
        ("make deploy", "make -j 4 ENV=prod deploy", "make docs"),
        ("git push origin main", "git push -u origin main", "git push origin topic"),
        ("alembic upgrade", "uv run alembic upgrade head", "uv run alembic history"),
        ("pip install", "python3 -m pip install tea", "uv pip install tea"),
        ("python manage.py migrate", "python3.11 manage.py migrate", "python3 manage.py test"),
        ("python", "python try.py", "python3 try.py"),
        ("scripts/prod/run.sh", "bash ./scripts/prod/run.sh", "scripts/dev/run.sh"),
        ("rails db:*", "rails db:drop", "rails dbconsole"),
        ("NODE_ENV=production npm start", "CI=1 NODE_ENV=production npm start", "npm start"),
    ],
)
def test_a_rule_names_a_command_however_it_is_spelt_and_no_other(rule, named, other):
    assert (names(rule, named), names(rule, other)) == (True, False)


@pytest.mark.parametrize("text", ["", "*", "make && git push", "--force", "DEBUG=1"])
def test_a_rule_names_the_start_of_one_command(text):
    assert start_in(text) == ()


@given(st.text("ab '\"\\$()`<>|&;#\nE-=", max_size=40))
def test_any_line_is_split_into_words_of_its_own(line):
    assert sum(len(word) for each in commands_in(line) for word in each.words) <= len(line)
