"""The local synthesizer's time and memory, warm, as the number of claims grows."""

import asyncio
import random
import time
from itertools import product
from statistics import median

import click
import psutil

from ayenay.wire.summa import Answer, Panel, Said
from ayenay_services.cli.terminal import print_table
from ayenay_services.consult.summa.local import LocalSynthesizer
from ayenay_services.consult.summa.local.prepare import cached_folder
from benchmarks.measure import cpu_seconds

SECONDS_AT_MOST, MB_AT_MOST, GROWTH_AT_MOST = 1.5, 600, 15

POSITIONS = (
    "Migrate this weekend.",
    "We should go ahead with the migration this weekend.",
    "Do the migration now, with care.",
    "This weekend is the right time to migrate.",
    "Postpone the migration until after the audit.",
)
SUBJECTS = (
    *("the orders table", "the billing service", "the search index", "the mobile app", "the nightly export"),
    *("the login page", "the message queue", "the fraud model", "the warehouse feed", "the mail sender"),
    "the image store",
)
# Three wordings of a claim, and its denial.
REMARKS = (
    (
        "{} needs a fresh backup first",
        "back up {} before we start",
        "we must take a backup of {}",
        "{} needs no backup",
    ),
    ("{} will be slow for an hour", "expect {} to slow down for a while", "{} gets slower at first", "{} stays fast"),
    ("{} has no owner", "nobody is responsible for {}", "{} lacks an owner", "a team owns {}"),
    ("{} is well tested", "tests cover {} thoroughly", "{} has good test coverage", "{} is barely tested"),
    ("{} holds personal data", "there is private data in {}", "{} stores personal details", "{} is anonymous"),
    ("{} costs too much", "we overpay for {}", "{} is too expensive to run", "{} is cheap"),
    ("{} can be rolled back", "changes to {} are reversible", "we can undo changes to {}", "{} cannot be restored"),
    (
        "{} is short of disk space",
        "{} is running out of storage",
        "the disk of {} is nearly full",
        "{} has room to spare",
    ),
    ("{} is poorly documented", "the manual for {} is thin", "{} needs better documentation", "{} is well documented"),
    ("{} raises too many alerts", "alerts from {} are noisy", "{} pages us too often", "{} never raises an alert"),
)
OPENINGS = ("", "I think ", "In my view, ", "Note that ", "As far as I can tell, ")


def panel(claims: int, seed: int) -> Panel:
    """Five nodes, each with a position and claims in words of its own. Most are shared, and one in ten is denied."""
    chance = random.Random(seed)
    matters = chance.sample(list(product(SUBJECTS, REMARKS)), claims + claims // 10)
    answers = []
    for number, (position, opening) in enumerate(zip(POSITIONS, OPENINGS, strict=True)):
        said = [
            (opening + chance.choices(wordings, (3, 3, 3, 1))[0].format(subject) + ".").capitalize()
            for subject, wordings in chance.sample(matters, claims - 1)
        ]
        answers.append(Said(f"node-{number}", Answer(position=position, claims=tuple(said))))
    return Panel("Should we migrate the platform this weekend?", tuple(answers))


async def measure(rounds: int) -> dict[int, tuple[float, float, float]]:
    """By claims a node: the median seconds and CPU seconds, and the most MB that the child was seen to hold."""
    cached_folder()
    samples = {10: [], 100: []}
    synthesizer = LocalSynthesizer(None)
    try:
        await synthesizer.warm()
        [child] = psutil.Process().children()
        # The sizes take turns, so that a machine whose speed drifts slows both.
        for seed, claims in product(range(rounds), samples):
            started, spent, held = time.perf_counter(), cpu_seconds(), 0
            finding = asyncio.create_task(synthesizer.find(panel(claims, seed)))
            while not finding.done():
                await asyncio.wait([finding], timeout=0.05)
                held = max(held, child.memory_info().rss)
            finding.result()
            samples[claims].append((time.perf_counter() - started, cpu_seconds() - spent, held / 1e6))
    finally:
        await synthesizer.close()
    columns = {claims: zip(*each, strict=True) for claims, each in samples.items()}
    return {claims: (median(seconds), median(cpu), max(mb)) for claims, (seconds, cpu, mb) in columns.items()}


@click.command()
@click.option("--rounds", default=3, show_default=True, help="Panels of each size.")
def main(rounds: int) -> None:
    results = asyncio.run(measure(rounds))
    print_table(
        ["claims of each of five nodes", "median s", "CPU s", "most MB"],
        ([claims, f"{seconds:.2f}", f"{cpu:.2f}", f"{mb:.0f}"] for claims, (seconds, cpu, mb) in results.items()),
    )
    (seconds, _, mb), growth = results[10], results[100][0] / results[10][0]
    met = seconds < SECONDS_AT_MOST and mb < MB_AT_MOST and growth <= GROWTH_AT_MOST
    goal = f"under {SECONDS_AT_MOST} s and {MB_AT_MOST} MB, and at most {GROWTH_AT_MOST} times as long"
    click.echo(
        f"Ten times the claims take {growth:.1f} times as long. The goal, {goal}, is {'met' if met else 'missed'}."
    )
    raise SystemExit(0 if met else 1)


if __name__ == "__main__":
    main()
