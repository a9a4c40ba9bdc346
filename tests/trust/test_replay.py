"""`ayenay trust replay`, and the files that it reads."""

import random

import pytest

from ayenay.client.home import Home
from ayenay.wire.errors import Code
from ayenay_services.trust.replay import replay
from ayenay_services.trust.sheet import Row, Sheet, read_sheet
from tests.support.deployment import finish, refused, start_cli

CLEAN = "truth,ash,birch\n1,1,0\n0,,1\n"


def one_sage_and_two_fools(rows):
    chance = random.Random(0)
    truths = [chance.random() < 0.5 for _ in range(rows)]
    votes = [{"ash": truth, **dict.fromkeys(("birch", "cedar"), chance.random() < 0.5)} for truth in truths]
    return Sheet(["ash", "birch", "cedar"], [], list(map(Row, truths, votes)))


def test_earned_weights_learn_whom_to_believe():
    result = replay(one_sage_and_two_fools(300))
    assert result.majority.accuracy < 0.6 < 0.95 < result.earned.accuracy
    assert result.weights["ash"] > 3 > 0.5 > result.weights["birch"] >= 0


def test_a_row_is_decided_before_its_truth_is_known():
    sheet = one_sage_and_two_fools(30)
    verdicts = replay(sheet).earned.verdicts
    for count, row in enumerate(sheet.rows):
        flipped = Sheet(sheet.voters, [], [*sheet.rows[:count], Row(not row.truth, row.votes)])
        assert replay(flipped).earned.verdicts == verdicts[: count + 1]


def test_a_tie_and_a_missing_vote_count_against():
    result = replay(read_sheet("truth,a,b,c,d\n1,1,1,0,0\n1,1,1,,\n0,1,1,1,\n0,,,,\n"))
    assert result.majority.verdicts == [0, 0, 1, 0]
    assert (result.majority.accuracy, result.majority.false_approvals, result.majority.false_rejections) == (0.25, 1, 2)


def test_the_head_count_holds_back_earned_alone():
    result = replay(read_sheet("truth,a,b,c\n1,1,1,\n1,1,1,0\n"), min_votes=3)
    assert (result.majority.verdicts, result.earned.verdicts) == ([1, 1], [0, 1])


@pytest.mark.parametrize(
    "text",
    [
        "truth,ash,birch\r\n\r\n1,1,0\r\n,,\r\n0,,1",
        "Truth;ash;birch\n1,0;TRUE;False\n0;;1.0e+00\n",
        "Our votes\n\nTRUTH\tash\tbirch\t\nyes\tapprove\treject\t\nno\t\t1\n",
        '"ash", "truth", "birch"\n 1 , 1, 0,\n"",0,1\n',
    ],
)
def test_a_spreadsheets_file_reads_as_the_clean_one(text):
    assert read_sheet(text) == read_sheet(CLEAN)


def test_other_columns_are_named_and_do_not_vote():
    text = ",ID,topic,urgent,truth,ash,birch\n0,0,db,1,1,1,0\n1,1,web,0,0,,1\n"
    expected = Sheet(["ash", "birch"], ["column 1", "ID", "topic", "urgent"], read_sheet(CLEAN).rows)
    assert read_sheet(text, ignore=["Urgent"]) == read_sheet(text, pick=["birch", "ash"]) == expected


def test_a_flag_among_the_columns_that_describe_a_row_does_not_vote():
    text = "id,subset,swapped,truth,ash,birch\na,x,0,1,1,0\nb,x,1,0,,1\n"
    assert read_sheet(text) == Sheet(["ash", "birch"], ["id", "subset", "swapped"], read_sheet(CLEAN).rows)
    assert read_sheet(text, pick=["swapped", "ash"]).voters == ["swapped", "ash"]
    for header in "topic,ash,birch,truth", "id,ash,truth,birch":
        assert read_sheet(f"{header}\nx,1,1,0\n").voters == ["ash", "birch"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no line has a column named truth"),
        ("truth,ash\n", "no rows"),
        ("truth,id\n1,1\n", "no column holds a voter's"),
        ("truth,ash,Ash\n1,1,1\n", "'ash' 2 times"),
        ("truth,ash\n1,1\n\n0,maybe\n", "line 4: the vote of 'ash' .* 'maybe'.*--ignore"),
        ("truth,ash\n1,1\n,1\n", "line 3: the truth must be 1 or 0"),
        ("truth,ash,birch\n1,1\n", "line 2 has 2 cells, and the header has 3"),
        ("truth,ash\n1,1,1\n", "line 2 has 3 cells"),
        ('truth,ash\n1,"1\n', "line 2 is not CSV"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(text, cause):
    with refused(Code.MALFORMED, cause):
        read_sheet(text)


async def test_the_command_needs_no_stack(tmp_path):
    async def run(content, *words):
        (tmp_path / "votes.csv").write_bytes(content)
        return await finish(await start_cli(Home(tmp_path), "trust", *words, "replay", tmp_path / "votes.csv"))

    text = "truth,id,ash,birch,cedar\n1,1,1,1,0\n0,2,1,1,0\n"
    result = (await run(text.encode("utf-8-sig"), "--json")).json
    showing = {"accuracy": 0.5, "false_approvals": 1, "false_rejections": 0, "verdicts": [1, 1]}
    assert result["majority"] == result["earned"] == showing
    assert "Ignored, as no voters: id." in (await run(text.encode())).out
    wide = await run(text.encode("utf-16"))
    assert (wide.code, "not UTF-8" in wide.err) == (1, True)
