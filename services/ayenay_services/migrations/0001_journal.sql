-- The ledger. Services may add to it and read it; no service role can change or remove an entry.
CREATE SCHEMA journal;

CREATE TABLE journal.entries (
    seq    bigint PRIMARY KEY,
    at     timestamptz NOT NULL,
    kind   text NOT NULL,
    topic  text COLLATE "C",
    sealed boolean NOT NULL,
    body   bytea NOT NULL
);
CREATE INDEX ON journal.entries (topic) WHERE topic IS NOT NULL;

-- The only place that holds free text. It is bytea because text cannot hold a NUL.
CREATE TABLE journal.attachments (
    seq    bigint NOT NULL,
    digest text COLLATE "C" NOT NULL,
    salt   text NOT NULL,
    body   bytea NOT NULL,
    PRIMARY KEY (seq, digest)
);

GRANT USAGE ON SCHEMA journal TO ayenay_service;
GRANT SELECT, INSERT ON journal.entries TO ayenay_service;
GRANT INSERT ON journal.attachments TO ayenay_service;
GRANT SELECT ON public.migrations TO ayenay_service;
