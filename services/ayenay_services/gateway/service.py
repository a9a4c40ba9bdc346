"""Serves HTTP in the services' own event loop, if the settings name an address."""

from ayenay_services.gateway.attesting import publish_key
from ayenay_services.gateway.console.sessions import Sessions
from ayenay_services.gateway.tokens.service import Tokens
from ayenay_services.platform.runtime import Runtime


async def wire_up(runtime: Runtime) -> None:
    Tokens(runtime)
    Sessions(runtime).listen()
    if runtime.settings.http is None:
        return
    from ayenay_services.gateway.app import Gateway, build
    from ayenay_services.gateway.server import serving

    await publish_key(runtime)
    gateway = Gateway(runtime)
    await gateway.bearers.watch()
    await runtime.exits.enter_async_context(serving(build(gateway), runtime.settings))
