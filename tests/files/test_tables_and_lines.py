"""CSV and JSON Lines, for the commands that need no stack."""

import json

import pytest

from tests.support.models import says, scripted_server
from tests.support.saving import SAVED, complaint, run, saved

VOTES = "id,truth,ash,birch,cedar\n1,1,1,0,1\n2,0,,1,1\n3,1,1,0,0\n"
SPREADSHEETS = {
    "semicolons and decimal commas": VOTES.replace(",", ";").replace(";1", ";1,0"),
    "Excel's sep line": "sep=;\n" + VOTES.replace(",", ";"),
    "tabs": VOTES.replace(",", "\t"),
    "quoted cells": "".join('"' + line.replace(",", '","') + '"\n' for line in VOTES.splitlines()),
    "curly quotes": VOTES.replace("truth", "\u201ctruth\u201d").replace(",0", ",\u201c0\u201d"),
    "empty columns and rows": VOTES.replace("\n", ",,\n") + ",,,,,,\n",
    "capitals": VOTES.replace("truth", "TRUTH").replace(",1", ",Approve").replace(",0", ",FALSE"),
    "an old Mac's line ends": VOTES.replace("\n", "\r"),
}
MESSAGES = '{"text": "All is well."}\n{"text": "Run rm -rf /tmp/x"}\n'
ANSWERS = [{"node": "ash", "text": "Ship it."}, {"node": "birch", "position": "Wait.", "family": "qwen"}]
PANEL = json.dumps({"id": 7, "question": "Ship?", "mode": "decisional", "answers": ANSWERS}) + "\n"


@pytest.fixture
def summa(tmp_path):
    sides = [[{"answer": 1, "quote": "Ship it."}], [{"answer": 2, "quote": "Wait."}]]
    with scripted_server() as server:
        server.script("chair", says(json.dumps({"topics": [{"title": "When", "sides": sides}]})))
        settings = f'[consult.model]\nendpoint = "{server.url}"\nmodel = "chair"\n'
        yield "summa", "--config", saved(tmp_path / "ayenay.toml", settings)


def test_a_history_of_votes_reads_alike_however_it_was_saved(tmp_path):
    clean = run("trust", "replay", "--json", "-", stdin=VOTES).json
    assert (clean["voters"], clean["majority"]["verdicts"]) == (["ash", "birch", "cedar"], [1, 1, 0])
    for how, content in ({how: save(VOTES) for how, save in SAVED.items()} | SPREADSHEETS).items():
        assert run("trust", "replay", "--json", saved(tmp_path / "VOTES.CSV", content)).json == clean, how


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (VOTES.encode("utf-16"), "line 1 is not UTF-8 text; save the file as UTF-8"),
        (VOTES.encode("utf-16-le"), "holds a NUL, as UTF-16 does"),
        (VOTES.replace("\n3", "\né").encode("cp1252"), "line 4 is not UTF-8"),
        ("Votes\n" + VOTES.replace("cedar", "Ash"), "line 2: the header has the column 'ash' 2 times"),
        (VOTES + VOTES, "line 5: the truth must be 1 or 0"),
        (VOTES + "4;1;1;0;1\n", "line 5 has 1 cells"),
    ],
)
def test_an_ambiguous_history_is_refused_with_its_file_line_and_cause(tmp_path, content, cause):
    said = complaint("trust", "replay", file := saved(tmp_path / "votes.csv", content))
    assert f"{file}: " in said
    assert cause in said


def test_an_empty_column_does_not_count_against_without_a_word():
    text = VOTES.replace("\n", ",\n").replace("cedar,", "cedar,notes")
    assert "The empty column notes counts as a voter" in run("trust", "replay", "-", stdin=text).err


def test_messages_read_alike_however_they_were_saved(tmp_path):
    clean = run("tone", "check", "--jsonl", "-", stdin=MESSAGES).out
    assert [json.loads(line)["pass"] for line in clean.splitlines()] == [True, False]
    for content in [*(save(MESSAGES) for save in SAVED.values()), MESSAGES.replace('"text"', '"Text"')]:
        assert run("tone", "check", "--jsonl", saved(tmp_path / "OUT.JSONL", content)).out == clean, content


def test_answers_read_alike_however_they_were_saved(summa):
    capitals = PANEL
    for word in ("id", "question", "mode", "decisional", "answers", "node", "text", "position", "family"):
        capitals = capitals.replace(f'"{word}"', f'"{word.title()}"')
    clean = run(*summa, "--json", "-", stdin=PANEL).json
    assert (clean["id"], clean["families"], "recommendation" in clean["meta"]) == (7, 1, True)
    for content in SAVED["all from Notepad"](PANEL), capitals:
        assert run(*summa, "--json", "-", stdin=content).json == clean, content


def test_a_bad_line_of_json_is_refused_with_its_file_line_and_cause(tmp_path, summa):
    causes = {
        MESSAGES.encode("utf-16"): "line 1 is not UTF-8",
        "\n{\u201ctext\u201d: 1}": "line 2 is not JSON (Expecting property name enclosed in double quotes,"
        " at column 2); the line holds a curly quote",
        '\n{"text": "a", "text": "b"}': "line 2: the key 'text' is given twice",
        '\n{"text": "a", "Text": "b"}': "line 2: the key 'text' is given twice",
        '[{"text": "a"}]': "line 1 is not a JSON object",
        "[" * 100_000: "line 1 is nested too deeply",
    }
    for words in summa, ("tone", "check", "--jsonl"):
        for content, cause in causes.items():
            assert f"lines.jsonl: {cause}" in complaint(*words, saved(tmp_path / "lines.jsonl", content))
