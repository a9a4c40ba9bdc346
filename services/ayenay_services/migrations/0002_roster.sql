CREATE SCHEMA roster;

CREATE TABLE roster.members (
    name   text PRIMARY KEY,
    record bytea NOT NULL
);

-- Every key ever enrolled. None is used twice, and the broker refuses those that are retired.
CREATE TABLE roster.keys (
    broker  text PRIMARY KEY,
    ballot  bytea NOT NULL UNIQUE,
    retired boolean NOT NULL
);

CREATE TABLE roster.policies (
    version integer PRIMARY KEY,
    body    bytea NOT NULL
);

-- The roster's latest entry.
CREATE TABLE roster.revision (seq bigint NOT NULL);
INSERT INTO roster.revision VALUES (-1);

CREATE VIEW roster.directory AS
SELECT ARRAY(SELECT record FROM roster.members) AS members,
       coalesce(latest.version, 0) AS policy_version,
       coalesce(latest.body, '') AS policy
FROM roster.revision
LEFT JOIN (SELECT * FROM roster.policies ORDER BY version DESC LIMIT 1) AS latest ON true;

GRANT USAGE ON SCHEMA roster TO ayenay_service;
GRANT SELECT ON roster.directory TO ayenay_service;
GRANT SELECT, INSERT, UPDATE ON roster.members, roster.keys TO ayenay_roster;
GRANT SELECT, INSERT ON roster.policies TO ayenay_roster;
GRANT UPDATE ON roster.revision TO ayenay_roster;
