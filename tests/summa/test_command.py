"""`ayenay summa`, with a scripted model for its synthesizer."""

import json
import subprocess

import pytest

from tests.support.deployment import AYENAY, clean_environment
from tests.support.models import says, scripted_server

ANSWERS = [{"node": "ash", "text": "Ship it."}, {"node": "birch", "position": "Wait.", "family": "qwen", "rank": 2}]
SIDES = [[{"answer": 1, "quote": "Ship it."}], [{"answer": 2, "quote": "Wait."}]]


def line(answers=ANSWERS, **more):
    return json.dumps({"question": "Ship?", "answers": answers, **more}).encode()


@pytest.fixture
def summa(tmp_path):
    def run(data, *options, path="-"):
        words = [*AYENAY, "summa", path, "--config", tmp_path / "ayenay.toml", *options]
        done = subprocess.run(words, input=data, capture_output=True, env=clean_environment(AYENAY_HOME=tmp_path))
        return done.returncode, done.stdout.decode(), done.stderr.decode()

    with scripted_server() as server:
        server.script("chair", says(json.dumps({"topics": [{"title": "When to ship", "sides": SIDES}]})))
        (tmp_path / "ayenay.toml").write_text(f'[consult.model]\nendpoint = "{server.url}"\nmodel = "chair"\n')
        yield run


def test_each_line_gives_a_summa_whatever_saved_the_file(summa):
    data = b"\xef\xbb\xbf" + line(id=7, topic="x") + b"\r\n\r\n \r\n" + line(mode="factual")
    code, out, _ = summa(data, "--json", "--mode", "decisional")
    first, second = map(json.loads, out.splitlines())
    assert code == 0
    assert (first["id"], first["agreement"], first["emergence"], first["families"]) == (7, [], [], 1)
    assert first["dissensus"][0]["positions"][1] == {"node": "birch", "claim": "Wait.", "side": 1}
    assert ["recommendation" in each["meta"] for each in (first, second)] == [True, False]


def test_a_bad_line_is_named_with_its_cause_and_costs_no_other(summa):
    bad = {
        b"{": "is not JSON",
        b"[]": "not a JSON object",
        b'{"question": "caf\xe9"}': "not UTF-8",
        b'{"answers": []}': "missing required field `question`",
        line(mode="loud"): "$.mode",
        line(ANSWERS[:1]): "two nodes or more",
        line(ANSWERS[:1] * 2): "'ash' answers twice",
        line([*ANSWERS, {"node": " ", "text": "x"}]): "answer 3 needs a node's name",
        line([*ANSWERS, {"node": "elm", "txet": "x"}]): "'elm' has no \"text\"",
        line([*ANSWERS, {"node": "elm", "text": "é" * 32_769}]): "'elm': 65,538 bytes is over the limit of 64 KiB",
        line([{"node": f"n{n}", "text": "x"} for n in range(65)]): "65 nodes is over the limit of 64",
        b"x" * (33 << 20): "longer than",
    }
    code, out, _ = summa(b"\n".join([*bad, line()]), "--json")
    *errors, last = map(json.loads, out.splitlines())
    assert (code, last["answered"]) == (1, ["ash", "birch"])
    for number, (cause, error) in enumerate(zip(bad.values(), errors, strict=True), 1):
        assert error["error"]["message"].startswith(f"standard input: line {number}")
        assert cause in error["error"]["message"]


def test_a_node_with_an_empty_answer_is_absent(summa):
    code, out, _ = summa(line([*ANSWERS, {"node": "elm", "text": " \n"}, {"node": "fir", "text": None}]))
    assert code == 0
    assert "Absent        | elm: empty answer\nAbsent        | fir: empty answer" in out


def test_errors_stay_out_of_the_markdown(summa):
    code, out, err = summa(b"{\n" + line(), "--markdown")
    assert (code, out.splitlines()[0]) == (1, "# Summa: Ship?")
    assert "| When to ship (conflict of fact) | 1 | 2 |" in out
    assert err.startswith("error: standard input: line 1 ")


def test_an_empty_or_missing_file_is_an_error(summa, tmp_path):
    assert summa(b"\n") == (1, "", "error: standard input is empty [malformed]\n")
    assert "cannot read" in summa(b"", path=tmp_path / "none.jsonl")[2]
