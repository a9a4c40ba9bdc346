"""Puts the API and the console together."""

from typing import Any

from litestar import Litestar
from litestar.datastructures import State

from ayenay.core import limits
from ayenay_services.gateway import problems
from ayenay_services.gateway.api.routes import Api
from ayenay_services.gateway.console.router import console
from ayenay_services.gateway.front import Front
from ayenay_services.gateway.members import Members
from ayenay_services.gateway.tokens.bearers import Bearers
from ayenay_services.platform.runtime import Runtime


class Gateway:
    """What every route is given, as `state.gateway`."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.members = Members(runtime.bus.link)
        self.bearers = Bearers(runtime)
        self.public_url = str(runtime.settings.console)


class _Litestar(Litestar):
    @staticmethod
    def _get_default_plugins(plugins: list[Any]) -> list[Any]:
        """Litestar would load pydantic, which no route uses, and which takes longer than all the rest of `build`."""
        return plugins


def build(gateway: Gateway) -> Front:
    app = _Litestar(
        [*Api(gateway.runtime, gateway.members, gateway.bearers).routes(), console(gateway.runtime, gateway.members)],
        state=State({"gateway": gateway}),
        logging_config=None,
        openapi_config=None,
        request_max_body_size=limits.REQUEST_BYTES,
        exception_handlers={Exception: problems.respond},
    )
    return Front(app, gateway.runtime.settings)
