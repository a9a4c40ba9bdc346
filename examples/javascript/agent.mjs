// An agent that asks before it acts, or votes on what others ask. It prints one JSON object a line.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, readBallot, Refusal } from "./ayenay.mjs";

const USAGE = `Set AYENAY_URL and AYENAY_CREDS, then:
  node agent.mjs propose ACTION [ARGS_JSON [RATIONALE]]
  node agent.mjs vote`;
// A push is only a hint, so the truth is reread this often.
const REREAD_MS = 4000;
const LEASE_S = 30;
const UNDECIDED = ["pending", "escalated", "deferred"];
const revision = process.env.AYENAY_REVISION || undefined;

const print = (line) => console.log(JSON.stringify(line));

/** Put the real action here. */
async function perform(action, argsJson) {
  print({ performed: action, argsJson });
}

/** Put the real judgement here. `confidence`, if given, is text such as "0.9". */
async function judge(ballot) {
  if (!ballot.rationale) return { vote: "request_changes", reason: "Say why this is needed." };
  return { vote: "approve", reason: `I read ${ballot.argsJson}, for: ${ballot.rationale}`, confidence: "0.9" };
}

/** Say "down" here while the judge cannot work, as when its model is unreachable. */
function health() {
  return { state: "ok", revision };
}

async function propose(me, action, argsJson = "{}", rationale) {
  const nonce = randomUUID();
  const { id, ballot } = await me.request("quorum.propose", { action, rationale, revision, nonce }, argsJson);
  // A proposer that sits on the council is handed its own ballot.
  if (ballot) await me.vote(readBallot(ballot), { vote: "approve" });

  const { state, obstacle, votes } = await verdict(me, id);
  print({ id, state, votes });
  if (obstacle) throw new Refusal(obstacle);

  const key = randomUUID();
  await me.request("quorum.claim", { id, key, lease_s: LEASE_S }, argsJson);
  const renewal = setInterval(() => me.request("quorum.renew", { id, key }).catch(complain), (LEASE_S * 1000) / 3);
  let outcome = "failed";
  try {
    await perform(action, argsJson);
    outcome = "succeeded";
  } finally {
    clearInterval(renewal);
    print(await me.request("quorum.outcome", { id, outcome }));
  }
}

async function verdict(me, id) {
  let wake;
  const pushes = me.listen(`verdict.${id}`, () => wake?.());
  for (;;) {
    const pushed = new Promise((resolve) => (wake = resolve));
    const decision = await me.request("quorum.show", { id }).catch(waitOut);
    if (decision && !UNDECIDED.includes(decision.state)) {
      pushes.unsubscribe();
      return decision;
    }
    await Promise.race([pushed, sleep(REREAD_MS, null, { ref: false })]);
  }
}

async function vote(me) {
  const inHand = new Set();

  // A judge that fails casts no vote, so its ballot stays in the inbox and comes up again.
  async function answer(paper, from) {
    const key = `${paper.id} ${paper.round}`;
    if (inHand.has(key)) return;
    inHand.add(key);
    try {
      const ballot = readBallot(paper);
      const judgement = await judge(ballot).catch(async (error) => {
        // So that a ratification does not take this silence for consent.
        await me.request("quorum.failure", { id: ballot.id, round: ballot.round, cause: "judge failed" });
        throw error;
      });
      await me.vote(ballot, judgement);
      print({ id: ballot.id, vote: judgement.vote, from });
    } catch (error) {
      if (error.code !== "already_voted") complain(error);
    } finally {
      inHand.delete(key);
    }
  }

  async function reread() {
    for await (const paper of me.inbox()) await answer(paper, "inbox");
  }

  me.answerProbes(health);
  me.listen("ballot", (paper) => (paper ? answer(paper, "push") : reread().catch(complain)), "serve");
  for (;;) {
    await reread().catch(waitOut);
    await sleep(REREAD_MS);
  }
}

function complain(error) {
  console.error(JSON.stringify({ error: { code: error.code, message: error.message } }));
}

function waitOut(error) {
  if (!error.passing) throw error;
  complain(error);
}

const [mode, ...words] = process.argv.slice(2);
const { AYENAY_URL, AYENAY_CREDS } = process.env;
const run = mode === "vote" ? vote : mode === "propose" && words.length ? propose : null;
if (!run || !AYENAY_URL || !AYENAY_CREDS) {
  console.error(USAGE);
  process.exit(2);
}

let me;
try {
  me = await connect(AYENAY_URL, AYENAY_CREDS);
  await run(me, ...words);
} catch (error) {
  complain(error);
  process.exitCode = 1;
} finally {
  await me?.close();
}
