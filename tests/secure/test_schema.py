"""A release never works on the schema of a later one."""

from ayenay_services.platform.migrations import migrate
from tests.support.deployment import finish, refused, start_cli

A_LATER_RELEASE = "INSERT INTO public.migrations SELECT max(number) + 1 FROM public.migrations"


async def test_nothing_is_written_started_or_migrated_on_a_newer_schema(deployment):
    await deployment.council()
    hasty = await deployment.connect(deployment.endpoints.admin, timeout=1)
    await deployment.sql(A_LATER_RELEASE)
    with refused("unavailable"):
        await hasty.propose("anything")
    assert not await deployment.sql("SELECT FROM quorum.proposals")
    with refused("bad_settings", "newer than"):
        await deployment.start_services("quorum")
    with refused("bad_settings", "newer than"):
        await migrate(deployment.endpoints.postgres, {})


async def test_a_running_service_ends_when_the_schema_moves_past_it(deployment):
    service = await start_cli(deployment.home, "serve", "ratifier")
    try:
        while b"serving" not in (line := await service.stderr.readline()):
            assert line
        await deployment.sql(A_LATER_RELEASE)
        ended = await finish(service)
    finally:
        if service.returncode is None:
            service.kill()
    assert ended.code == 1 and "newer than" in ended.err
