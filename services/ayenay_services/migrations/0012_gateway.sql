CREATE SCHEMA gateway;

-- The latest gateway_key_set event.
CREATE TABLE gateway.key (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    seq      bigint NOT NULL,
    record   bytea NOT NULL
);

CREATE OR REPLACE VIEW journal.conditions AS
SELECT seq, record FROM health.modes
UNION ALL SELECT seq, record FROM quorum.conditions
UNION ALL SELECT seq, record FROM gateway.key;

-- `ballot` is the key that its member had when the token was issued.
CREATE TABLE gateway.tokens (
    id         text COLLATE "C" PRIMARY KEY,
    hash       bytea NOT NULL UNIQUE,
    member     text NOT NULL,
    ballot     bytea NOT NULL,
    label      text,
    issued_at  timestamptz NOT NULL,
    expires_at timestamptz,
    revoked    boolean NOT NULL
);
CREATE INDEX ON gateway.tokens (member);

-- Revoking a member and rotating its keys both retire that key, and so end its tokens in the same commit.
CREATE VIEW gateway.token_states AS
SELECT tokens.*,
       CASE WHEN revoked THEN 'revoked' WHEN retired THEN 'retired' WHEN expires_at <= now() THEN 'expired'
            ELSE 'live' END AS state
FROM gateway.tokens JOIN roster.keys USING (ballot);

GRANT USAGE ON SCHEMA gateway TO ayenay_gateway;
GRANT SELECT, INSERT, UPDATE ON gateway.key, gateway.tokens TO ayenay_gateway;
GRANT SELECT ON gateway.token_states TO ayenay_gateway;
