"""Files as editors, Windows and spreadsheets save them, and the command line in the test's own process."""

from click.testing import CliRunner

from ayenay_services.cli.main import cli
from tests.support.deployment import Finished

# None of these changes what a file means.
SAVED = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "a byte-order mark": lambda text: text.encode("utf-8-sig"),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \n") + "\n").encode(),
    "trailing spaces": lambda text: text.replace("\n", " \t\n").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "all from Notepad": lambda text: ("\n" + text).replace("\n", " \r\n").rstrip().encode("utf-8-sig"),
}


def run(*words, stdin=b""):
    """It starts an event loop, so an async test calls it in a thread."""
    done = CliRunner().invoke(cli, list(map(str, words)), stdin, catch_exceptions=False, standalone_mode=False)
    return Finished(done.return_value or 0, done.stdout, done.stderr)


def saved(file, content):
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


def complaint(*words, **options):
    done = run(*words, **options)
    assert done.code, done
    return done.err
