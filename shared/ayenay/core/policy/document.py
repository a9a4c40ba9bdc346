"""The shape of policy.toml, and the checks that a file must pass to be applied."""

import re
from collections.abc import Iterator
from enum import StrEnum
from fractions import Fraction
from typing import Annotated, Self

from msgspec import Meta, Struct

from ayenay.core import limits
from ayenay.core.documents import read_toml
from ayenay.core.durations import Duration
from ayenay.core.names import ACTION, NAME, check_name, suggestion
from ayenay.core.places import with_line
from ayenay.core.policy.conditions import Condition
from ayenay.wire.errors import Code, Error
from ayenay.wire.words import Class, ConsensusMode, Procedure, Trigger, Weighting

NAMED_THRESHOLDS = {"action": "3/5", "policy": "4/5", "charter": "1/1"}

# Only a rule that names these actions applies to them, so that no catch-all can wave one through.
SELF_GOVERNMENT = ("ayenay.policy.", "ayenay.member.")

_OF_A_VOTE = (
    "consensus_mode",
    "tally",
    "threshold",
    "humans",
    "families",
    "veto",
    "recuse",
    "escalate",
    "rounds",
    "shadow",
)

HeadCount = Annotated[int, Meta(ge=0, le=limits.COUNCIL_MEMBERS)]
Names = Annotated[tuple[str, ...], Meta(max_length=limits.COUNCIL_MEMBERS)]


class Threshold(str):
    """An exact fraction above 0 and at most 1, such as `2/3`."""

    @classmethod
    def parse(cls, value: object) -> Self:
        text = str(value).replace(" ", "").lower()
        text = NAMED_THRESHOLDS.get(text, text)
        if not re.fullmatch(r"[1-9][0-9]{0,5}/[1-9][0-9]{0,5}", text) or Fraction(text) > 1:
            raise ValueError(
                f'{value!r} is no threshold: give a fraction above 0 and at most 1, in quotes, such as "2/3",'
                f" or one of {', '.join(NAMED_THRESHOLDS)}"
            )
        return cls(text)


class Health(Struct, frozen=True):
    probe_every: Duration = Duration(10)
    failures: Annotated[int, Meta(ge=1, le=1000)] = 3
    degrade_after: Duration = Duration(600)
    # How long a member must have signed no vote. None stands for `degrade_after`.
    idle_for: Duration | None = None
    restore_after: Duration = Duration(30)
    matching_revisions: bool = False
    audit_every: Duration = Duration(7200)


class Budget(Struct, frozen=True):
    """What each proposer may do provisionally in one episode."""

    decisions: Annotated[int, Meta(ge=0, le=limits.OPEN_PROPOSALS)] = 20
    time: Duration = Duration(86_400)


class Review(Struct, frozen=True):
    window: Duration = Duration(86_400)
    # How long an undo waits for its proposer's newer reviews to end, so that the newest is undone first.
    undo_grace: Duration = Duration(10)


class OnSilence(StrEnum):
    RATIFY = "ratify"
    ESCALATE = "escalate"


class ClassSettings(Struct, frozen=True):
    on_silence: OnSilence


class Classes(Struct, frozen=True):
    """A critical action is never provisional, so it has nothing to set."""

    routine: ClassSettings = ClassSettings(OnSilence.RATIFY)
    consensus: ClassSettings = ClassSettings(OnSilence.ESCALATE)
    emergency: ClassSettings = ClassSettings(OnSilence.ESCALATE)

    def silence_ratifies(self, class_: Class) -> bool:
        return class_ is not Class.CRITICAL and getattr(self, class_).on_silence is OnSilence.RATIFY


class Triggers(Struct, frozen=True):
    window: Duration = Duration(7200)
    failures: Annotated[int, Meta(ge=1, le=1000)] = 3
    failures_within: Duration = Duration(7200)
    off: tuple[Trigger, ...] = ()


class OnOutage(StrEnum):
    DEGRADE = "degrade"
    HOLD = "hold"
    SEND = "send"


class Tone(Struct, frozen=True):
    """The gate for messages to people."""

    on_outage: OnOutage = OnOutage.DEGRADE
    budget: Duration = Duration(20)
    style: Annotated[str, Meta(max_length=4000)] = ""
    # Regular expressions for the operator's own internal ids.
    patterns: Annotated[tuple[str, ...], Meta(max_length=64)] = ()
    # A person is told once this many messages are held for want of a review, or one has been for this long.
    notice_at: Annotated[int, Meta(ge=1, le=10_000)] = 5
    notice_after: Duration = Duration(600)

    def __post_init__(self) -> None:
        if self.budget > 300:
            raise ValueError("budget is at most 5m, since a sender waits for it")


class Council(Struct, frozen=True):
    threshold: Threshold = Threshold("2/3")
    # None stands for the human admins.
    approvers: Names | None = None
    # The people who hear appeals. None stands for the approvers.
    committee: Names | None = None
    appeal_within: Duration = Duration(86_400)
    # How often the same action and arguments may be proposed again after failing over an objection.
    retries: Annotated[int, Meta(ge=0, le=15)] = 3
    retries_within: Duration = Duration(86_400)
    health: Health = Health()
    budget: Budget = Budget()
    ratification: Review = Review()


class Rule(Struct, frozen=True, rename={"class_": "class"}):
    action: str
    proposer: str | tuple[str, ...] = "*"
    when: tuple[Condition, ...] = ()
    council: str | None = None
    class_: Class = Class.CRITICAL
    procedure: Procedure | None = None
    consensus_mode: ConsensusMode | None = None
    tally: Weighting = Weighting.HEADS
    min_votes: Annotated[int, Meta(ge=1, le=limits.COUNCIL_MEMBERS)] | None = None
    threshold: Threshold | None = None
    humans: HeadCount = 0
    families: HeadCount = 0
    veto: Names = ()
    recuse: bool = False
    escalate: bool = False
    deadline: Duration = Duration(3600)
    grant: Duration = Duration(900)
    window: Duration | None = None
    rounds: Annotated[int, Meta(ge=1, le=limits.ROUNDS)] = 1
    min_rounds: Annotated[int, Meta(ge=1, le=limits.ROUNDS)] = 1
    anonymous: bool = False
    proof: bool = False
    shadow: bool = False
    # It changes nothing, so several members may perform it, and a check may repeat it.
    read_only: bool = False
    # For intents. With no `performers` there can be none, and with no `verifiers` the other performers check.
    submitters: Names = ("*",)
    performers: Names = ()
    verifiers: Names | None = None
    answers: Annotated[int, Meta(ge=1, le=8)] = 2
    checks: Annotated[int, Meta(ge=0, le=8)] = 2

    def __post_init__(self) -> None:
        check_pattern("action", self.action, ACTION, "action name")
        if self.action.lower().startswith(SELF_GOVERNMENT) and not self.action.islower():
            raise ValueError(f"action = {self.action!r} would govern nothing; write it in lower case")
        for key, patterns in self.pools.items():
            for pattern in patterns:
                check_pattern(key, pattern, NAME, "member name")
        self._check_procedure()
        self._check_rounds()
        self._check_mode()
        if self.min_votes and not self.weighted:
            raise ValueError('min_votes is for tally = "confidence" or "earned"; heads are counted by threshold')
        if self.governs and (
            self.waives_the_vote
            or self.read_only
            or (self.effective_procedure, self.class_) != (Procedure.ACTIVE, Class.CRITICAL)
        ):
            raise ValueError("a change of the policy or the members takes an active, critical vote that binds")

    def _demands(self, *names: str) -> list[str]:
        """Those of these keys that ask for something."""
        given = {"rounds": self.rounds > 1, "tally": self.weighted}
        return [name for name in names if given.get(name, getattr(self, name))]

    def _check_procedure(self) -> None:
        demands = self._demands("humans", "families", "veto", "rounds", "tally")
        if self.procedure is Procedure.LAZY:
            if self.class_ is Class.CRITICAL:
                raise ValueError('procedure = "lazy" is refused for a critical action, which is the default class')
            why = "silence could not meet it"
            demands += self._demands("shadow")
        elif self.window is not None:
            raise ValueError('window is for procedure = "lazy"; an active vote has a deadline')
        elif self.procedure in (None, Procedure.ACTIVE):
            return
        else:
            why = "it takes no vote"
            demands += self._demands("threshold", "recuse", "escalate")
            demands += self._demands("shadow") if self.procedure is Procedure.NONE else []
        for name in demands:
            raise ValueError(f'with procedure = "{self.procedure}", {name} cannot apply: {why}')

    def _check_rounds(self) -> None:
        if self.min_rounds > self.rounds:
            raise ValueError(f"min_rounds = {self.min_rounds} is more than rounds = {self.rounds}")
        if self.rounds == 1 and (self.proof or self.anonymous):
            raise ValueError(f"{'proof' if self.proof else 'anonymous'} needs rounds of 2 or more")
        if self.rounds > 1 and self.deadline > limits.DELIBERATION_S:
            raise ValueError("a deliberation of several rounds has a deadline of at most 1h")
        if self.rounds > 1 and self.shadow:
            raise ValueError("shadow mode takes one round")

    def _check_mode(self) -> None:
        if self.consensus_mode in (None, ConsensusMode.PROPOSE_COMMIT):
            return
        mode = f'consensus_mode = "{self.consensus_mode}"'
        if self.effective_procedure is not Procedure.ACTIVE:
            raise ValueError(f'{mode} takes an active vote, and not procedure = "{self.procedure}"')
        if self.consensus_mode is ConsensusMode.EXTERNAL_GATE:
            demands, why = self._demands("shadow"), "it would go ahead without a person"
        else:
            demands = self._demands("humans", "families", "veto", "escalate", "rounds", "shadow")
            why = "its one vote comes after the action, and can stop nothing"
        for name in demands:
            raise ValueError(f"with {mode}, {name} cannot apply: {why}")

    @property
    def effective_procedure(self) -> Procedure:
        """A read takes no vote, unless its rule says anything about one."""
        if self.procedure:
            return self.procedure
        return Procedure.NONE if self.read_only and not self._demands(*_OF_A_VOTE) else Procedure.ACTIVE

    @property
    def waives_the_vote(self) -> bool:
        acts_first = self.consensus_mode is ConsensusMode.EXECUTE_THEN_VOTE
        return self.effective_procedure is Procedure.NONE or self.shadow or acts_first

    @property
    def weighted(self) -> bool:
        return self.tally is not Weighting.HEADS

    @property
    def governs(self) -> bool:
        return self.action.startswith(SELF_GOVERNMENT)

    @property
    def proposers(self) -> tuple[str, ...]:
        return (self.proposer,) if isinstance(self.proposer, str) else self.proposer

    @property
    def pools(self) -> dict[str, tuple[str, ...]]:
        """By key, the globs on members' names."""
        listed = {key: getattr(self, key) or () for key in ("submitters", "performers", "verifiers")}
        return listed | {"proposer": self.proposers}


def check_pattern(key: str, pattern: str, names: re.Pattern[str], noun: str) -> None:
    if not names.fullmatch(pattern.replace("*", "x").replace("?", "x")):
        raise ValueError(f"{key} = {pattern[:80]!r} fits no {noun}; the wildcards are * and ?")


class Policy(Struct):
    default_council: str = ""
    councils: dict[str, Council] = {}
    rules: tuple[Rule, ...] = ()
    classes: Classes = Classes()
    triggers: Triggers = Triggers()
    tone: Tone = Tone()

    def council(self, name: str) -> Council:
        """One that is no longer declared may still have proposals to finish, and has the defaults."""
        return self.councils.get(name) or Council()

    def mentions(self) -> Iterator[tuple[str, str]]:
        """Each member's name, or glob on one, after its place."""
        for name, council in self.councils.items():
            for key in ("approvers", "committee"):
                yield from ((f"councils.{name}.{key}", person) for person in getattr(council, key) or ())
        for number, rule in enumerate(self.rules, 1):
            for key, patterns in (rule.pools | {"veto": rule.veto}).items():
                yield from ((f"rules #{number}.{key}", pattern) for pattern in patterns)

    def check_council(self, name: str, place: str = "") -> None:
        if name not in self.councils:
            hint = suggestion(name, self.councils)
            raise Error(Code.UNKNOWN_COUNCIL, f"{place}the policy declares no council {name[:80]!r}; {hint}")


def parse_policy(text: str) -> Policy:
    """The empty text is the built-in policy: one council, `default`, at 2/3."""
    limits.check_text("the policy", text, limits.POLICY_BYTES)
    policy = read_toml(text, Policy, Code.BAD_POLICY)
    policy.councils = policy.councils or {"default": Council()}
    try:
        _settle_names(policy)
    except Error as error:
        raise Error(error.code, with_line(text, error.message)) from None
    return policy


def _settle_names(policy: Policy) -> None:
    spellings: dict[str, str] = {}
    for name in policy.councils:
        if (first := spellings.setdefault(name.lower(), name)) != name:
            raise Error(Code.BAD_POLICY, f"councils: {name[:80]!r} differs from {first[:80]!r} only in letter case")
    if not policy.default_council:
        if len(policy.councils) > 1:
            raise Error(Code.BAD_POLICY, "with several councils, default_council must name one of them")
        [policy.default_council] = policy.councils
    policy.check_council(policy.default_council, "default_council: ")
    for name, council in policy.councils.items():
        check_name("council", name, "councils: ")
        for key in ("approvers", "committee"):
            for person in getattr(council, key) or ():
                check_name("member", person, f"councils.{name}.{key}: ")
    for number, rule in enumerate(policy.rules, 1):
        if rule.council is not None:
            policy.check_council(rule.council, f"rules #{number}.council: ")
        for holder in rule.veto:
            check_name("member", holder, f"rules #{number}.veto: ")
