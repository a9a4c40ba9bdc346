"""Break a deployment under load, again and again, and then hold its ledger against what its members saw."""

import argparse
import asyncio
import gc
import logging
import os
import secrets
import shutil
import signal
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from random import Random

import uvloop

from tests.chaos import faults, report
from tests.chaos.cluster import Cluster
from tests.chaos.load import Load
from tests.chaos.members import Members
from tests.chaos.network import Loopback, Namespaces
from tests.promises.checker import check
from tests.support.deployment import Deployment

_FAILURES_SHOWN = 30
_FULL_RUN = 50_000
_NEEDED = ("provisional", "undone", "claims that lost a race", "looks at an open round")


def read_options():
    parser = argparse.ArgumentParser("./run chaos", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=secrets.randbelow(10**6), help="picks the faults and the work (default: a new one)")
    add("--faults", type=int, default=200, help="at least this many (default: %(default)s)")
    add(
        "--decisions", type=int, default=_FULL_RUN, help="faults go on until there are this many (default: %(default)s)"
    )
    add("--minutes", type=float, default=30, help="no fault begins after this long (default: %(default)s)")
    add("--rate", type=float, default=100, help="jobs begun each second (default: %(default)s)")
    add("--only", nargs="+", choices=faults.KINDS, default=faults.KINDS, metavar="KIND", help=", ".join(faults.KINDS))
    add("--resume", type=float, default=report.RESUME_S, help="seconds allowed after a fault (default: %(default)s)")
    add("--no-namespaces", action="store_true", help="one broker and one Postgres, on loopback; needs no root")
    add("--packed", action="store_true", help="all services of a replica in one process")
    options = parser.parse_args()
    if sys.platform != "linux":
        parser.error("it needs Linux")
    if not options.no_namespaces and (os.geteuid() or not shutil.which("ip")):
        parser.error("network namespaces need root and `ip`; --no-namespaces leaves out the faults that cut links")
    if options.no_namespaces and set(options.only) <= faults.IN_NAMESPACES.keys():
        parser.error("those faults need namespaces")
    if options.rate <= 0:
        parser.error("the rate must be above 0")
    return options


def falls_short(struck, members, options):
    return len(struck) < options.faults or members.decided < options.decisions


async def strike(cluster, load, members, options):
    struck, harm = [], faults.Faults(cluster, load)
    dealt = faults.deal(Random(options.seed), faults.one_round(cluster, options.only))
    stop_at = time.monotonic() + 60 * options.minutes
    while falls_short(struck, members, options) and time.monotonic() < stop_at:
        kind, *service = next(dealt)
        # Each has its own stream, so that what one draws never shifts the next.
        random = Random(f"{options.seed} {len(struck)}")
        await asyncio.sleep(random.uniform(0.1, 0.5))
        async with getattr(harm, kind)(random, *service) as took_effect:
            struck.append(report.Struck(kind, "".join(service), took_effect, await load.time_decisions()))
        cluster.check_all_run()
        print(f"{len(struck):4} {struck[-1]}; {members.decided:,} decided", flush=True)
    return struck


async def export_and_verify(deployment, file):
    with file.open("wb") as export:
        entries = await deployment.admin.export(export)
    verified = await deployment.cli("verify", file, "--key", (await deployment.admin.ledger_keys())[-1])
    print(f"\nExported {entries:,} entries. `ayenay verify` says:\n{verified.out}")
    return [f"ayenay verify: {verified.err}"] if verified.code else []


async def run(folder, network, options):
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, asyncio.current_task().cancel)
    members, file = Members(), folder / "ledger.jsonl"
    async with Cluster(folder, network, options.packed) as cluster, Deployment(cluster.home) as deployment:
        async with Load(deployment, members, Random(options.seed), options.rate).running() as load:
            await load.time_decisions()
            struck = await strike(cluster, load, members, options)
        failures = await export_and_verify(deployment, file)
    with file.open("rb") as ledger:
        violations = check(members.seen, ledger)
    print(report.table(struck), end="\n\n")
    print(", ".join(f"{count:,} {what}" for what, count in sorted(members.counts.items())), end=".\n")
    print(f"{cluster.databases.proxy.lost} commits lost their reply.")
    print(f"{len(struck)} faults, {members.decided:,} decisions, {len(violations)} violations.")
    if falls_short(struck, members, options):
        failures.append(f"the time ran out before {options.faults} faults and {options.decisions:,} decisions")
    if options.decisions >= _FULL_RUN:
        failures += [f"the run had no {what}, so it checked none" for what in _NEEDED if not members.counts[what]]
    return [*failures, *violations, *members.surprises, *report.failures(struck, options.resume)]


def main():
    options = read_options()
    folder = Path(tempfile.mkdtemp(prefix="ayenay-chaos-"))
    # Under root, Postgres runs as another user.
    folder.chmod(0o711)
    logging.basicConfig(filename=folder / "members.log", format="%(asctime)s %(message)s")
    # What the members saw only grows, and walking it would stall them for longer than some faults do.
    gc.set_threshold(50_000, 10, 10**6)
    print(f"Seed {options.seed}. Logs and data are in {folder}, which is removed if all is well.", flush=True)
    try:
        with nullcontext(Loopback()) if options.no_namespaces else Namespaces() as network:
            failures = uvloop.run(run(folder, network, options))
    except (asyncio.CancelledError, KeyboardInterrupt):
        sys.exit("Interrupted.")
    for failure in failures[:_FAILURES_SHOWN]:
        print(f"FAILED: {failure}")
    if failures:
        sys.exit(f"{len(failures)} failures, with seed {options.seed}.")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
