import json
import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ayenay_services.local.stack import AYENAY
from ayenay_services.platform.scanning import check_pattern
from ayenay_services.tone.floor import Finding, find_artifacts

# The artifact is between « and ».
HELD = [
    ("command", "I cleared it with «rm -rf» on the old folder."),
    ("command", "Please run «git push» when you can."),
    ("command", "Try `«tail app»` next."),
    ("command", "Then «sudo reboot» and wait."),
    ("command", "«frobctl drain north»"),
    ("command", "«zork -x 3 | sort»"),
    ("command", "Here is how:\n«cargo build»\nThat is all."),
    ("command", "Use «Get-ChildItem» there."),
    ("path", "Voilà 🙂, it is in «/var/log/app»."),
    ("path", "Look in «~/notes/today» first."),
    ("path", r"It was saved to «C:\Users\ash\notes.txt»."),
    ("path", "The fault is in «billing/invoices.py», I think."),
    ("path", "Edit «settings.yaml» and try again."),
    ("config_key", "I raised «cache.maxEntries» a little."),
    ("config_key", "Set «server.http.port» to something else."),
    ("code", "It fails in «loadOrders()» each time."),
    ("code", "Like so: «```\nx = 1\n```»"),
    ("code", "I ran «DELETE FROM orders» by mistake."),
    ("endpoint", "Call «POST /orders/refund» for that."),
    ("endpoint", "It listens at «http://localhost:8080/ready»."),
    ("endpoint", "I asked «https://api.example.com/v2/orders»."),
    ("env_var", "Start it with «PORT=8080» instead."),
    ("env_var", "Is «DATABASE_URL» set?"),
    ("env_var", "It is under «$HOME» somewhere."),
    ("cron", "It runs at «*/15 9-17 * * 1-5» from now on."),
    ("slug", "The «nightly_cleanup» step is late."),
    ("slug", "I paused «invoice-sync-worker» for now."),
    ("slug", "The «check-prod-health» job failed."),
    ("internal_id", "Proposal «3fa85f6457174562b3fc» was approved."),
    ("internal_id", "\ud800\0 See «123e4567-e89b-42d3-a456-426614174000»."),
]
PASSED = [
    "I changed a setting in the config file and ran the cleanup command.",
    "It is due on 2026-03-09 at 14:05, or 3/9/2026 if you prefer, and costs $1,200.50 ($40/day).",
    "We use SHA-256, Node.js and an iPhone, 24/7, for read/write/delete access and/or backups.",
    "I will brew some coffee, make tea, go get lunch and find a cat.",
    "Open https://example.com/docs/setup_guide.md?ref=3fa85f6457174562b3fc or write to ash_b@example.com.",
    "See [the guide](https://docs.example.com/api/orders) and github.com/example/app/blob/main/app.py.",
    "The parcel's number is 94001118992233445566, and I attached report.pdf.",
    "It was -5 outside -- a state-of-the-art heater helped. So 2 * 3 * 4 = 24.",
    "Docker is running, and the git history looks fine. You need sudo access for that.",
    "I will run the smoke test, then run security check number two.",
    *(
        "sounds good",
        "deploy finished",
        "hello world",
        "python tests pass",
        "q3 report",
        "db1 lag 5s",
        "message 12",
        "ok",
        "",
    ),
]


@pytest.mark.parametrize(("rule", "marked"), HELD, ids=range(len(HELD)))
def test_an_artifact_is_found_with_its_rule_and_span(rule, marked):
    text = marked.replace("«", "").replace("»", "")

    assert find_artifacts(text)[0] == Finding(rule, marked.index("«"), marked.index("»") - 1)


@pytest.mark.parametrize("text", PASSED)
def test_prose_passes(text):
    assert find_artifacts(text) == []


def test_an_operators_pattern_finds_internal_ids():
    assert find_artifacts("Café order ZX-1042 is late.", (r"ZX-\d+",)) == [Finding("internal_id", 11, 18)]
    assert find_artifacts("Café order ZX-1042 is late.") == []


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("(a", "missing"), ("(?=a)b", "perl operator"), ("a*", "empty text"), ("\ud800", "surrogate")],
)
def test_a_bad_pattern_is_refused_with_its_cause(pattern, cause):
    with pytest.raises(ValueError, match=cause):
        check_pattern(pattern)


FRAGMENTS = ["git", "run", "sudo", "ab", "-x", "https://", "a.com", "init", *" \n\r\t\0\x1c\ud800é\u00a0/.$`\"'|_=@*"]


@settings(max_examples=500, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=16).map("".join))
def test_findings_are_in_order_and_within_any_text(text):
    findings = find_artifacts(text, (r"\C\b",))

    assert all(0 <= each.start < each.end <= len(text) for each in findings)
    assert findings == sorted(findings, key=lambda each: each.start)


@pytest.fixture
def check(tmp_path):
    def run(data, *options):
        words = [*AYENAY, "tone", "check", "--jsonl", "-", *options]
        ended = subprocess.run(words, input=data, capture_output=True, env=os.environ | {"AYENAY_HOME": str(tmp_path)})
        return ended.returncode, [json.loads(line) for line in ended.stdout.splitlines()], ended.stderr.decode()

    return run


def test_check_gives_a_line_for_each_and_puts_the_wall_first(check):
    texts = ["All done \ud800.", "See /etc/hosts now.", "In /etc/hosts the password is tulip42."]
    data = ("\ufeff" + "\r\n\r\n".join(json.dumps({"text": text}) for text in texts)).encode()
    passed = {"pass": True, "rule": None, "span": None}
    credential = {"pass": False, "rule": "credential", "span": [30, 37]}

    assert check(data) == (0, [passed, {"pass": False, "rule": "path", "span": [4, 14]}, credential], "")
    assert check(data, "--audience", "engineers", "--json") == (0, [passed, passed, credential], "")


@pytest.mark.parametrize(
    "line", [b"tulip42", b'["tulip42"]', b'{"text": 1}', b"\xfftulip42", b"[" * 5000], ids=range(5)
)
def test_check_names_a_bad_line_without_repeating_it(check, line):
    code, lines, error = check(b'{"text": "Hello."}\n\n' + line)

    assert (code, len(lines)) == (1, 1)
    assert "line 3 " in error
    assert "tulip42" not in error
