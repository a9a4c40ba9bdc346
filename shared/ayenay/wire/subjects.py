"""The subjects of the bus. The broker lets a member use only those that carry its own name."""

ROOT = "ayenay.v1"
EVENTS = f"{ROOT}.events.>"
# Services tell the health service here which members they have heard from.
SEEN = f"{ROOT}.seen"
# NATS's standard service discovery. No member may use it.
DISCOVERY = "$SRV.>"

# A reply too large for one message comes in parts, each with this header: "1/3", "2/3", "3/3".
PART_HEADER = "Ayenay-Part"
TRACE_HEADER = "traceparent"


def request(member: str, verb: str) -> str:
    """Where `member` sends a request. A verb starts with its service, as in `quorum.propose`."""
    return f"{ROOT}.req.{member}.{verb}"


def via_gateway(member: str, verb: str) -> str:
    """Where the gateway, and nobody else, sends a request that is handled as `member`'s."""
    return f"{ROOT}.via.gateway.{member}.{verb}"


def event(kind: str) -> str:
    return f"{ROOT}.events.{kind}"


def replies(member: str) -> str:
    """The prefix of every subject on which `member` may be answered."""
    return f"_INBOX.{member}."


def to(member: str, topic: str) -> str:
    """Where `member` is told of ballots, verdicts and refusals."""
    return f"{ROOT}.to.{member}.{topic}"
