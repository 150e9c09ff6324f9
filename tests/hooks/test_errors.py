"""Which lines of an output tell its error, and which texts quote that."""

import pytest

from lorebank_core.analysis.error_lines import telling_lines
from lorebank_core.analysis.error_quotes import quote_of, weight_as_stated

LOCKED = "ledger: shard 7 is locked by job 4f9c2e71 (pid 8812) at /home/ann/shop/var/ledger.lock"
TRACEBACK = """Traceback (most recent call last):
  File "/home/ann/shop/pay.py", line 12, in <module>
    raise LedgerError("the shard is not free")
"""


def test_frames_progress_and_closing_words_are_left_out():
    output = (
        f"Building 12 pages\n{TRACEBACK}\x1b[31mLedgerError: {LOCKED}\x1b[0m\nmake: *** [deploy] Error 1\n"
    )
    assert telling_lines(output, "make deploy") == [f"LedgerError: {LOCKED}"]


def test_a_scripts_last_words_count_if_nothing_else_tells_of_trouble():
    assert telling_lines("Checking\nThe tariff table predates the catalogue\n", "./check") == [
        "The tariff table predates the catalogue"
    ]


def test_a_frame_without_source_hides_no_error_and_data_is_none():
    output = "Traceback (most recent call last):\n  File \"<frozen os>\", line 679\nKeyError: 'TARIFF_URL'"
    assert telling_lines(output, "") == ["KeyError: 'TARIFF_URL'"]
    assert telling_lines("1,Ann Smith,ann@customer.example", "./dump") == []


def test_a_wrapped_message_is_one_and_a_long_output_keeps_its_ends():
    wrapped = "Error: the tariff table could not be compared with the catalogue, since its\ncolumns differ"
    assert telling_lines(wrapped, "") == [wrapped.replace("\n", " ")]
    lines = telling_lines(
        "\n".join(f"error: tariff {'x' * (n % 50)}y{n} is stale" for n in range(100_000)), ""
    )
    assert (len(lines), "y0 " in lines[0], "y99999 " in lines[-1]) == (8, True, True)


@pytest.mark.parametrize(
    "output",
    [
        '  File "try.py", line 3\n    print(f"{tariff}"\n         ^\nSyntaxError: invalid syntax',
        f"{TRACEBACK}NameError: name 'tariff' is not defined",
        f"Error loading the tariff plugin\n{TRACEBACK}IndexError: list index out of range",
        "TypeError: 'NoneType' object is not subscriptable",
        "TypeError: Cannot read properties of undefined (reading 'map')",
        "bash: line 1: cd: tariffs: No such file or directory",
        "python: can't open file 'try_tariff.py': [Errno 2] No such file or directory",
        "Segmentation fault (core dumped)",
        ">       assert total(cart) == 30\nE       assert 31 == 30\n\n"
        "FAILED test_cart.py::test_total - assert 31 == 30\n1 failed in 0.1s",
        "",
    ],
)
def test_a_textbook_error_and_a_failed_assertion_tell_nothing(output):
    assert telling_lines(output, "python try_tariff.py") == []


@pytest.mark.parametrize(
    "text",
    [
        r"ledger: shard 12 is locked by job a0b1c2d3e4 (pid 5) at C:\work\shop\ledger.lock",
        "If a deploy says `shard 3 is locked by job`, wait for the nightly run.",
        "It failed with\n\n    ledger: shard 1 is locked\n    by job 77e1aa02 (pid 31)\n\non Monday.",
        "## ledger: shard <n> is locked by job <id>",
    ],
)
def test_an_error_is_found_across_other_paths_numbers_and_ids(text):
    assert quote_of([LOCKED], text)


@pytest.mark.parametrize(
    ("message", "text"),
    [
        (LOCKED, "Each shard of the ledger is written by one job, and is locked meanwhile."),
        (
            "Error: cannot open the ledger: disk quota exceeded",
            "Error: cannot open the ledger: wrong passphrase",
        ),
        ("ImportError: No module named 'tariffs'", "`ImportError: No module named 'vouchers'`"),
        ("Error: Can't resolve 'css-loader'", "Error: Can't resolve 'style-loader'"),
        (
            "fatal: Unable to create the ledger's lock: Permission denied",
            "fatal: Unable to create the ledger's lock: File exists",
        ),
        ("No rule to make target 'dist/logo.png'", "No rule to make target 'gen/schema_pb.py'"),
        ("upload rejected with status 403", "upload rejected with status 503"),
    ],
)
def test_the_same_words_about_something_else_are_another_error(message, text):
    assert quote_of([message], text) is None


def test_an_error_that_was_given_as_such_may_be_only_a_code():
    message = ["Error: the deploy stopped at step 4 with E_TARIFF_STALE, so nothing was uploaded"]
    assert weight_as_stated(message, "E_TARIFF_STALE")
    assert not weight_as_stated(message, "E_TARIFF_MISSING")
    assert not weight_as_stated(message, "Error")
    assert weight_as_stated(["fatal: Unable to create '/shop/.git/index.lock': File exists"], "index.lock")
