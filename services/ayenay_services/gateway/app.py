"""Puts the API and the console together."""

from litestar import Litestar
from litestar.datastructures import State

from ayenay.core import limits
from ayenay_services.gateway import problems
from ayenay_services.gateway.api.routes import Api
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
        self.public_url = str(runtime.settings.public_url or runtime.settings.http).rstrip("/")


def build(gateway: Gateway) -> Front:
    app = Litestar(
        [*Api(gateway.runtime, gateway.members, gateway.bearers).routes()],
        state=State({"gateway": gateway}),
        logging_config=None,
        openapi_config=None,
        request_max_body_size=limits.REQUEST_BYTES,
        exception_handlers={Exception: problems.respond},
    )
    return Front(app, gateway.runtime.settings)
