"""Wires the gate."""

from ayenay_services.platform.runtime import Runtime


async def wire_up(runtime: Runtime) -> None:
    pass
