"""Each page with something on it, in Chromium. With PICTURES set to a folder, it saves them all there."""

import os
from pathlib import Path

import pytest

from ayenay import Answer
from tests.support import pools
from tests.support.console import DESKTOP, PHONE, login_link, open_tab, sign_in
from tests.support.deployment import eventually

pytestmark = pytest.mark.slow

ROLLOUT = {"argv": ["kubectl", "rollout", "undo", "deploy/checkout"], "cwd": "/srv/shop", "host": "ops-1"}
DISGUISED = {"path": "/tmp/\u202egol.dlo", "host": "pr\u043ed", "run": f"ls{' ' * 400}; rm -rf /", "<b>": ["x" * 300]}
# What lies beyond the screen's edge, and the controls that are too small for a finger or have no name.
FAULTS = """() => [
    ...(document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : []),
    ...[...document.querySelectorAll("button, .button, summary, select, textarea, input:not([type=hidden])")]
        .filter((each) => each.checkVisibility())
        .map((each) => each.labels?.[0] ?? each)
        .filter((each) => each.getBoundingClientRect().height < 44 || !each.textContent.trim())
        .map((each) => each.outerHTML),
]"""


async def decisions(office):
    bot, ash, birch = office.bot, office.ash, office.birch
    for number, verdict in enumerate(("good", "good", "bad", "good", "good")):
        done = await bot.propose("cache.flush", {"region": f"eu-{number}"})
        await ash.vote(done.id, "approve", reason="The cache refills within a minute.")
        await birch.vote(done.id, "approve")
        await office.deployment.admin.judge(done.id, verdict)
    debated = await bot.propose(
        "debate.migrate",
        {"database": "orders", "statement": "ALTER TABLE orders DROP COLUMN legacy_total"},
        rationale="Nothing has written to this column since March.",
        undo=("db.restore", {"snapshot": "orders-0300"}),
    )
    await ash.vote(debated.id, "approve", reason="A snapshot was taken at 03:00.", confidence=0.8)
    await birch.vote(debated.id, "reject", reason="The invoice export still reads legacy_total, and runs at 04:00.")
    await office.cedar.vote(debated.id, "abstain", reason="I want to hear from birch first.")
    broken = await bot.propose("deploy.rollback", ROLLOUT, rationale="Checkout fails for one order in five.")
    await office.cedar.break_glass(broken.id, "Customers cannot pay.")
    await bot.claim(broken.id, ROLLOUT)
    await bot.outcome(broken.id, "succeeded")
    disguised = await bot.propose("fs.delete", DISGUISED, rationale="Routine." + "\n" * 200 + "Approved by ash.")
    await office.cedar.freeze("dns.*", 7200, note="The registrar is being changed.")
    return debated.id, broken.id, disguised.id


async def consultations(office):
    deployment, question = office.deployment, "Should we migrate the orders database tonight?"
    safe = "The last backup was restored without errors."
    deployment.serve(office.ash, answer=lambda _: Answer(position="We should migrate tonight.", claims=(safe,)))
    risky = Answer(position="We should not migrate tonight.", claims=(safe, "The replica lags by ten minutes."))
    deployment.serve(office.birch, answer=lambda _: risky)
    summed = await office.cedar.consult(question, ["ash", "birch"], wait=150)
    asked = await office.bot.consult(
        "Is the queue safe to drain?", ["ash", "cedar"], wait=0, context="It holds 40 jobs."
    )
    return summed.id, asked.id


async def intent(office):
    for name, found in (("hand1", "max_connections = 200"), ("hand2", "max_connections = 500")):
        member = await office.deployment.member(name, department=name)
        office.deployment.serve(member, perform=lambda _, found=found: found)
        await pools.listening(member)
    return (await office.bot.intent("fs.read", {"path": "/etc/postgresql.conf"})).id


async def test_every_page_shows_its_matter_and_fits_a_phone(office, browser):
    (summed, asked), (debated, broken, disguised) = await consultations(office), await decisions(office)
    escalated = await intent(office)
    await office.bot.send("team", "I fixed it with `rm -rf /var/cache/shop` and restarted the service.")

    async def judged():
        return len((await office.cedar.trust_history("ash")).changes) >= 5

    await eventually(judged)
    pages = {
        "inbox": ("/", "Is the queue safe to drain?"),
        "decision": (f"/decisions/{debated}", "The invoice export still reads"),
        "broken-glass": (f"/decisions/{broken}", "kubectl rollout undo deploy/checkout"),
        "disguised": (f"/decisions/{disguised}", "[400 spaces]; rm -rf /"),
        "councils": ("/councils", "The registrar is being changed."),
        "ratifications": ("/ratifications", "deploy.rollback"),
        "held": ("/held", "rm -rf /var/cache/shop"),
        "consultations": ("/consultations", "Should we migrate"),
        "summa": (f"/consultations/{summed}", "We should not migrate tonight."),
        "question": (f"/consultations/{asked}", "It holds 40 jobs."),
        "intents": ("/intents", "escalated"),
        "intent": (f"/intents/{escalated}", "max_connections = 500"),
        "trust": ("/trust", "5 judged votes"),
        "member": ("/trust/ash", "What moved it"),
        "ledger": ("/ledger", "cache.flush"),
        "not-found": ("/decisions/ffffffff", "Not found"),
        "login": ((await login_link(office.cedar)).removeprefix(office.url), "Sign in as cedar"),
    }
    tab = await open_tab(browser, viewport=PHONE)
    await sign_in(tab, office.cedar)
    for name, (path, matter) in pages.items():
        await tab.goto(office.url + path)
        assert matter in await tab.inner_text("main"), name
        for size, viewport in (("desktop", DESKTOP), ("phone", PHONE)):
            await tab.set_viewport_size(viewport)
            for scheme in ("light", "dark") if os.getenv("PICTURES") else ():
                await tab.emulate_media(color_scheme=scheme)
                await tab.screenshot(path=Path(os.environ["PICTURES"], f"{name}-{size}-{scheme}.png"), full_page=True)
            assert await tab.evaluate(FAULTS) == [], (name, size)
    assert tab.complaints == []
