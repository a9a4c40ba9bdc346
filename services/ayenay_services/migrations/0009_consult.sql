CREATE SCHEMA consult;

-- `due_at` is when the service next looks at one by itself. It is null once the consultation has ended.
CREATE TABLE consult.consultations (
    id      text COLLATE "C" PRIMARY KEY,
    seq     bigint NOT NULL UNIQUE,
    asker   text NOT NULL,
    parties text[] NOT NULL,
    waiting text[] NOT NULL,
    turn    integer NOT NULL,
    due_at  timestamptz,
    -- The digest of its last summa, once it has ended.
    summa   text,
    record  bytea NOT NULL
);
CREATE INDEX ON consult.consultations (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ON consult.consultations USING gin (parties);

CREATE VIEW consult.summas AS SELECT id, summa, parties FROM consult.consultations WHERE summa IS NOT NULL;

-- A sealed entry after `round_seq` stays unread.
CREATE VIEW ledger.open_rounds AS
    TABLE quorum.open_rounds UNION ALL SELECT id, seq FROM consult.consultations WHERE due_at IS NOT NULL;
-- Their texts cannot be erased yet.
CREATE VIEW ledger.open_records AS
    TABLE quorum.open_proposals UNION ALL TABLE tone.open_messages UNION ALL TABLE notifier.undelivered
    UNION ALL SELECT id FROM consult.consultations WHERE due_at IS NOT NULL;

GRANT USAGE ON SCHEMA consult TO ayenay_consult, ayenay_quorum;
GRANT SELECT, INSERT, UPDATE ON consult.consultations TO ayenay_consult;
GRANT SELECT ON journal.attachments TO ayenay_consult;
GRANT SELECT ON consult.summas TO ayenay_quorum;
GRANT SELECT ON ledger.open_rounds, ledger.open_records TO ayenay_ledger;
