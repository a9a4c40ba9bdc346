import json

import msgspec

from ayenay.core.durations import Duration
from ayenay.wire.entries import AttachmentErased
from tests.support.deployment import eventually
from tests.support.ledgers import export, verify


async def test_old_texts_are_erased_on_record_but_never_those_of_an_open_decision(deployment):
    await deployment.council()
    bot = await deployment.member("bot")
    still_open, closed = await bot.propose("a", rationale="needed"), await bot.propose("b", rationale="stale")
    await bot.withdraw(closed.id)
    await deployment.start_services("ledger", keep_attachments=Duration(0.1))

    erasures = await eventually(lambda: deployment.events(AttachmentErased))
    assert {(each.id, each.by) for each in erasures} == {(closed.id, "_retention")}
    assert (await bot.decision(still_open.id)).rationale == "needed"
    assert not await deployment.sql("SELECT FROM journal.attachments WHERE body = 'stale'")
    [key] = await deployment.admin.ledger_keys()
    assert {each.part for each in verify(await export(deployment.admin), key).erased} == {"args", "rationale"}
    assert len(verify(json.loads(msgspec.json.encode(await bot.receipt(closed.id))), key).erased) == 2
