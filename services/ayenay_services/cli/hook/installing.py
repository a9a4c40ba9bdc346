"""What installing and uninstalling change in the local stack, as its admin."""

import subprocess
from pathlib import Path

import msgspec

from ayenay.client.client import Client
from ayenay.client.credentials import write_private
from ayenay.client.home import Home
from ayenay.wire.errors import Code, Error, Failure
from ayenay.wire.roster import PolicyView
from ayenay.wire.words import Kind, Member, Role
from ayenay_services.cli.hook import reviewer, starter
from ayenay_services.cli.hook.claims import AGENT, folder_of
from ayenay_services.cli.hook.reviewer import COUNCIL, REVIEWER
from ayenay_services.local.enrolment import register_new_keys
from ayenay_services.local.stack import AYENAY


def policy_file(home: Home) -> Path:
    return folder_of(home) / "policy.toml"


def bring_up() -> None:
    started = subprocess.run([*AYENAY, "up", "--detach", "--json"], stdout=subprocess.PIPE, check=False)
    if started.stdout.startswith(b'{"error":'):
        raise Error.of(msgspec.json.decode(started.stdout, type=Failure).error)
    if started.returncode:
        raise Error(Code.STACK_FAILED, "the stack did not start; `ayenay up` shows why")


async def set_up(admin: Client, home: Home, project: Path, config: str | None) -> PolicyView:
    """`config` is the reviewer's settings. With none, the admin takes the reviewer's seat."""
    folder_of(home).mkdir(mode=0o700, exist_ok=True)
    members = {member.name: member for member in await admin.members()}
    for name in (AGENT, REVIEWER) if config else (AGENT,):
        await _enrol(admin, home, name, members.get(name))
    before = await admin.policy()
    await _apply(admin, home, before, starter.with_project(before.text, home, project, by_model=bool(config)))
    await _seat(admin, REVIEWER if config else admin.name)
    if config:
        write_private(reviewer.config_file(home), config.encode())
    if not (config and reviewer.holds_the_only_key(home)):
        reviewer.stop(home)
    if config:
        reviewer.revive(home)
    return await admin.policy()


async def take_down(admin: Client, home: Home, project: Path) -> None:
    """The members stay enrolled, since a revoked name could never be installed again."""
    before = await admin.policy()
    if (text := starter.without_project(before.text, project)) == before.text:
        return
    if not starter.has_projects(text):
        await _seat(admin, None)
        reviewer.stop(home)
    await _apply(admin, home, before, text)


async def _enrol(admin: Client, home: Home, name: str, member: Member | None) -> None:
    path = home.creds_file(name)
    if member is None:
        await register_new_keys(admin, name, path, lambda keys: admin.enrol(name, keys))
    elif member.revoked:
        raise Error(Code.REVOKED, f"{name} was revoked, and a name is never used again; use another AYENAY_HOME")
    elif member.kind is Kind.HUMAN or Role.ADMIN in member.roles:
        raise Error(Code.FORBIDDEN, f"{name} is enrolled as a person or an admin, and an agent may be neither")
    elif not path.exists():
        await register_new_keys(admin, name, path, lambda keys: admin.rotate(name, keys))


async def _apply(admin: Client, home: Home, before: PolicyView, text: str) -> None:
    """The file follows the policy in force, unless it holds edits that have not been applied."""
    if text != before.text:
        await admin.apply_policy(text, replaces=before.version)
    file = policy_file(home)
    if not file.exists() or file.read_text("utf-8-sig", errors="replace") == before.text:
        write_private(file, text.encode())


async def _seat(admin: Client, sitting: str | None) -> None:
    """Of the reviewer and the admin, one at most. Whoever else the user has seated stays."""
    for member in await admin.members():
        seated = COUNCIL in member.councils
        if member.name in (REVIEWER, admin.name) and not member.revoked and seated != (member.name == sitting):
            await admin.update_member(member.name, councils=sorted(set(member.councils) ^ {COUNCIL}))
