"""Every operation, by its section of the OpenAPI document.

Nothing here enrols a member, rotates keys or issues a token: what those give would outlive the token that asked.
"""

from ayenay.wire import consult, degraded, gateway, health, intent, ledger, notifier, quorum, roster, tone, trust
from ayenay_services.gateway.api import deciding, proving, working
from ayenay_services.gateway.api.operation import Operation as Op

SECTIONS = {
    "Proposals": [
        Op("POST /proposals", deciding.propose, "Ask to take an action", waits=True, keyed=True),
        Op("GET /proposals", quorum.ReadLog, "List decisions, newest first"),
        Op("GET /proposals/{id}", deciding.show_decision, "Show a decision, dissent first", waits=True),
        Op("POST /proposals/{id}/withdraw", quorum.Withdraw, "Take back a proposal or an unused grant"),
        Op("POST /proposals/{id}/claim", deciding.claim, "Take a grant, once, just before acting", keyed=True),
        Op("POST /proposals/{id}/renew", quorum.RenewLease, "Renew a claim's lease"),
        Op("POST /proposals/{id}/outcome", quorum.ReportOutcome, "Report how a claimed action ended"),
        Op("POST /proposals/{id}/appeals", quorum.Appeal, "Have a verdict looked at again"),
        Op("GET /workload", quorum.ShowWorkload, "Count the open proposals"),
    ],
    "Voting": [
        Op("GET /inbox", deciding.read_inbox, "List the ballots that wait for you", waits=True),
        Op("GET /inbox/events", deciding.follow_inbox, "Follow the ballots that wait for you"),
        Op("GET /proposals/{id}/ballot", deciding.read_ballot, "Show your latest ballot, with its digest"),
        Op("GET /proposals/{id}/paper", quorum.ShowBallot, "Show the bytes that a ballot's digest covers"),
        Op("POST /proposals/{id}/votes", deciding.vote, "Vote or ratify, attested by the gateway"),
        Op("POST /proposals/{id}/signed-votes", quorum.CastVote, "Cast a vote that you signed yourself"),
        Op("POST /proposals/{id}/failures", degraded.ReportFailure, "Report that you could not judge a ballot"),
    ],
    "Outages": [
        Op("GET /health", health.ShowHealth, "Show each council's mode, and who is reachable"),
        Op("GET /oversight", degraded.ShowOversight, "Show budgets, freezes, alerts and what is yet to be settled"),
        Op("POST /proposals/{id}/break-glass", deciding.glass, "Let a proposal go ahead, attested by the gateway"),
        Op("POST /proposals/{id}/signed-break-glass", degraded.BreakGlass, "Let a proposal go ahead, signed by you"),
        Op("POST /freezes", degraded.Freeze, "Freeze some actions, or lift a freeze"),
        Op("POST /councils/{council}/degrade", health.DeclareDegraded, "Enter degraded mode without the wait"),
        Op("PUT /councils/{council}/budget", degraded.ExtendBudget, "Set what is added to a provisional budget"),
        Op("GET /undos", deciding.list_undos, "List the decisions whose undo is on offer to you", waits=True),
        Op("POST /undos/{id}/claim", degraded.ClaimUndo, "Take an undo, once", keyed=True),
        Op("POST /undos/{id}/outcome", degraded.ReportUndo, "Report or settle an undo"),
        Op("POST /signals", health.Signal, "Report what the council may need to deliberate", keyed=True),
    ],
    "Messages": [
        Op("POST /messages", working.send, "Send a message, through the gate", keyed=True),
        Op("POST /messages/review", working.review, "Ask what the gate would say"),
        Op("GET /messages/held", tone.ListHeld, "List the held messages"),
        Op("GET /messages/{id}", tone.ShowMessage, "Show a message"),
        Op("POST /messages/{id}/release", tone.Release, "Let a held message go out"),
        Op("POST /messages/{id}/discard", tone.Discard, "Discard a held message"),
        Op("GET /outbox", notifier.ShowOutbox, "Show what is on its way to people"),
        Op("POST /outbox/{id}/retry", notifier.RetryLetter, "Send a dead letter again"),
        Op("POST /outbox/{id}/drop", notifier.DropLetter, "Give a dead letter up"),
    ],
    "Consultations": [
        Op("POST /consultations", working.ask, "Ask several members in isolation", waits=True, keyed=True),
        Op("POST /consultations/check", working.check_inquiry, "Ask whether a question is worth a consultation"),
        Op("GET /consultations", consult.ListConsultations, "List consultations, newest first"),
        Op("GET /consultations/{id}", working.show_consultation, "Show a consultation and its summa", waits=True),
        Op("POST /consultations/{id}/stop", consult.StopWaiting, "Wait for no more answers"),
        Op("GET /consultations/{id}/answers", consult.ReadAnswers, "List the answers, once it has ended"),
        Op("POST /consultations/{id}/answers", working.answer, "Answer a question, or say why you cannot"),
        Op("GET /consultations/{id}/question", consult.ShowQuestion, "Show the question that is put to you"),
        Op("GET /questions", working.list_questions, "List the questions that wait for you", waits=True),
    ],
    "Intents": [
        Op("POST /intents", working.submit, "Have another member perform an action", waits=True, keyed=True),
        Op("GET /intents", intent.ListIntents, "List intents, newest first"),
        Op("GET /intents/{id}", working.show_intent, "Show an intent", waits=True),
        Op("POST /intents/{id}/settle", working.settle, "Rule on an escalated intent"),
        Op("GET /tasks", working.list_tasks, "Offer to perform or check actions, and list your tasks", waits=True),
        Op("GET /intents/{id}/tasks/{number}", intent.ShowTask, "Show a task of yours"),
        Op("POST /intents/{id}/tasks/{number}/report", intent.Report, "Report on a task"),
    ],
    "Trust": [
        Op("GET /trust", trust.ShowTrust, "Show each member's trust"),
        Op("GET /members/{member}/trust", trust.ShowTrustHistory, "Show what moved a member's trust"),
        Op("POST /trust/rebuild", trust.RebuildTrust, "Work all trust out again from the ledger"),
        Op("POST /proposals/{id}/hindsight", deciding.give_hindsight, "Say whether a proposal deserved approval"),
    ],
    "Members and policy": [
        Op("GET /me", proving.whoami, "Show the member whose token this is"),
        Op("GET /members", roster.ListMembers, "List the members"),
        Op("PATCH /members/{name}", roster.UpdateMember, "Change a member"),
        Op("DELETE /members/{name}", roster.RevokeMember, "Revoke a member"),
        Op("GET /policy", roster.ShowPolicy, "Show the policy in force"),
        Op("PUT /policy", roster.ApplyPolicy, "Apply a policy"),
        Op("POST /policy/explain", roster.ExplainPolicy, "Show how a proposal would be treated"),
        Op("GET /tokens", gateway.ListTokens, "List tokens"),
        Op("DELETE /tokens/{id}", gateway.RevokeToken, "Revoke a token"),
    ],
    "Ledger": [
        Op("GET /verify-consensus", proving.verify, "Verify a decision: proofs, signatures and a recount"),
        Op("GET /proposals/{id}/receipt", proving.make_receipt, "Get a decision with its proofs, to verify offline"),
        Op("GET /events", proving.follow_events, "Follow the ledger", resumes=True),
        Op("GET /ledger/entries", ledger.ReadFeed, "List a page of the ledger, without its texts"),
        Op("GET /ledger/entries/{seq}/proof", ledger.ProveEntry, "Prove that an entry is in the ledger"),
        Op("GET /ledger/checkpoint", ledger.ShowHead, "Show the latest signed checkpoint"),
        Op("GET /ledger/export", proving.export, "Export the whole ledger"),
        Op("GET /ledger/keys", ledger.ShowKeys, "List the ledger's verifier keys"),
        Op("POST /ledger/keys/rotate", ledger.RotateLogKey, "Hand over to the ledger's newest key"),
        Op("POST /ledger/erasures", proving.erase, "Erase free text for good"),
    ],
}
OPERATIONS = [operation for section in SECTIONS.values() for operation in section]
