"""Runs any set of services in one process, until it is told to stop."""

import asyncio
import gc
import signal
from collections.abc import Collection
from contextlib import AsyncExitStack
from importlib import import_module

import structlog
from msgspec.structs import replace

from ayenay.client.home import Home
from ayenay.client.serving import set_within
from ayenay.wire.errors import Code, Error
from ayenay_services.local.catalog import SERVICES
from ayenay_services.platform.chores import Activity
from ayenay_services.platform.metrics import Metrics
from ayenay_services.platform.migrations import refuse_newer
from ayenay_services.platform.monitor import Monitor
from ayenay_services.platform.runtime import Runtime
from ayenay_services.platform.settings import Settings
from ayenay_services.platform.turns import Company

log = structlog.get_logger()

_COLLECT_AFTER_OBJECTS = 50_000
_SCHEMES = {"postgres": ("postgresql://", "postgres://"), "redis": ("redis://", "rediss://", "unix://")}


def with_local_defaults(settings: Settings) -> Settings:
    """With no server named, a service joins the local stack as one more replica."""
    named = {"url": settings.url, "postgres": settings.postgres, "redis": settings.redis, "secrets": settings.secrets}
    if not any(named.values()):
        home = Home()
        local = home.endpoints()
        servers = {"url": local.nats, "postgres": local.postgres, "redis": local.redis}
        if local.public_nats:
            settings = replace(settings, ca=home.ca_file(), public_url=settings.public_url or local.public_http)
            settings = replace(settings, tls_cert=home.tls / "server.pem", tls_key=home.tls / "server.key")
        return replace(settings, **servers, secrets=home.secrets, http=settings.http or local.http)
    if missing := [f"AYENAY_{name.upper()}" for name, value in named.items() if not value]:
        raise Error(Code.BAD_SETTINGS, f"set {', '.join(missing)} too, or none of the four to use the local stack")
    for name, schemes in _SCHEMES.items():
        if not str(named[name]).startswith(schemes):
            raise Error(Code.BAD_SETTINGS, f"the setting {name} must be a URL that starts with {' or '.join(schemes)}")
    return settings


async def start(
    names: Collection[str], settings: Settings, exits: AsyncExitStack, metrics: Metrics | None = None
) -> list[Runtime]:
    """Closing `exits` drains and stops them."""
    runtimes, company, activity = [], Company(), Activity()
    for name in (name for name in SERVICES if name in names):
        with structlog.contextvars.bound_contextvars(service=name):
            runtimes.append(runtime := Runtime(name, settings, exits, metrics, company, activity))
            await runtime.start(import_module(f"ayenay_services.{name}.service").wire_up)
            log.info("serving")
    return runtimes


async def serve(names: Collection[str], settings: Settings, metrics: Metrics | None = None) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with AsyncExitStack() as exits:
        # It is the first to listen and the last to stop, so that it can tell of the start and the drain.
        monitor = Monitor(metrics)
        if settings.monitor:
            await exits.enter_async_context(monitor.listening(settings.monitor))
        monitor.runtimes = runtimes = await start(names, settings, exits, metrics)
        # The services of one process share one database.
        runtimes[0].watch_schema()
        # The cyclic collector would otherwise walk every module and every request in hand, again and again.
        gc.freeze()
        gc.set_threshold(_COLLECT_AFTER_OBJECTS)
        while not stop.is_set():
            # nats-py gives up after some errors from the broker. A deaf service must not look alive.
            if any(runtime.bus.link.nats.is_closed for runtime in runtimes):
                raise Error(Code.UNAVAILABLE, "the broker closed a service's connection for good")
            refuse_newer(runtimes[0].schema)
            await set_within(stop, 1)
        monitor.draining = True
        log.info("draining")
