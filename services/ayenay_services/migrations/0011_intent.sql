CREATE SCHEMA intent;

CREATE TABLE intent.intents (
    id      text COLLATE "C" PRIMARY KEY,
    seq     bigint NOT NULL UNIQUE,
    asker   text NOT NULL,
    parties text[] NOT NULL,
    -- The members with a task in hand.
    waiting text[] NOT NULL,
    due_at  timestamptz,
    record  bytea NOT NULL
);
CREATE INDEX ON intent.intents (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ON intent.intents USING gin (parties);

CREATE OR REPLACE VIEW ledger.open_rounds AS
    TABLE quorum.open_rounds UNION ALL SELECT id, seq FROM consult.consultations WHERE due_at IS NOT NULL
    UNION ALL SELECT id, seq FROM intent.intents WHERE due_at IS NOT NULL;
CREATE OR REPLACE VIEW ledger.open_records AS
    TABLE quorum.open_proposals UNION ALL TABLE tone.open_messages UNION ALL TABLE notifier.undelivered
    UNION ALL SELECT id FROM consult.consultations WHERE due_at IS NOT NULL
    UNION ALL SELECT id FROM intent.intents WHERE due_at IS NOT NULL;

GRANT USAGE ON SCHEMA intent TO ayenay_intent;
GRANT SELECT, INSERT, UPDATE ON intent.intents TO ayenay_intent;
GRANT SELECT ON journal.attachments TO ayenay_intent;
