"""What a channel hears of an outage, and what it is spared."""

from ayenay import Vote
from ayenay.wire.entries import AlertRaised
from ayenay_services.local.catalog import SERVICES
from tests.support import outage
from tests.support.deployment import eventually


def titles(receivers, service="json"):
    return [sent["title"].removeprefix("ayenay: ") for sent in receivers.accepted[service]]


async def test_an_outage_yields_one_activation_one_restoration_and_one_summary(post, receivers):
    deployment = post.deployment
    await deployment.start_services("quorum", "health", "ratifier")
    for _ in range(2):
        await post.start("json", "discord", "slack", "mail")
    await deployment.admin.apply_policy(outage.council() + outage.CLASSES)
    triad = await outage.Triad(deployment).start()
    await triad.degrade()
    decisions = [await triad.act("routine", {"n": n}) for n in range(2)]
    for kind in "routine", "provisional", "announcement", "reply", "emergency", "needs_a_person":
        await post.say(f"First {kind}.", kind, by="ash")
    await post.say("From no council.", "announcement", by="bot")

    await triad.restore(lambda _: Vote("approve"))
    for decision in decisions:
        await triad.until(decision.id, ratification="ratified")
    await post.say("Back to work.", "routine", by="ash")
    outbox = await post.settled()

    assert titles(receivers) == [
        "a council is degraded",
        *["From ash"] * 4,
        "a council is restored",
        "ratification summary",
        "From ash",
    ]
    assert all(decision.id[:8] in receivers.texts("json")[-2] for decision in decisions)
    for service in "discord", "slack", "mail":
        heard = "".join(receivers.texts(service))
        assert heard.count("Council ops is degraded") == heard.count("Council ops is restored") == 1
    assert [(each.kind, each.rule) for each in outbox.suppressed] == [
        ("announcement", "rationed"),
        ("provisional", "degraded"),
        ("routine", "degraded"),
    ]


async def test_a_summary_keeps_its_place_among_messages_however_far_behind_the_notifier_is(post, receivers):
    deployment = post.deployment
    await deployment.start_services("quorum")
    await (await post.start("json")).aclose()
    ash, birch, _ = await deployment.council()
    decision = await ash.propose("db.drop")
    await deployment.admin.break_glass(decision.id, "the disk is full")
    await ash.claim(decision.id, {})
    await ash.outcome(decision.id, "succeeded")
    await post.say("Before.")
    await birch.ratify(decision.id)
    await post.say("After.")

    await post.start("json")
    await post.settled()

    assert titles(receivers) == ["emergency", "From bot", "ratification summary", "From bot"]


async def test_repeats_acknowledgements_and_loops_are_logged_and_not_sent(post, receivers):
    await post.start("json")
    for text in "The import is done.", "the import  is DONE.", "Standing by.":
        await post.say(text, "announcement")
    await post.say("The import is done.", "reply")
    for turn in range(8):
        await post.say(f"After you, take {turn}.", "announcement", by=("ash", "birch")[turn % 2])

    outbox = await post.settled()

    assert [each.rule for each in outbox.suppressed] == ["loop", "loop", "acknowledgement", "repeat"]
    assert receivers.texts("json") == ["The import is done."] * 2 + [f"After you, take {turn}." for turn in range(6)]
    assert "ash, birch keep answering each other" in (await post.deployment.cli("outbox")).out


async def test_a_fingerprint_is_dropped_when_its_window_ends(post):
    sql = post.deployment.sql
    await post.start("json")
    await post.say("old")
    await post.settled()
    await sql("UPDATE notifier.fingerprints SET at = at - interval '1 hour'")
    await post.say("new")
    await post.settled()

    await post.start("json")

    await eventually(lambda: sql("SELECT FROM notifier.fingerprints HAVING count(*) = 1"))


async def test_a_channel_hears_of_its_own_councils_and_of_nothing_from_before_it(post, receivers):
    await post.append(AlertRaised("emergency", "ops", "history"))
    await post.start("json", db=post.channel("slack", councils=("db",)), quiet=post.channel("mail", councils=()))

    await post.append(*(AlertRaised("needs_a_person", name, f"about {name or 'all'}") for name in ("ops", "db", "")))
    await post.settled()

    assert receivers.texts("json") == ["about ops", "about db", "about all"]
    assert receivers.texts("slack") == ["about db", "about all"]
    assert receivers.mails == []


async def test_a_mode_alert_goes_once_for_each_episode_and_without_any_credential(post, receivers):
    await post.start("json")
    alerts = ["activation", "activation", "restoration", "restoration", "activation"]

    await post.append(*(AlertRaised(alert, "ops", f"{alert} postgres://app:Zx81kqPw7Lm2@db/x") for alert in alerts))

    assert [each.rule for each in (await post.settled()).suppressed] == ["once", "once"]
    assert [text.split()[0] for text in receivers.texts("json")] == ["activation", "restoration", "activation"]
    assert "Zx81kqPw7Lm2" not in "".join(receivers.texts("json"))


async def test_doctor_tells_of_a_channel_with_no_destination_and_of_dead_letters(post):
    others = SERVICES.keys() - {"roster", "ledger", "notifier"}
    await post.deployment.start_services(*others)
    await post.start()
    await post.say("hello")
    await post.settled()

    checks = (await post.deployment.cli("doctor", "--json")).json["checks"]

    assert {"no destination for ops", "dead letters: 1"} <= {each["finding"] for each in checks}
