-- All of this follows from the ledger, and can be worked out from it again.
CREATE SCHEMA trust;

CREATE TABLE trust.position (next_seq bigint NOT NULL, breaker_until timestamptz);
INSERT INTO trust.position VALUES (0, NULL);

-- It has a row while a rebuild is wanted or under way.
CREATE TABLE trust.rebuild (wanted boolean PRIMARY KEY);

-- `alpha` and `beta` are as of `day`, which counts from 1970 in UTC.
CREATE TABLE trust.accounts (
    member      text PRIMARY KEY,
    prior_alpha double precision NOT NULL,
    prior_beta  double precision NOT NULL,
    alpha       double precision NOT NULL,
    beta        double precision NOT NULL,
    day         integer NOT NULL,
    weight      integer NOT NULL CHECK (weight >= 0),
    record      bytea NOT NULL
);

-- What has been spent on each proposal's result, so that stronger evidence can take it back.
CREATE TABLE trust.results (proposal text COLLATE "C" PRIMARY KEY, record bytea NOT NULL);

-- What one entry did to one member.
CREATE TABLE trust.changes (member text, seq bigint, record bytea NOT NULL, PRIMARY KEY (member, seq));

-- From 0 to 1: a member's recent success at an action. With no row it is a half.
CREATE TABLE trust.affinities (action text, member text, weight double precision NOT NULL, PRIMARY KEY (action, member));

-- A voter's earned weight, in thousandths. One with no row has none.
CREATE VIEW trust.weights AS SELECT member, weight FROM trust.accounts;

CREATE VIEW trust.clock AS
SELECT greatest(now(), (SELECT at FROM journal.entries ORDER BY seq DESC LIMIT 1)) AS now;

-- The mean of a member's trust today, faded as in trust/beta.py. With no row it is a half.
CREATE VIEW trust.scores AS
SELECT member,
       (prior_alpha + (alpha - prior_alpha) * kept)
       / (prior_alpha + prior_beta + (alpha + beta - prior_alpha - prior_beta) * kept) AS score
FROM trust.accounts, trust.clock,
     power(0.5, greatest(0, floor(date_part('epoch', clock.now) / 86400) - day) / 90) AS kept;

GRANT USAGE ON SCHEMA trust TO ayenay_service;
GRANT SELECT ON trust.weights, trust.scores, trust.affinities TO ayenay_service;
GRANT SELECT ON trust.clock TO ayenay_trust;
GRANT SELECT, INSERT, UPDATE, DELETE
ON trust.position, trust.rebuild, trust.accounts, trust.results, trust.changes, trust.affinities TO ayenay_trust;
