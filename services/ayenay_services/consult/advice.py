"""Whether a question is worth a consultation, judged from its words. It only advises."""

import re

# Less leaves no time to think, or to read the summa.
_HURRIED_S = 20.0
_RECOMMENDED_NODES = 3


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(patterns)})\b")


def _near(first: str, second: str) -> str:
    """Both in one sentence, in either order."""
    between = r"\b[^?!\n]{0,100}\b"
    return rf"(?:{first}){between}(?:{second})|(?:{second}){between}(?:{first})"


_RESULT = (
    r"results?|findings?|benchmarks?|experiments?|measurements?|data|numbers|metrics?|graphs?|charts?|evals?|study"
    r"|a/b test|survey|trial|spikes?|drop|dip|regression|anomaly|correlation|scores?|latency|rates?|traces?|outage"
    r"|p\d\d|throughput|churn|conversions?|accuracy|doubled|halved"
)
_READING = (
    r"means?|interpret\w*|conclu\w+|explains?|impl(?:y|ies)|tells? us|show(?! me)s?|proves?|suggests?|indicates?"
    r"|make of|significant|noise|real|trust|caused?|why"
)
_FOUNDATION = r"databases?|(?:data ?)?store|frameworks?|language|platform|vendor|provider|broker|stack|cloud"
# Each signal, and its reason in plain words.
_PROPAGATES = {
    _any(
        r"polic(?:y|ies)|charter|architecture|schemas?|conventions?|standardi[sz]\w+|canonical|kernel|protocol",
        r"system prompts?|(?:public|breaking) (?:api|change|interface)|propagat\w+|downstream|licen[cs]e|pricing",
        r"(?:every|all)(?: of)?(?: our| the)? (?:agent|service|team|customer|user|repo|repositorie|region|tenant)s?",
        r"(?:fleet|company|org|organi[sz]ation)[ -]wide|across the (?:fleet|company|org\w*)|(?:the|our|a) default",
        r"adopt\w*|(?:switch|move|rewrite|port)\w* (?:\S+ ){0,4}from (?:\S+ ){1,3}to|monolith|monorepo",
        r"everywhere|from now on|(?:on|for|before) (?:every|all|each) \w+|quorum|strategy|roadmap|long[ -]term",
        _near(r"right|best|better|choose|pick|replace\w*|build\w* on|use", _FOUNDATION),
    ): "The decision propagates: others will build on it.",
    _any(
        r"irreversibl\w+|permanent(?:ly)?|for good|one-way|migrat\w+|deprecat\w+|decommission\w*|retir\w+|sunset\w*",
        r"(?:hard to|cannot|can't|no way to) (?:be )?(?:undo|undone|reverse\w*|roll\w* back)|\w+-year contract",
        r"(?:re)?shard\w*|open[ -]sourc\w+ (?:the|our|it)|(?:drop|end|stop)\w* support\w*|root (?:ca|key)|lock-in",
        r"(?:sign|commit)\w* (?:with|to|a|the) (?:\S+ ){0,4}(?:contract|deal|years?)|acquir\w+|lay\w* off|shut\w* down",
        _near(r"drop\w*|delet\w+|purg\w+|wip\w+|eras\w+", r"tables?|columns?|databases?|backups?|data|prod\w*"),
    ): "The decision is hard to undo.",
    _any(
        _near(r"promot\w+|turn\w*|make|becomes?|graduate", r"gates?|blocking|blocker|mandatory|required|invariant"),
        _near(r"advisory|shadow|warnings?|guidelines?|optional", r"enforc\w+|block\w*|fail\w*|errors?|hard rule"),
        r"(?:start|begin) (?:enforcing|blocking)|out of shadow|crystalli[sz]\w+|as (?:an invariant|a rule)",
    ): "It would turn advice or an observation into a rule that binds.",
}
_OF_WORDS_AND_RESULTS = {
    _any(
        r"publish\w*|announc\w+|press release|home ?page|landing page|manifesto|(?:paper|the|this|our) abstract",
        r"blog post|white ?paper|newsletter|keynote|tagline|tweet|launch (?:post|copy|email)|go public",
        r"public (?:copy|statement|post-?mortem|apology)|security advisory",
    ): "The words will be public, and one reader misses what others see.",
    _any(_near(_RESULT, _READING), r"root cause"): "It asks what a result means, which one model alone may misread.",
}
_TACTICAL = _any(
    r"typos?|spelling|whitespace|indent\w*|tabs or spaces|comma|colou?rs?|fonts?|icons?|padding|margins?|emoji|lunch",
    r"(?:re)?name (?:\w+ ){0,3}(?:variable|function|file|branch|test)|(?:variable|function|branch) name|reformat",
)
_PRIVATE = _any(r"(?:on|in) my (?:laptop|machine|branch|sandbox)|throwaway|scratch (?:table|database|folder)")
_URGENT = _any(r"urgent(?:ly)?|asap|right now|immediately|hurry|quick(?:ly)?|hotfix|in the next (?:\w+ )?minutes?")
_EXPLORING = _any(
    r"brainstorm\w*|spitball\w*|just (?:curious|exploring|wondering)|for fun|daydream\w*",
    r"(?:some|any|more|wild|random|\d+|ten|list of) (?:\w+ )?ideas|ideas for",
)


def advise(question: str, *, deadline_s: float, nodes: int, families: int) -> tuple[bool, list[str]]:
    """Whether to consult, and why. `families` counts the nodes' known model families."""
    words = " ".join(question.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").split())
    lasting = [reason for signal, reason in _PROPAGATES.items() if signal.search(words)]
    reasons = lasting + [reason for signal, reason in _OF_WORDS_AND_RESULTS.items() if signal.search(words)]

    against = []
    # A typo on the home page is still a typo, but a convention about colours binds everyone.
    if (_TACTICAL.search(words) and not lasting) or _PRIVATE.search(words):
        against.append("It is a small tactical choice, which is cheaper to make and correct than to consult on.")
    if _EXPLORING.search(words):
        against.append("It is exploration, where the spread of ideas is the product and a summa adds little.")
    hurried = deadline_s < _HURRIED_S or bool(_URGENT.search(words))
    if hurried and (against or not reasons):
        against.append("Time is short, and a consultation waits for its slowest node.")
    if not reasons and not against:
        against.append("Nothing in its words shows a lasting decision, a new rule, public copy or a result to read.")
    if against:
        return False, against

    if hurried:
        reasons.append("Time is short, so slow nodes may be absent.")
    if nodes < _RECOMMENDED_NODES:
        reasons.append("Ask three nodes or more: with two, a split does not show who stands alone.")
    if families == 1:
        reasons.append("Only one model family is known among the nodes, and its models share their mistakes.")
    return True, reasons
