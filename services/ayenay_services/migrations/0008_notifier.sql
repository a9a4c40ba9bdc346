CREATE SCHEMA notifier;

CREATE TABLE notifier.position (next_seq bigint NOT NULL) WITH (fillfactor = 10);
INSERT INTO notifier.position SELECT coalesce(max(seq) + 1, 0) FROM journal.entries;

-- A channel gets no notice of what happened before it was first configured.
CREATE TABLE notifier.channels (
    name      text PRIMARY KEY,
    first_seq bigint NOT NULL
);

-- One sender at a time has a destination. `free_at` ends its lease or, with no holder, the wait after a failure.
CREATE TABLE notifier.leases (
    channel     text NOT NULL,
    destination text NOT NULL,
    holder      text,
    free_at     timestamptz NOT NULL DEFAULT '-infinity',
    PRIMARY KEY (channel, destination)
) WITH (fillfactor = 10);

-- A member's text stays with entry `text_seq`, where it can be erased. `notice` holds only ayenay's own words.
CREATE TABLE notifier.outbox (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    place       bigint GENERATED ALWAYS AS IDENTITY,
    channel     text NOT NULL,
    destination text NOT NULL,
    kind        text NOT NULL,
    title       text NOT NULL,
    message     text COLLATE "C",
    text_seq    bigint,
    text_digest text COLLATE "C",
    notice      bytea,
    state       text NOT NULL,
    error       text,
    sent_chars  integer NOT NULL DEFAULT 0,
    failures    integer NOT NULL DEFAULT 0,
    queued_at   timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON notifier.outbox (channel, destination, place) WHERE state = 'waiting';
CREATE INDEX ON notifier.outbox (state, queued_at);
CREATE INDEX ON notifier.outbox (text_seq) WHERE state = 'dead';

CREATE TABLE notifier.suppressions (
    seq     bigint NOT NULL,
    channel text NOT NULL,
    at      timestamptz NOT NULL,
    kind    text NOT NULL,
    sender  text,
    message text COLLATE "C",
    rule    text NOT NULL,
    why     text NOT NULL,
    PRIMARY KEY (seq, channel)
);
CREATE INDEX ON notifier.suppressions (at);

-- Who spoke lately. `rationed` names the degraded councils whose one announcement this was.
CREATE TABLE notifier.turns (
    channel  text NOT NULL,
    seq      bigint NOT NULL,
    at       timestamptz NOT NULL,
    agent    text,
    rationed text[] NOT NULL,
    PRIMARY KEY (channel, seq)
);
CREATE INDEX ON notifier.turns (at);
CREATE INDEX ON notifier.turns (channel) WHERE rationed <> '{}';

-- An unsalted digest of a text, so it goes when its window ends or the text is erased.
CREATE TABLE notifier.fingerprints (
    channel     text NOT NULL,
    fingerprint bytea NOT NULL,
    at          timestamptz NOT NULL,
    seq         bigint NOT NULL,
    digest      text COLLATE "C" NOT NULL,
    PRIMARY KEY (channel, fingerprint),
    FOREIGN KEY (seq, digest) REFERENCES journal.attachments ON DELETE CASCADE
);
CREATE INDEX ON notifier.fingerprints (at);
CREATE INDEX ON notifier.fingerprints (seq);

-- What was last said of each council.
CREATE TABLE notifier.councils (
    council       text PRIMARY KEY,
    mode_alert    text,
    summarised_at timestamptz
);

-- Reviews that no summary has told of yet. An open one has no result.
CREATE TABLE notifier.reviews (
    id      text COLLATE "C" PRIMARY KEY,
    council text NOT NULL,
    action  text NOT NULL,
    result  text,
    seq     bigint NOT NULL,
    at      timestamptz NOT NULL
);

-- Messages that wait in the outbox, or have passed the gate and not reached it yet.
CREATE VIEW notifier.undelivered AS
SELECT message AS id FROM notifier.outbox WHERE state = 'waiting' AND message IS NOT NULL UNION
SELECT topic FROM journal.entries WHERE kind = 'message_cleared' AND seq >= (SELECT next_seq FROM notifier.position);

-- Messages that passed the gate, and have not reached everyone that they were for.
CREATE VIEW notifier.unheard AS
SELECT message AS id FROM notifier.suppressions UNION ALL
SELECT message FROM notifier.outbox WHERE state IN ('dead', 'dropped');
CREATE INDEX ON notifier.suppressions (message);
CREATE INDEX ON notifier.outbox (message) WHERE state IN ('dead', 'dropped');

GRANT SELECT ON notifier.unheard TO ayenay_tone;
GRANT USAGE ON SCHEMA notifier TO ayenay_service;
GRANT SELECT ON notifier.undelivered TO ayenay_service;
GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA notifier TO ayenay_notifier;
GRANT SELECT ON journal.attachments TO ayenay_notifier;
