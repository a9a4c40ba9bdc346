"""A shell command as `argv`."""

import re

# Only what bash and zsh both take literally. Whatever is not listed here may mean something to one of them.
_PIECE = r"""(?:[\w@%+=:,./-]|'[^'\0]*+'|"[^"\\$`!\0]*+")"""
# zsh expands a word that starts with `=` to a program's path.
_WORD = rf"""(?!['"]*+=){_PIECE}++"""
_SIMPLE = re.compile(rf"[ \t]*+{_WORD}(?:[ \t]++{_WORD})*+[ \t\n]*+")
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
_KEYWORDS = re.compile(
    "if|then|elif|else|fi|case|esac|for|foreach|select|while|until|repeat|do|done|end|function|time|coproc|nocorrect"
)


def argv_of(command: str) -> list[str]:
    """Its words if it is one simple command, which the shell would run as it stands; else the shell and its text."""
    if _SIMPLE.fullmatch(command):
        # shlex takes quadratic time over a long word.
        words = [_QUOTED.sub(r"\1\2", word) for word in re.findall(_WORD, command)]
        if "=" not in words[0] and not words[0].startswith("%") and not _KEYWORDS.fullmatch(words[0]):
            return words
    return ["sh", "-c", command]
