"""Whatever is done to a file, verify fails."""

import copy
import json
from typing import get_args

import msgspec
import pytest

from ayenay import Error
from ayenay.wire.entries import AnyEvent
from tests.support import history
from tests.support.deployment import refused
from tests.support.ledgers import changed, event, export, sign_anew, verify, with_entry


def variations(value):
    """Copies of a JSON value, each with one field or item changed or left out."""
    if isinstance(value, dict | list) and value:
        for place in list(value) if isinstance(value, dict) else range(len(value)):
            without = copy.copy(value)
            del without[place]
            yield without
            for other in variations(value[place]):
                variation = copy.copy(value)
                variation[place] = other
                yield variation
    elif isinstance(value, str) and value:
        middle = len(value) // 2
        yield value[:middle] + ("b" if value[middle] == "a" else "a") + value[middle + 1 :]
    elif isinstance(value, bool):
        yield not value
    else:
        yield value + 1 if isinstance(value, int | float) else "something"


def failure(content, key):
    with pytest.raises(Error) as caught:
        verify(content, key)
    assert caught.value.code in ("unverified", "malformed")
    return caught.value.message


async def test_no_change_to_an_export_or_a_receipt_passes(deployment):
    [key] = await deployment.admin.ledger_keys()
    id = await history.play(deployment)
    manifest, *lines = await export(deployment.admin)
    receipt = json.loads(msgspec.json.encode(await deployment.admin.receipt(id)))
    assert {event(line)["kind"] for line in lines} == {kind.kind_name() for kind in get_args(AnyEvent)}
    assert verify([manifest, *lines], key).verdicts == history.VERDICTS
    assert verify(receipt, key).decision["execution"] == "succeeded"

    for seq in {event(line)["kind"]: seq for seq, line in enumerate(lines)}.values():
        line = lines[seq]
        before, after = [manifest, *lines[:seq]], lines[seq + 1 :]
        named = f"entry {seq}:"
        for entry in variations(json.loads(line["entry"])):
            assert failure([*before, line | {"entry": json.dumps(entry)}, *after], key).startswith(named)
            assert failure([*before, with_entry(line, entry), *after], key)
        for other in variations(line):
            assert failure([*before, other, *after], key).startswith(named)
        assert failure(before + after, key).startswith(named)
        assert failure(before, key).startswith(named)
        assert failure([*before, line, line, *after], key).startswith(f"entry {seq + 1}:")
        if after:
            assert failure([*before, after[0], line, *after[1:]], key).startswith(named)
    assert all(failure([other, *lines], key) for other in variations(manifest))
    assert all(failure(other, key) for other in variations(receipt))
    assert "unknown field" in failure(receipt | {"approved": True}, key)


@pytest.fixture
async def honest(deployment):
    """The lines of a ledger that ends with a proposal that ash approved and the two others rejected."""
    ash, birch, cedar = await deployment.council()
    id = (await (await deployment.member("bot")).propose("db.drop", {"env": "prod"})).id
    for voter, vote in ((ash, "approve"), (birch, "reject"), (cedar, "reject")):
        await voter.vote(id, vote)
    return (await export(deployment.admin))[1:]


def approved(verdict, *members):
    return changed(verdict, state="approved", tally=dict.fromkeys(members, "approve"))


def claimed(verdict):
    entry = json.loads(verdict["entry"])
    claim = {"kind": "grant_claimed", "id": entry["event"]["id"], "member": "bot", "key": "k", "lease_s": 30}
    return with_entry(verdict, entry | {"event": claim})


def with_rule(opened, **terms):
    return changed(opened, rule=event(opened)["rule"] | terms)


FORGERIES = {
    "the verdict is turned around": (
        lambda opened, a, b, c, verdict: [opened, a, b, c, changed(verdict, state="approved")],
        "the recorded votes and the clock give the verdict rejected",
    ),
    "the rejections are dropped": (
        lambda opened, a, b, c, verdict: [opened, a, approved(verdict, "ash")],
        "do not yet decide",
    ),
    "no voter answered": (lambda opened, a, b, c, verdict: [opened, approved(verdict)], "do not yet decide"),
    "a vote is turned around": (
        lambda opened, a, b, c, verdict: [opened, a, changed(b, vote="approve"), approved(verdict, "ash", "birch")],
        "birch's signature",
    ),
    "a vote is counted twice": (
        lambda opened, a, b, c, verdict: [opened, a, a, approved(verdict, "ash")],
        "already voted",
    ),
    "a vote is put in another's name": (
        lambda opened, a, b, c, verdict: [opened, a, changed(a, member="birch"), approved(verdict, "ash", "birch")],
        "current ballot key",
    ),
    "a rejection is called late": (
        lambda opened, a, b, c, verdict: [opened, a, changed(b, late=True)],
        "its round has closed",
    ),
    "the rule is not the policy's": (
        lambda opened, a, b, c, verdict: [
            with_rule(opened, procedure="none"),
            changed(approved(verdict), basis="policy"),
        ],
        "its rule is not",
    ),
    "the roster is cut down": (
        lambda opened, a, b, c, verdict: [changed(opened, roster=event(opened)["roster"] | {"members": ["ash"]})],
        "its roster is not",
    ),
    "the votes are for another action": (
        lambda opened, a, b, c, verdict: [changed(opened, action="db.keep"), a],
        "ash's signature",
    ),
    "it is claimed though rejected": (
        lambda opened, a, b, c, verdict: [opened, a, b, c, verdict, claimed(verdict)],
        "is rejected",
    ),
    "it has a second verdict": (
        lambda opened, a, b, c, verdict: [opened, a, b, c, verdict, approved(verdict, "ash")],
        "do not yet decide",
    ),
}


async def test_a_validly_signed_ledger_fails_if_its_votes_do_not_support_it(deployment, honest):
    [key] = await deployment.admin.ledger_keys()
    assert verify(sign_anew(deployment.home, honest), key).verdicts == {"rejected": 1}

    for name, (forge, cause) in FORGERIES.items():
        assert cause in failure(sign_anew(deployment.home, honest[:-5] + forge(*honest[-5:])), key), name
    self_made = [*honest[:2], changed(honest[2], by="ash")]
    assert "'ash' is not enrolled" in failure(sign_anew(deployment.home, self_made), key)


async def test_a_saved_checkpoint_shows_a_rewrite_and_a_rollback(deployment, honest):
    [key] = await deployment.admin.ledger_keys()
    saved = sign_anew(deployment.home, honest[:-1])[0]["head"]["checkpoint"]
    opened, a, b, c, verdict = honest[-5:]
    reordered = [*honest[:-5], opened, a, with_entry(c, json.loads(c["entry"]) | {"at": json.loads(b["entry"])["at"]})]
    reordered += [with_entry(b, json.loads(b["entry"]) | {"at": json.loads(c["entry"])["at"]}), verdict]

    assert verify(sign_anew(deployment.home, honest), key, saved).extends == len(honest) - 1
    assert verify(sign_anew(deployment.home, reordered), key).verdicts == {"rejected": 1}
    with refused("fork"):
        verify(sign_anew(deployment.home, reordered), key, saved)
    with refused("rollback"):
        verify(sign_anew(deployment.home, honest[:-2]), key, saved)
