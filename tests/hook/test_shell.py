import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ayenay_services.cli.hook.shell import argv_of


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("git status", ["git", "status"]),
        ("  ls\t-la  src/é \n", ["ls", "-la", "src/é"]),
        ("git commit -m 'a; b $(c) *'", ["git", "commit", "-m", "a; b $(c) *"]),
        ('grep "it\'s" --include=a.py ""', ["grep", "it's", "--include=a.py", ""]),
        ("r'm' x", ["rm", "x"]),
    ],
)
def test_a_simple_command_is_its_words(command, words):
    assert argv_of(command) == words


@pytest.mark.parametrize(
    "command",
    [
        *(f"ls {rest}" for rest in ("; rm x", "&& x", "| x", "&", "> x", "< x", "\nrm x", "\rx", "# x", "\\\nx")),
        *(f"ls {rest}" for rest in ("$X", '"$X"', "$(x)", "`x`", '"`x`"', "<(x)", "$'a'", "'open", "\0")),
        *(f"ls {rest}" for rest in ("*", "a?", "[ab]", "{a,b}", "~", "a=~", "=ls", "!!", "^a", "\u00a0x")),
        *("X=1 ls", "X+=1 ls", "time ls", "! ls", "(ls)", "coproc ls", "", " "),
    ],
)
def test_anything_else_is_given_whole_to_a_shell(command):
    assert argv_of(command) == ["sh", "-c", command]


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is the oracle")
@settings(max_examples=150)
@given(st.lists(st.sampled_from([*"ab  =,:%@+-/.'\"\t$*\\#~", "'a $b'", '"a *"', "''"]), max_size=8))
def test_the_words_are_those_that_bash_would_pass(pieces):
    command = "printf '%s\\0' first " + "".join(pieces)
    argv = argv_of(command)

    if argv[0] == "printf":
        printed = subprocess.run(["bash", "-c", command], capture_output=True, text=True, check=True).stdout
        assert printed.split("\0")[:-1] == argv[2:]
