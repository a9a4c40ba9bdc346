"""Quorum's commands as steps on a docket, with no bus or database. Signatures are left for verify to check."""

import secrets

from msgspec.structs import replace

from ayenay.core import signing, values
from ayenay.core.procedures import verdicts
from ayenay.core.procedures.appeals import check_appeal
from ayenay.core.procedures.rounds import OBJECTIONS
from ayenay.wire import degraded, quorum
from ayenay.wire.entries import AppealFiled
from ayenay.wire.words import Execution, Kind
from ayenay_services.platform.redaction import Redactor
from ayenay_services.quorum.degraded import rules as exceptions
from ayenay_services.quorum.docket import Arrival
from ayenay_services.quorum.grants import rules as grants
from ayenay_services.quorum.proposals import rules as proposals
from ayenay_services.quorum.voting import rules as voting

DEPLOYMENT = "test"


def drafted(sender, request, intent=None):
    """The draft, the texts and the arrival of a `Propose`."""
    content = replace(proposals.read_content(request, Redactor(b"key")), intent=intent)
    digests, texts = signing.attach(*content.texts())
    identity, fingerprint = _digests(sender, content)
    arrival = Arrival(
        sender, f"{sender} {request.key or request.nonce}", not request.key, identity, fingerprint, content.amends
    )
    return proposals.Draft(secrets.token_hex(10), DEPLOYMENT, sender, content, digests), texts, arrival


def outcome_of(sender, request, case, docket, stored):
    """The event that a command on one case comes to, and its texts. `stored` has the attachments so far."""
    proposal, directory, now = case.proposal, docket.directory, docket.batch.now
    match request:
        case quorum.CastVote():
            event = voting.cast(case, directory, sender, request, voting.read_statement(request))
            if event and request.vote in OBJECTIONS and not case.fingerprint:
                _, case.fingerprint = _stored_digests(proposal, stored)
            return event, _by_digest(request.reason, request.remarks)
        case degraded.BreakGlass():
            [reason] = texts = _by_digest(request.reason)
            return exceptions.break_glass(proposal, directory, sender, request, reason), texts
        case quorum.Appeal():
            # Nobody here appeals twice on other grounds, so this is a retry.
            if any(each.by == sender for each in proposal.appeals):
                return None, None
            [grounds], texts = signing.attach(request.grounds)
            event = AppealFiled(proposal.id, sender, directory.member(sender).kind is Kind.HUMAN, grounds)
            check_appeal(proposal, event, directory, now)
            case.identity, case.fingerprint = _stored_digests(proposal, stored)
            return event, texts
    return _without_texts(sender, request, case, directory, now), None


def _without_texts(sender, request, case, directory, now):
    proposal = case.proposal
    match request:
        case quorum.Claim():
            args = values.decode(bytes(request.args))
            same = values.action_fingerprint(proposal.opened.action, values.fingerprint(args)) == case.fingerprint
            return grants.claim(proposal, directory, now, sender, request, args, same)
        case quorum.Route():
            return grants.route(proposal, directory, request.performer)
        case quorum.RenewLease():
            return grants.renew(proposal, sender, request.key)
        case quorum.ReportOutcome():
            return grants.report(proposal, directory, sender, Execution(request.outcome), None)
        case quorum.Withdraw():
            return proposals.withdraw(proposal, directory, sender)
        case degraded.ReportFailure():
            return voting.report_failure(proposal, sender, request)
        case degraded.EndWindow():
            return verdicts.at_end_of_window(proposal, directory, now)
        case degraded.OfferUndo():
            return exceptions.offer_undo(proposal)
        case degraded.ClaimUndo():
            return exceptions.claim_undo(proposal, directory, now, sender, request.key)
        case degraded.ReportUndo():
            return exceptions.report_undo(proposal, directory, sender, request, None)
    raise TypeError(request)


def _by_digest(*attachments):
    return {signing.attachment_digest(each): each for each in attachments if each}


def _digests(proposer, content):
    args = values.fingerprint(content.args.value)
    return content.identity(proposer, args), values.action_fingerprint(content.action, args)


def _stored_digests(proposal, stored):
    return _digests(proposal.opened.proposer, proposals.Content.stored(proposal.opened, stored))
