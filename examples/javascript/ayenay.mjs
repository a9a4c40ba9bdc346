// ayenay's wire on the plain NATS client. docs/wire.md describes every step.
import { createHash, createHmac, createPrivateKey, createPublicKey, sign } from "node:crypto";
import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { connect as connectNats, createInbox, credsAuthenticator } from "@nats-io/transport-node";

const ATTEMPTS = 6;
const ATTEMPT_MS = 5000;
const SIGNINGS = 4;
const BASE32 = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
// What stands before the 32 bytes of an Ed25519 private key in PKCS #8.
const PKCS8_PREFIX = Buffer.from("302e020100300506032b657004220420", "hex");

const sha256 = (text) => createHash("sha256").update(text).digest("hex");
const hmac = (key, text) => createHmac("sha256", key).update(text).digest();
const attachmentDigest = ({ salt, text }) => sha256(salt + text);

export class Refusal extends Error {
  constructor({ code, message, redacted }) {
    super(message);
    this.code = code;
    this.redacted = redacted;
  }

  /** Whether the same request may succeed if it is sent again. */
  get passing() {
    return this.code === "busy" || this.code === "unavailable";
  }
}

/** Takes every field from the text that the vote will sign, so that a voter signs what it saw. */
export function readBallot(paper) {
  const opened = JSON.parse(paper.proposal).event;
  const texts = new Map(paper.attachments.map((each) => [attachmentDigest(each), each.text]));
  const text = (digest) => {
    if (digest && !texts.has(digest)) throw new Error(`the ballot for ${paper.id} does not match its digests`);
    return texts.get(digest) ?? null;
  };
  return {
    id: opened.id,
    deployment: opened.deployment,
    digest: sha256(paper.proposal),
    round: paper.round,
    purpose: paper.purpose,
    proposer: opened.proposer,
    action: opened.action,
    // JSON.parse would round an integer above 2^53, so JSON values stay text.
    argsJson: text(opened.args),
    factsJson: text(opened.facts),
    undo: opened.undo_action ? { action: opened.undo_action, argsJson: text(opened.undo_args) } : null,
    rationale: text(opened.rationale),
  };
}

/** The body of `quorum.vote`. The same vote always gives the same body, so sending it twice is a retry. */
export function signVote(seed, ballot, { vote, reason, confidence }) {
  const key = ballotKey(seed);
  const salt = hmac(seed, `${ballot.digest} ${ballot.round} ${reason}`).toString("hex", 0, 16);
  const attachment = reason ? { salt, text: reason } : undefined;
  const statement = [
    "ayenay vote v1",
    `deployment ${ballot.deployment}`,
    `proposal ${ballot.digest}`,
    `round ${ballot.round}`,
    `vote ${vote}`,
    `confidence ${confidence ?? "-"}`,
    `reason ${attachment ? attachmentDigest(attachment) : "-"}`,
    "",
  ].join("\n");
  return {
    id: ballot.id,
    proposal: ballot.digest,
    round: ballot.round,
    vote,
    confidence,
    reason: attachment,
    key: createPublicKey(key).export({ format: "der", type: "spki" }).subarray(-32).toString("base64"),
    signature: sign(null, Buffer.from(statement), key).toString("base64"),
  };
}

/** A seed is base32 of two bytes of prefix, 32 secret bytes and a checksum. */
function ballotKey(seed) {
  const bits = [...seed].map((letter) => BASE32.indexOf(letter).toString(2).padStart(5, "0"));
  const bytes = Buffer.from(bits.join("").match(/.{8}/g).map((byte) => parseInt(byte, 2)));
  const secret = hmac(bytes.subarray(2, 34), "ayenay ballot key v1");
  return createPrivateKey({ key: Buffer.concat([PKCS8_PREFIX, secret]), format: "der", type: "pkcs8" });
}

export async function connect(url, credsFile) {
  const creds = await readFile(credsFile);
  const [jwt, seed] = [/^eyJ\S+/m, /^SU[A-Z2-7]{56}/m].map((pattern) => creds.toString().match(pattern)?.[0]);
  if (!jwt || !seed) throw new Error(`${credsFile} is not the .creds file of an enrolled member`);
  const { name } = JSON.parse(Buffer.from(jwt.split(".")[1], "base64url"));
  const nats = await connectNats({
    servers: url.split(","),
    authenticator: credsAuthenticator(creds),
    maxReconnectAttempts: -1,
  });
  return new Member(nats, name, seed);
}

class Member {
  #seed;

  constructor(nats, name, seed) {
    this.nats = nats;
    this.name = name;
    this.#seed = seed;
  }

  /** Sends a request until it is answered or refused. `argsJson` goes in as the field `args`, unchanged. */
  async request(verb, fields = {}, argsJson) {
    const members = Object.entries(fields)
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => `${JSON.stringify(name)}:${JSON.stringify(value)}`);
    if (argsJson !== undefined) {
      // Text that is not one JSON value could add fields of its own.
      JSON.parse(argsJson);
      members.push(`"args":${argsJson}`);
    }
    for (let attempt = 1; ; attempt++) {
      const reply = await this.#attempt(verb, `{${members.join(",")}}`);
      if (!reply.error) return reply;
      const refusal = new Refusal(reply.error);
      if (!refusal.passing || attempt === ATTEMPTS) throw refusal;
      await sleep(100 * 2 ** attempt * Math.random());
    }
  }

  /** A reason that holds a credential comes back with a marker in its place, and is signed again. */
  async vote(ballot, answer) {
    for (let signing = 1; ; signing++) {
      try {
        return await this.request("quorum.vote", signVote(this.#seed, ballot, answer));
      } catch (error) {
        if (!error.redacted?.reason || signing === SIGNINGS) throw error;
        answer = { ...answer, reason: error.redacted.reason };
      }
    }
  }

  /** The papers of the ballots that wait for this member, oldest first. */
  async *inbox() {
    for (let after = 0; after !== null; ) {
      const page = await this.request("quorum.inbox", { after });
      yield* page.ballots;
      after = page.next;
    }
  }

  /**
   * Calls `receive` with each push on a topic, or with null for an empty one, which means "ask".
   * Of the processes that name the same `queue`, only one gets each push.
   */
  listen(topic, receive, queue) {
    return this.nats.subscribe(`ayenay.v1.to.${this.name}.${topic}`, {
      queue,
      callback: (error, message) => void receive(error || !message.data.length ? null : message.json()),
    });
  }

  /** Answers each probe with what `report` returns. In no queue: any one process that can judge is enough. */
  answerProbes(report) {
    return this.nats.subscribe(`ayenay.v1.to.${this.name}.probe`, {
      callback: (error, message) => void (error || message.respond(JSON.stringify(report()))),
    });
  }

  close() {
    return this.nats.close();
  }

  async #attempt(verb, body) {
    const inbox = createInbox(`_INBOX.${this.name}`);
    const replies = this.nats.subscribe(inbox);
    const timer = setTimeout(() => replies.unsubscribe(), ATTEMPT_MS);
    const parts = [];
    try {
      this.nats.publish(`ayenay.v1.req.${this.name}.${verb}`, body, { reply: inbox });
      for await (const message of replies) {
        // An empty reply is the broker's word that no service listens.
        if (!message.data.length) break;
        parts.push(message.data);
        const part = message.headers?.get("Ayenay-Part");
        if (!part || part === `${parts.length}/${parts.length}`) return JSON.parse(Buffer.concat(parts));
      }
      return { error: { code: "unavailable", message: "ayenay did not answer" } };
    } finally {
      clearTimeout(timer);
      replies.unsubscribe();
    }
  }
}
