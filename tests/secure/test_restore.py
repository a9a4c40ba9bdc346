"""A restored database lets nothing run twice."""

import stat
import zipfile

import pytest

from ayenay.client.home import Home
from ayenay.wire import entries
from ayenay_services.local import backups, recovery
from ayenay_services.local.catalog import SERVICES
from ayenay_services.local.provision import read_root
from ayenay_services.platform.migrations import RESTORING
from tests.support import outage
from tests.support.deployment import Deployment, cli, eventually, refused
from tests.support.journals import skip
from tests.support.ledgers import export, recount, verify
from tests.support.stacks import up

POLICY = """
[councils.default]
[[rules]]
action = "free"
procedure = "none"
"""


async def recover(deployment):
    url = deployment.endpoints.postgres
    async with backups.owning(url) as db:
        return await recovery.recover(url, db, read_root(deployment.home.secrets))


def of(deployment):
    return "--postgres", deployment.endpoints.postgres, "--secrets", deployment.home.secrets


@pytest.fixture
async def empty(deployment):
    """The URL of another database, with nothing in it."""
    url = f"{deployment.endpoints.postgres}_restored"
    name = url.rpartition("/")[2]
    await deployment.sql(f"CREATE DATABASE {name}")
    yield url
    await deployment.sql(f"DROP DATABASE {name} WITH (FORCE)")


async def test_a_grant_that_ran_after_the_backup_does_not_run_again(fresh, tmp_path):
    file = tmp_path / "monday.zip"
    await up(fresh)
    async with Deployment(fresh) as before:
        await before.admin.apply_policy(POLICY)
        await before.council()
        bot = await before.member("bot")
        granted, waiting = await bot.propose("free"), await bot.propose("other")
        saved = (await before.admin.checkpoint()).checkpoint
        made = await cli(fresh, "backup", file, "--json")
        assert made.code == 0, made
        await bot.claim(granted.id, {})
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "is running" in (await cli(fresh, "restore", file, "--replace")).err
    await cli(fresh, "down")
    assert "--replace" in (await cli(fresh, "restore", file)).err

    restored = await cli(fresh, "restore", file, "--replace", "--json")
    assert restored.code == 0, restored
    assert (restored.json["unknown"], restored.json["expired"]) == ([granted.id], [waiting.id])
    assert list(fresh.path.glob("replaced-*/postgres/data"))
    await up(fresh)
    async with Deployment(fresh) as after:
        bot = await after.connect("bot")
        with refused("already_claimed"):
            await bot.claim(granted.id, {})
        assert (await bot.propose("free")).id == granted.id
        assert (await bot.decision(waiting.id)).state == "expired"
        assert (await bot.outcome(granted.id, "succeeded")).execution == "succeeded"
        [key] = await after.admin.ledger_keys()
        assert verify(await export(after.admin), key, saved).extends


async def test_any_postgres_is_restored_into_an_empty_database_only(deployment, empty, tmp_path):
    await deployment.admin.apply_policy(POLICY)
    granted = await deployment.admin.propose("free", rationale="naïve")
    file, secrets, nowhere = tmp_path / "all.zip", tmp_path / "secrets", Home(tmp_path / "nowhere")
    made = await cli(nowhere, "backup", file, *of(deployment))
    assert made.code == 0, made
    assert "overwrites nothing" in (await cli(nowhere, "restore", file, *of(deployment))).err

    restored = await cli(nowhere, "restore", file, "--postgres", empty, "--secrets", secrets, "--json")
    assert restored.json.get("unknown") == [granted.id], restored
    assert read_root(secrets) == read_root(deployment.home.secrets)
    assert (await deployment.admin.decision(granted.id)).execution == "unclaimed"


async def test_a_ledger_that_was_tampered_with_is_neither_passed_nor_served(deployment, empty, tmp_path):
    await deployment.admin.apply_policy(POLICY)
    await deployment.admin.propose("free", rationale="as it was")
    await deployment.sql("UPDATE journal.attachments SET body = 'as it never was' WHERE body = 'as it was'")
    root, file = read_root(deployment.home.secrets), tmp_path / "bad.zip"
    with refused("unverified", "was written, but"):
        await backups.back_up(deployment.endpoints.postgres, root, {"secrets": deployment.home.secrets}, file)
    with refused("unverified", "attachment"):
        await backups.Backup(file).load(empty)
    async with backups.owning(empty) as db:
        assert await db.fetchval(f"SELECT to_regclass('{RESTORING}')")


async def test_no_service_starts_on_a_restore_that_has_not_finished(deployment):
    await deployment.sql(f"CREATE TABLE {RESTORING} ()")
    with refused("bad_settings", "ayenay recover"):
        await deployment.start_services("quorum")
    assert (await deployment.cli("recover", *of(deployment))).code == 2
    assert (await deployment.cli("recover", "--yes", *of(deployment))).code == 0
    await deployment.start_services("quorum")


def test_a_file_that_is_no_backup_is_refused(tmp_path):
    (tmp_path / "text").write_text("no zip")
    zipfile.ZipFile(tmp_path / "empty", "w").close()
    for name in ("text", "empty", "absent"):
        with refused("malformed", "not a whole backup"):
            backups.Backup(tmp_path / name)


async def test_a_grant_whose_time_ran_out_since_is_unknown_too_and_an_appeal_releases_nothing(deployment):
    await deployment.admin.apply_policy(POLICY)
    ash, birch, cedar = await deployment.council()
    bot = await deployment.member("bot")
    granted, appealed = await bot.propose("free"), await bot.propose("other")
    for voter in (ash, birch):
        await voter.vote(appealed.id, "approve")
    await cedar.appeal(appealed.id, "too hasty")
    await deployment.services.aclose()
    await skip(deployment, days=30)

    assert sorted((await recover(deployment)).unknown) == sorted([granted.id, appealed.id])
    assert (await recover(deployment)).unknown == []
    await deployment.start_services(*SERVICES)
    for id in (granted.id, appealed.id):
        with refused("already_claimed"):
            await bot.claim(id, {})
    assert (await recount(deployment)).size


async def test_an_undo_that_may_have_run_is_left_to_a_person(deployment):
    rule = '[[rules]]\naction = "edit"\nclass = "routine"'
    await deployment.admin.apply_policy(outage.council("ops") + rule)
    triad = await outage.Triad(deployment).start()
    await triad.degrade()
    done = await triad.act("edit", {"n": 1}, undo=("edit", {"n": 0}), facts={"reversible": True})

    assert (await recover(deployment)).in_review == [done.id]
    await triad.restore()
    await eventually(lambda: deployment.events(entries.ReviewOpened))
    for voter in triad.others:
        await voter.vote(done.id, "reject")
    await triad.until(done.id, undo_state="unknown")
    assert triad.undone == []
    assert (await recount(deployment)).size
