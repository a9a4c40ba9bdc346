"""On a Postgres of their own, since roles belong to a whole server, and a managed one has made none."""

import socket
from urllib.parse import urlsplit

import asyncpg
import pytest
from msgspec.structs import replace

from ayenay import Code
from ayenay.client.home import Home
from ayenay_services.local.catalog import SERVICES
from ayenay_services.local.init import Managed, Plan, initialise
from ayenay_services.local.migration import Migration
from ayenay_services.local.processes import Processes
from ayenay_services.local.provision import provision
from ayenay_services.local.servers import Servers
from ayenay_services.local.stack import make_home
from ayenay_services.platform.migrations import check_schema
from tests.support.deployment import finish, refused, start_cli


@pytest.fixture
async def superuser(tmp_path):
    make_home(home := Home(tmp_path / "server"))
    root, processes = provision(home.secrets, home.members), Processes(home)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    Servers(home, root, processes, None).start("postgres", port)
    yield f"postgresql://ayenay:{root.postgres_password}@127.0.0.1:{port}/postgres"
    processes.stop_all()


async def test_an_owner_who_is_no_superuser_migrates_once_it_may_create_roles(superuser, tmp_path):
    db = await Migration("", superuser, {}).connect(60)
    await db.execute("CREATE ROLE owner LOGIN PASSWORD 'hush'")
    await db.execute("CREATE DATABASE managed OWNER owner")
    url = f"postgresql://owner:hush@127.0.0.1:{urlsplit(superuser).port}/managed?sslmode=disable"
    root = initialise(folder := tmp_path / "secrets", Plan(managed=Managed(url)))
    job = Migration.read(folder / "migrate")
    with refused(Code.BAD_SETTINGS, "CREATEROLE"):
        await job.run(0)
    await db.execute("ALTER ROLE owner CREATEROLE")
    await db.close()

    schema = await job.run(0)
    again = await finish(await start_cli(Home(tmp_path), "migrate", folder / "migrate", "--json"))

    assert again.json == {"schema": schema}
    for name in SERVICES:
        login = {"user": f"ayenay_{name}", "password": root.services[name].database_password}
        service = await asyncpg.connect((folder / name / "postgres.url").read_text(), **login)
        await check_schema(service)
        assert await service.fetchval("SHOW idle_in_transaction_session_timeout") == "4s"
        await service.close()
    with refused(Code.BAD_SETTINGS, "password authentication failed"):
        await replace(job, owner_url=url.replace("hush", "wrong")).run(0)


async def test_another_deployments_secrets_do_not_lock_the_services_out(deployment, servers):
    owner = deployment.home.endpoints().postgres

    with refused(Code.BAD_SETTINGS, "another deployment"):
        await Migration("ayenay-other", owner, {}).run(0)

    assert await Migration(servers.root.deployment, owner, {}).run(0) > 0


async def test_it_gives_up_on_a_postgres_that_does_not_answer():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with refused(Code.UNAVAILABLE, "does not answer"):
            await Migration("", f"postgresql://owner@127.0.0.1:{deaf.getsockname()[1]}/ayenay", {}).run(0)
