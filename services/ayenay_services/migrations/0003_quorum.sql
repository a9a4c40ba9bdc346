CREATE SCHEMA quorum;

-- `record` is the whole state, as JSON. The other columns repeat parts of it for look-up.
CREATE TABLE quorum.proposals (
    id        text COLLATE "C" PRIMARY KEY,
    seq       bigint NOT NULL UNIQUE,
    opened_at timestamptz NOT NULL,
    proposer  text NOT NULL,
    action    text NOT NULL,
    council   text NOT NULL,
    key       text COLLATE "C",
    state     text NOT NULL,
    execution text NOT NULL,
    due_at    timestamptz,
    -- The entry that began the open round, if there is one.
    round_seq bigint,
    awaited   text[] NOT NULL,
    -- A digest of the proposer and the content. It is unsalted, so it is kept only while the proposal is live.
    identity  bytea,
    record    bytea NOT NULL
) WITH (fillfactor = 70);
CREATE UNIQUE INDEX ON quorum.proposals (key) WHERE key IS NOT NULL;
CREATE INDEX ON quorum.proposals (identity) WHERE identity IS NOT NULL;
CREATE INDEX ON quorum.proposals (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ON quorum.proposals (seq) WHERE round_seq IS NOT NULL;

CREATE TABLE quorum.undecided (
    proposer text PRIMARY KEY,
    count    integer NOT NULL
) WITH (fillfactor = 10);

CREATE VIEW quorum.open_rounds AS SELECT id, round_seq FROM quorum.proposals WHERE round_seq IS NOT NULL;
CREATE VIEW quorum.open_proposals AS SELECT id FROM quorum.proposals WHERE identity IS NOT NULL;

GRANT SELECT ON quorum.open_rounds, quorum.open_proposals TO ayenay_service;
GRANT USAGE ON SCHEMA quorum TO ayenay_service;
GRANT SELECT, INSERT, UPDATE ON quorum.proposals, quorum.undecided TO ayenay_quorum;
GRANT SELECT ON journal.attachments TO ayenay_quorum;
