import os
import sys

import click
import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from ayenay.wire.summa import Absence, Answer, Mode, Panel, Quote, Said
from ayenay_services.cli import matrix
from ayenay_services.consult.summa.rules import summarise
from ayenay_services.consult.summa.topics import Topic

HOSTILE = "a\x1b[2J\u202e\r\n# Agreement\n| <img src=x> ![a](http://x.example) **b** `c` &amp; ~~d~~ \\"


def split(nodes, aye="Ship it today.", nay="Do not ship it."):
    *ayes, last = nodes
    answers = (*(Said(node, Answer(position=aye), "gpt") for node in ayes), Said(last, Answer(position=nay), "qwen"))
    topics = [
        Topic("Tests pass", (tuple(Quote(node, "Tests pass") for node in nodes),)),
        Topic(aye, (tuple(Quote(node, aye) for node in ayes), (Quote(last, nay),)), "scope", possible=True),
        Topic(nay, ((Quote(last, "Backups are stale"),),), relevance=0.8),
    ]
    return summarise(Panel(aye, answers, (Absence("elm", nay),), Mode.DECISIONAL), topics, "local")


@pytest.fixture
def on_a_terminal(capsys, monkeypatch):
    def lines(summa):
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        monkeypatch.setitem(os.environ, "COLUMNS", "80")
        matrix.show(summa)
        return click.unstyle(capsys.readouterr().out).splitlines()

    return lines


def test_who_answered_comes_first_and_then_dissent_verbatim(on_a_terminal):
    assert on_a_terminal(split(["ash", "birch", "cedar"]))[1:18] == [
        "Answered      | 3 of 4, from 2 model families: ash, birch, cedar",
        "Absent        | elm: Do not ship it.",
        "",
        "Dissensus",
        "  ash birch cedar",
        "   1    1     2   | Ship it today. (possible conflict of scope)",
        "    1, ash, birch | Ship it today.",
        "    2, cedar      | Do not ship it.",
        "",
        "Agreement",
        "  ash birch cedar",
        "   +    +     +   | Tests pass (majority)",
        "",
        "Emergence",
        "  ash birch cedar",
        "   .    .     +   | Backups are stale (relevance 0.80)",
        "",
    ]


@pytest.mark.parametrize("count", [2, 5, 20, 64])
def test_any_panel_fits_eighty_columns_and_loses_no_word(on_a_terminal, count):
    nodes = [f"adviser-{number:02}" for number in range(count)]
    lines = on_a_terminal(split(nodes, nay=f"{'漢字' * 60} {'word ' * 40}end"))
    assert max(map(cell_len, lines)) <= 80
    dissent = "".join(lines[lines.index("Dissensus") : lines.index("Agreement")])
    assert (dissent.count("漢"), dissent.count("word")) == (60, 40)
    assert all(node in dissent for node in nodes)


def test_text_cannot_control_the_terminal_or_start_a_line(on_a_terminal):
    lines = on_a_terminal(split(["ash", "b\x1b\nirch"], HOSTILE, HOSTILE + "!"))
    assert all(line.isprintable() for line in lines)
    assert {line.partition("| ")[0].strip() for line in lines if "# Agreement" in line} == {""}


def test_text_stays_text_in_markdown():
    def parsed(summa):
        tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(matrix.markdown(summa))
        inline = [child for token in tokens for child in token.children or () if child.content != "<br>"]
        return [each.type for each in (*tokens, *inline) if each.type != "text"], "".join(e.content for e in inline)

    structure, text = parsed(split(["ash", "<b>|"], HOSTILE, HOSTILE + "!"))
    assert structure == parsed(split(["ash", "birch"]))[0]
    assert HOSTILE.splitlines()[-1] in text
    assert "\x1b" not in text
