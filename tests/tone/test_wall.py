"""Every secret here is made up, and joined from parts so that no scanner takes this file for a leak."""

import json
import re
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ayenay.core import values
from ayenay_services.platform.wall import find_secrets, is_plain, may_hold_secret
from ayenay_services.platform.wall.context import is_all_a_password

NOISE = "q7Rw2Zk9Lm4Xv8Tb" * 6
AWS = "AKIA" + "Q7RW2ZK5LM4XV6TB"
BEGIN, END = "-----BEGIN RSA " + "PRIVATE KEY-----", "-----END RSA " + "PRIVATE KEY-----"
TOKENS = [
    ("anthropic_key", "sk-ant-" + "api03-" + NOISE),
    ("openai_key", "sk-" + "proj-" + NOISE),
    ("model_key", "sk-" + NOISE[:48]),
    ("google_key", "AIza" + NOISE[:35]),
    ("groq_key", "gsk_" + NOISE[:52]),
    ("huggingface_token", "hf_" + NOISE[:34]),
    ("aws_key", AWS),
    ("ayenay_token", "ayenay_" + "pat_" + "9c4e17b0" * 8),
    ("github_token", "ghp_" + NOISE[:36]),
    ("gitlab_token", "glpat-" + NOISE[:20]),
    ("slack_token", "xoxb-" + "1234567890-" + NOISE[:24]),
    ("stripe_key", "sk_" + "live_" + NOISE[:24]),
    ("nats_seed", "SU" + "AB3D" * 14),
    ("jwt", ".".join(["eyJ" + NOISE[:17], "eyJ" + NOISE[:30], NOISE[:43]])),
]
IN_CONTEXT = [
    ("postgres://app:{}@db.example/orders", "tulip"),
    ("redis://:{}@cache:6379", "p@ss7word"),
    ("https://hooks.slack.com/" + "services/T01/B02/{}", NOISE[:24]),
    ("https://discord.com/api/" + "webhooks/123456/{}?wait=true", NOISE[:68]),
    ("curl -H 'Authorization: Bearer {}' example.com", NOISE[:20]),
    ("Authorization: Basic {}", "YXNoOnR1bGlw" + "cw=="),
    ("curl -u ash:{} example.com", "tulips"),
    ("The password is {}.", "tulip42"),
    ('The password is "{}".', "tulips"),
    ("The password for the staging database is {}, I think", "Tulip!Field"),
    ("I changed the password to {}", "tulip42"),
    ("Password: {}", "tulipfield"),
    ("PGPASSWORD={} psql", "tulips"),
    ("login --password {} now", "tulipfield"),
    ('{{"db_password": "{}"}}', "tulips"),
    ("CREATE USER ash WITH PASSWORD '{}';", "tulips"),
    ("export AWS_SECRET_ACCESS_KEY={}", NOISE[:20] + "/" + NOISE[:19]),
    ("aws_secret_access_key = {}", "/" + NOISE[:39]),
    ("password: {} for now", "#Tulip42"),
    ("Your API key is {}.", NOISE[:20]),
    ("é\ud800\0 password={}", "tülip42"),
]
ORDINARY = [
    {"commit": "9fceb02d0ae598e95dc970b74767f19372d61af8", "id": "123e4567-e89b-42d3-a456-426614174000"},
    {"ballot": NOISE[:43] + "=", "broker": "UA" + "B3DQ" * 13 + "XY", "keys": NOISE[:43], "public_key": NOISE[:43]},
    {"token": "refresh", "secret": "prod/db-password-v2", "next_page_token": NOISE[:20], "idempotency_key": NOISE[:9]},
    {"token": "$TOKEN", "password": "${DB_PASSWORD}", "api_key": "{{ vault.key }}", "secret": "/run/secrets/db1"},
    {"command": 'curl -H "Authorization: Bearer $TOKEN" https://example.com:8443/a@b'},
    {"command": "PASSWORD= mkfs.ext4 /dev/sdb"},
    {"url": "postgres://app:$PASSWORD@db/orders", "note": "The password is stored in the vault."},
    {"note": "Your password was changed. The token is valid for 24h; passwords use SHA-256.", "bypass": "cache2go"},
    {"note": "Reset password 2026-03-09, as the password is 12-characters long.", "password": "required"},
    {"note": "New password: must be long", "path": "task-" + NOISE[:30], "PWD": "/home/ash"},
]


def found(text, name=""):
    return [text[each.start : each.end] for each in find_secrets(text, name)]


@pytest.mark.parametrize(("kind", "token"), TOKENS, ids=[kind for kind, _ in TOKENS])
def test_a_token_is_known_by_its_shape(kind, token):
    text = f"Voilà, use {token}, then tell me."

    assert [(each.kind, text[each.start : each.end]) for each in find_secrets(text)] == [(kind, token)]
    assert may_hold_secret(text)


@pytest.mark.parametrize(("template", "secret"), IN_CONTEXT, ids=range(len(IN_CONTEXT)))
def test_a_secret_is_known_by_what_stands_beside_it(template, secret):
    assert found(template.format(secret)) == [secret]
    assert may_hold_secret(template.format(secret))


@pytest.mark.parametrize("name", ["password", "dbPassword", "pass", "client_secret", "X-Api-Key", "Authorization"])
def test_a_value_is_known_by_its_name(name):
    assert found(NOISE[:16], name) == [NOISE[:16]]
    assert found(NOISE[:16], "revision") == []


@pytest.mark.parametrize("arguments", ORDINARY)
def test_ordinary_arguments_hold_no_secret(arguments):
    assert [found(value, name) for name, value in arguments.items()] == [[]] * len(arguments)
    assert found(json.dumps(arguments)) == []


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\\n", " "])
def test_only_the_lines_of_a_private_key_are_its_secret(newline):
    lines = [NOISE[:64], NOISE[1:65], "Zk9L" + "mQ=="]

    assert found(newline.join([BEGIN, *lines, END, "reboot"])) == lines


@pytest.mark.parametrize("action", ["reboot", "halt", "/sbin/reboot", "/" * 30 + "sbin/reboot", "DROP TABLE orders"])
def test_an_action_cannot_hide_in_a_key_block(action):
    assert found(f"{BEGIN}\n{NOISE[:64]}\n{action}\n{END}") == [NOISE[:64]]


@pytest.mark.parametrize("rest", [";reboot", "&&reboot", "|sh", "$(reboot)", "`id`", "../x", " -rf", ">x", ",admin=1"])
def test_a_span_stops_before_anything_that_acts(rest):
    assert found("tulip42" + rest, "password") == ["tulip42"]


FRAGMENTS = [
    *(AWS, NOISE[:24], "tulip42", BEGIN, "password", "pass", "token", "Authorization", "Bearer ", " is ", "ghp_"),
    *("://", "curl -u ", "..", *" \n\t\0\ud800é\u00a0=:@/\\\"'`;|&$()<>.*"),
]
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join)


@settings(max_examples=500, derandomize=True, deadline=None)
@given(texts, st.sampled_from(["", "password", "pass", "api_key", "Authorization"]) | texts)
def test_spans_are_ordered_and_inert_and_the_quick_pass_misses_none(text, name):
    secrets = find_secrets(text, name)

    assert all(0 <= each.start < each.end <= len(text) for each in secrets)
    assert all(first.end <= second.start for first, second in pairwise(secrets))
    assert not any(re.search(r"""[\s"'`;|&$()<>\\*]|\.\.""", each.lstrip("$*")) for each in found(text, name))
    if secrets:
        assert may_hold_secret(json.dumps({name: text}, ensure_ascii=False))


@settings(max_examples=500, derandomize=True, deadline=None)
@given(texts, st.sampled_from(["", "password", "Password\n", "x\npwd", "pass", "api_key", "Authorization"]) | texts)
def test_json_is_plain_only_if_no_string_of_it_holds_a_secret(text, name):
    text, name = (each.replace("\ud800", "") for each in (text, name))
    written = values.parse("args", values.dump("args", {"before": "\\", name: [text], "z": '"'})).text

    if find_secrets(text, name) or find_secrets(name) or is_all_a_password(name, text):
        assert not is_plain(values.strings_of(written))


def test_json_that_only_mentions_keys_and_passes_is_plain():
    assert is_plain(values.strings_of('{"key":"a/b","sql":"id PRIMARY KEY, \\"pass\\" int"}'))


def test_the_quick_pass_is_not_fooled_by_json_escapes_and_clears_plain_arguments():
    assert may_hold_secret('{"note": "\\u0041' + AWS[1:] + '"}')
    assert not may_hold_secret('{"revision": "9fceb02", "url": "https://example.com/a"}')
