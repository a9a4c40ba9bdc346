CREATE SCHEMA tone;

-- `due_at` is when the gate next looks at a message by itself. The text is with entry `seq`.
CREATE TABLE tone.messages (
    id         text COLLATE "C" PRIMARY KEY,
    seq        bigint NOT NULL,
    sender     text NOT NULL,
    channel    text NOT NULL,
    state      text NOT NULL,
    -- When it was sent, if it is held for want of a review.
    unreviewed timestamptz,
    due_at     timestamptz,
    record     bytea NOT NULL
);
CREATE INDEX ON tone.messages (unreviewed) WHERE unreviewed IS NOT NULL;
CREATE INDEX ON tone.messages (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ON tone.messages (seq) WHERE state = 'held';
CREATE INDEX ON tone.messages (channel, seq) WHERE state = 'cleared';

-- When a person was last told that held messages are piling up.
CREATE TABLE tone.notice (at timestamptz NOT NULL);
INSERT INTO tone.notice VALUES ('-infinity');

CREATE VIEW tone.open_messages AS SELECT id FROM tone.messages WHERE state IN ('in_review', 'held');

GRANT USAGE ON SCHEMA tone TO ayenay_tone, ayenay_ledger;
GRANT SELECT, INSERT, UPDATE ON tone.messages, tone.notice TO ayenay_tone;
GRANT SELECT ON journal.attachments TO ayenay_tone;
GRANT SELECT ON tone.open_messages TO ayenay_ledger;
