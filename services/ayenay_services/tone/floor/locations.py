"""File paths and API endpoints, and the links for a person to open that look so much like them."""

import re

from ayenay_services.platform.scanning import any_of
from ayenay_services.tone.floor.shapes import END, START, Shape

_SEGMENT = r"[\w.*${}@%+~-]*[\w*}]"
_REST = rf"(?:/+(?:{_SEGMENT}|\.\.))*/?"
_ROOT = any_of("etc usr var tmp opt bin sbin dev proc sys home root mnt srv lib boot media Users Library Volumes")
_FOLDER = any_of("path src lib bin dist docs? tests? specs? scripts? node_modules config pkg cmd usr etc var tmp")
# A document, a picture or a spreadsheet is something that a person is sent, so its bare name passes.
_EXTENSION = any_of("""
    py pyc ts tsx jsx mjs cjs json jsonl ya?ml toml ini cfg conf env lock sh bash zsh ps1 bat rb rs go java jar cpp hpp
    php sql tf tfvars xml plist pem crt log md txt gz tgz bz2 xz tar so dll exe sock pid db sqlite css html
""")
_DOTFILE = any_of(r"env git\w* ssh \w+rc \w+_profile profile config \w+ignore htaccess aws kube venv")
_METHODS = "GET POST PUT PATCH DELETE HEAD OPTIONS"
_URL_REST = r"""[^\s<>"'`)\]]*[^\s<>"'`)\].,;:!?]"""
_SCHEME = any_of(r"wss? grpcs? postgres(?:ql)? mysql rediss? amqps? nats mongodb(?:\+srv)? s3 gs ssh tcp unix file")
_SITE = rf"(?:[a-z0-9-]+\.)+{any_of('com org net io dev gov edu ai app co me uk de')}"

LINK = rf"((?i:https?://|\bwww\.){_URL_REST}|\b{_SITE}/{_URL_REST}|[\w.+-]+@{_SITE}\b)"
# After one of these, any link is for a program.
FETCHERS = tuple(f"{word} " for word in (*_METHODS.split(), "curl", "wget", "ssh"))
_FOR_PEOPLE = re.compile(r"(?i)//(?:docs?|developers?|learn|help|support)\.|/(?:docs?|reference|blob|tree|wiki)/")
_FOR_PROGRAMS = re.compile(
    r"(?i)^https?://(?:api[.-]|localhost\b|\[|\d+\.\d+\.\d+\.\d+|[\w.-]+\.(?:internal|local|svc)(?:[:/]|$)"
    r"|[\w-]+:\d|[^/]+/(?:api|v\d|graphql|rpc|healthz?|metrics)(?:[/?]|$))"
)


def is_for_a_person(link: str) -> bool:
    return not _FOR_PROGRAMS.match(link) or bool(_FOR_PEOPLE.search(link))


def _is_no_formula(path: str) -> bool:
    return bool(re.search(r"[A-Za-z]{3}|/[a-z]/[a-z]/", path))


def _is_no_product(name: str) -> bool:
    return not re.fullmatch(r"(?:[A-Z]\w*|node|next|vue|react)\.js|\d+\.\w+", name)


SHAPES = (
    Shape("endpoint", rf"\b({any_of(_METHODS)} (?:/|https?://){_URL_REST})"),
    # Links for people are blanked before this is tried.
    Shape("endpoint", rf"\b((?:(?i:https?)|{_SCHEME})://{_URL_REST})"),
    Shape("endpoint", rf"{START}(/(?:api|v\d+|graphql|healthz?|readyz|metrics|webhooks?)\b{_REST})"),
    Shape("endpoint", r"\b((?:localhost|\d{1,3}(?:\.\d{1,3}){3}):\d{2,5})\b"),
    Shape("path", rf"{START}(/{_SEGMENT}/(?:{_SEGMENT})?{_REST})", _is_no_formula),
    Shape("path", rf"{START}(/{_ROOT}\b{_REST}|/[a-z]+[_.][a-z]\w*)"),
    Shape("path", rf"{START}((?:~\w*|\.\.?|\$\{{?[A-Za-z_]\w+\}}?|\.[a-z][\w-]+)/(?:{_SEGMENT}){_REST})"),
    Shape("path", rf"{START}({_FOLDER}/{_SEGMENT}/(?:{_SEGMENT})?{_REST}|[a-z][\w-]+/(?:[\w-]+/)+){END}"),
    Shape("path", rf"{START}([A-Za-z_][\w.-]+(?:/{_SEGMENT})*/[\w.*-]*[\w*]\.[a-z]\w{{0,4}})\b"),
    Shape("path", rf"{START}([\w*][\w.*-]*\.(?:{_EXTENSION}|js)){END}", _is_no_product),
    Shape("path", rf"{START}(\.{_DOTFILE}|\*\.\w+){END}"),
    Shape("path", r"((?:\b[A-Za-z]:|%\w+%|\bHK[A-Z_]+)\\[\w.$-]{2,}(?:\\[\w.$-]*\w)*|\\\\[\w.-]{2,}\\[\w$]+)"),
)
