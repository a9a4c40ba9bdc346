"""A compose project in a scratch folder, and its first members."""

import asyncio
import socket
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

import ayenay
from ayenay import Credentials
from ayenay_services.cli.demo import scenes
from benchmarks.ours import POLICY, approve
from tests.deploy.containers import Project, loopback_addresses


@asynccontextmanager
async def project_of(wheel, *, lan=False, **options):
    # Not under tmp_path, which the user of Postgres could not enter.
    with tempfile.TemporaryDirectory(prefix="ayenay-deploy-") as name:
        (folder := Path(name)).chmod(0o755)
        (folder / "ayenay.toml").write_text(f'{scenes.SETTINGS}[consult]\nfolder = "{folder}/no-models"\n')
        addresses = loopback_addresses()
        variables = {"AYENAY_CONFIG": str(folder / "ayenay.toml")}
        if lan:
            variables["AYENAY_LISTEN"] = next(addresses)
        else:
            with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
                ports = [str(each.getsockname()[1]) for each in (one, other)]
            variables |= {"AYENAY_NATS_PORT": ports[0], "AYENAY_HTTP_PORT": ports[1]}
        project = Project(folder, wheel, addresses, **options, **variables)
        try:
            yield project
        except BaseException:
            for each in project.containers:
                print(f"== {each.name} at {each.address}\n{each.log.read_text()[-3000:]}")
            raise
        finally:
            await project.down()


def admin_of(project):
    return Credentials.read(project.volume("admin-secrets") / "admin.creds")


async def admin_with_voters(project, exits):
    """Three voters approve whatever the admin proposes."""
    admin = await exits.enter_async_context(ayenay.connect(creds=admin_of(project), timeout=60))
    await admin.apply_policy(f'default_council = "default"\n[councils.files]\n{POLICY}')
    for name in ("ash", "birch", "cedar"):
        own = Credentials.generate()
        own = own.with_jwt((await admin.enrol(name, own.keys, councils=["default"])).jwt)
        voter = await exits.enter_async_context(ayenay.connect(admin_of(project).url, own, timeout=60))
        exits.callback(asyncio.create_task(voter.serve(vote=approve)).cancel)
    return admin
