"""Each page's examples run, in order, on a deployment of their own. pages.py says how to write one."""

import shutil

import pytest

from ayenay.client.home import Home
from tests.manual.pages import MANUAL, ROOT, Example, examples, name_of, prose
from tests.manual.reader import find_lines, reading
from tests.manual.warm import warm_programs

FIRST_CHAPTER = ROOT / "docs/guard.md"
# Its Python is a sketch of a test, and its commands are the test suite's.
NOT_FOR_USERS = ROOT / "docs/testing.md"


def runnable(page):
    return [
        each for each in examples(page) if each.runs and (each.file or each.language in ("sh", "console", "python"))
    ]


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    with warm_programs(tmp_path_factory.mktemp("warm")) as folder:
        yield folder


def has_commands(page):
    return page != NOT_FOR_USERS and any(not each.file for each in runnable(page))


PAGES = [
    pytest.param(page, marks=() if page == FIRST_CHAPTER else pytest.mark.slow) for page in filter(has_commands, MANUAL)
]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
async def test_the_page_does_what_it_says(page, deployment, programs):
    typed = "".join(each.text for each in runnable(page) if not each.file)
    for program in ("curl", "jq"):
        if f"{program} " in typed and not shutil.which(program):
            pytest.skip(f"{program} is not on PATH")
    if "curl " in typed or "ayenay login" in typed:
        await deployment.start_gateway()

    async with reading(deployment.home, programs) as reader:
        if "guard.md#start-a-stack" in prose(page):
            await deployment.council()
            await deployment.member("bot")
            for example in filter(lambda each: each.file, examples(FIRST_CHAPTER)):
                reader.save(example)
        for example in runnable(page):
            await reader.follow(example)

    assert [each.file for each in runnable(page) if each.language == "python" and (each.file or "") not in typed] == []


async def test_an_example_that_fails_is_noticed(tmp_path, programs):
    async with reading(Home(tmp_path / "no-stack"), programs) as reader:
        with pytest.raises(AssertionError, match="ayenay up"):
            await reader.follow(Example("sh", True, "ayenay status\ntrue\n"))


def test_shown_output_must_have_been_printed_in_order_and_with_the_same_ids():
    printed = "0badcafe  db.drop  pending\n  closes  in 59m\n"

    assert find_lines(["42d2b5d6 db.drop pending", "...", "closes in ..."], printed, {}) == {"42d2b5d6": "0badcafe"}
    assert find_lines(["42d2b5d6 db.drop approved"], printed, {}) is None
    assert find_lines(["closes in ...", "42d2b5d6 db.drop pending"], printed, {}) is None
    assert find_lines(["42d2b5d6 db.drop pending"], printed, {"42d2b5d6": "11111111"}) is None
