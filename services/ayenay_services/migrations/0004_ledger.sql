CREATE SCHEMA ledger;

CREATE TABLE ledger.position (next_seq bigint NOT NULL) WITH (fillfactor = 10);
INSERT INTO ledger.position VALUES (0);

-- The Merkle tree. A tile holds up to 256 hashes: leaves at level 0, and above that the roots of full tiles.
CREATE TABLE ledger.tiles (
    level  integer NOT NULL,
    index  bigint NOT NULL,
    hashes bytea NOT NULL,
    PRIMARY KEY (level, index)
);
ALTER TABLE ledger.tiles ALTER hashes SET STORAGE EXTERNAL;

-- The latest checkpoint, and the handovers that lead to the key that signed it.
CREATE TABLE ledger.checkpoint (note text, handovers text[] NOT NULL) WITH (fillfactor = 10);
INSERT INTO ledger.checkpoint VALUES (NULL, '{}');

CREATE INDEX ON journal.entries (seq) WHERE kind = 'attachment_erased';
CREATE INDEX ON journal.entries (seq) WHERE kind = 'log_key_rotated';

GRANT USAGE ON SCHEMA ledger TO ayenay_ledger;
GRANT SELECT, UPDATE ON ledger.position, ledger.checkpoint TO ayenay_ledger;
GRANT SELECT, INSERT, UPDATE ON ledger.tiles TO ayenay_ledger;
GRANT SELECT, DELETE ON journal.attachments TO ayenay_ledger;
