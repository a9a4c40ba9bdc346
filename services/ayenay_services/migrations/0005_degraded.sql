CREATE SCHEMA health;
CREATE SCHEMA ratifier;
CREATE SCHEMA trigger;

-- Each council's latest mode_changed event.
CREATE TABLE health.modes (
    council text PRIMARY KEY,
    seq     bigint NOT NULL,
    record  bytea NOT NULL
);

-- What the probes have found. It is no part of the ledger, and changes with every round.
CREATE TABLE health.watches (
    council     text PRIMARY KEY,
    fresh_until timestamptz NOT NULL DEFAULT '-infinity',
    quorum      boolean NOT NULL DEFAULT false,
    silent      text[] NOT NULL DEFAULT '{}',
    record      bytea NOT NULL DEFAULT '{}'
) WITH (fillfactor = 10);

CREATE TABLE health.audits (
    council text PRIMARY KEY,
    record  bytea NOT NULL
);

-- The latest freeze_set event of each pattern, and budget_extended event of each council.
CREATE TABLE quorum.conditions (
    name   text PRIMARY KEY,
    seq    bigint NOT NULL,
    record bytea NOT NULL
);

-- More of the few proposals that met a missing member or went ahead without their votes.
CREATE TABLE quorum.exceptions (
    id        text COLLATE "C" PRIMARY KEY,
    audit     text NOT NULL,
    open      boolean NOT NULL,
    emergency integer,
    claim_seq bigint,
    waits_for text,
    undo      text,
    window_s  double precision,
    ruled_at  timestamptz
);
CREATE INDEX ON quorum.exceptions (id) WHERE open;
CREATE INDEX ON quorum.exceptions (emergency) WHERE emergency IS NOT NULL;

CREATE TABLE quorum.budgets (
    council  text NOT NULL,
    proposer text NOT NULL,
    episode  integer NOT NULL,
    spent    integer NOT NULL,
    PRIMARY KEY (council, proposer)
);

-- `fingerprint` is an unsalted digest of an action and its arguments, so it goes when they are erased.
CREATE TABLE quorum.objections (
    fingerprint text COLLATE "C" NOT NULL,
    seq         bigint PRIMARY KEY,
    digest      text COLLATE "C" NOT NULL,
    id          text NOT NULL,
    failed_at   timestamptz,
    FOREIGN KEY (seq, digest) REFERENCES journal.attachments ON DELETE CASCADE
);
CREATE INDEX ON quorum.objections (fingerprint, failed_at);

-- When each member last signed a vote.
CREATE TABLE quorum.work (
    member text PRIMARY KEY,
    at     timestamptz NOT NULL
) WITH (fillfactor = 10);

-- How much of each review's window is left. It runs down only while quorum is up.
CREATE TABLE ratifier.windows (
    id        text COLLATE "C" PRIMARY KEY,
    left_s    double precision NOT NULL,
    ticked_at timestamptz NOT NULL
);

CREATE TABLE trigger.position (next_seq bigint NOT NULL) WITH (fillfactor = 10);
INSERT INTO trigger.position SELECT coalesce(max(seq) + 1, 0) FROM journal.entries;

CREATE TABLE trigger.failures (
    cause  text PRIMARY KEY,
    source text NOT NULL,
    at     timestamptz NOT NULL
);
CREATE INDEX ON trigger.failures (source, at);

CREATE TABLE trigger.raised (
    trigger  text NOT NULL,
    subject  text NOT NULL,
    at       timestamptz NOT NULL,
    proposal text,
    PRIMARY KEY (trigger, subject)
);

CREATE INDEX ON journal.entries (seq) WHERE kind = 'alert_raised';

CREATE VIEW journal.conditions AS SELECT seq, record FROM health.modes UNION ALL SELECT seq, record FROM quorum.conditions;
-- The latest entry that changed the directory. A service's copy is good for as long as this stands.
CREATE VIEW journal.revision AS SELECT greatest(seq, (SELECT max(seq) FROM journal.conditions)) AS seq FROM roster.revision;
CREATE VIEW health.reach AS
SELECT council, now() < fresh_until AS fresh, quorum AND now() < fresh_until AS quorum_is_up, silent FROM health.watches;
CREATE VIEW quorum.last_work AS SELECT member, at FROM quorum.work;
CREATE VIEW quorum.emergencies AS
SELECT id, council, action, emergency AS episode FROM quorum.exceptions JOIN quorum.proposals USING (id)
WHERE emergency IS NOT NULL;
CREATE VIEW quorum.unsettled AS
SELECT id, council, proposer, claim_seq, waits_for, undo, window_s, ruled_at
FROM quorum.exceptions JOIN quorum.proposals USING (id) WHERE open AND waits_for IS NOT NULL;
CREATE OR REPLACE VIEW quorum.open_proposals AS
SELECT id FROM quorum.proposals WHERE identity IS NOT NULL UNION ALL SELECT id FROM quorum.exceptions WHERE open;

GRANT USAGE ON SCHEMA health TO ayenay_service;
GRANT SELECT ON journal.conditions, journal.revision, health.reach TO ayenay_service;
GRANT SELECT, INSERT, UPDATE ON health.modes, health.watches, health.audits TO ayenay_health;
GRANT SELECT ON quorum.last_work, quorum.emergencies TO ayenay_health;
GRANT SELECT ON quorum.unsettled TO ayenay_health, ayenay_ratifier, ayenay_quorum;
GRANT SELECT, INSERT, UPDATE ON quorum.conditions, quorum.exceptions, quorum.budgets, quorum.objections, quorum.work
    TO ayenay_quorum;
GRANT USAGE ON SCHEMA ratifier TO ayenay_ratifier;
GRANT SELECT, INSERT, UPDATE, DELETE ON ratifier.windows TO ayenay_ratifier;
GRANT USAGE ON SCHEMA trigger TO ayenay_trigger;
GRANT SELECT, INSERT, UPDATE, DELETE ON trigger.position, trigger.failures, trigger.raised TO ayenay_trigger;
