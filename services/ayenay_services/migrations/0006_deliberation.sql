-- What `log` filters by, for the proposals that have any of it. Nothing here is still sealed.
CREATE TABLE quorum.dissent (
    seq        bigint PRIMARY KEY,
    dissenters text[] NOT NULL,
    to_revisit boolean NOT NULL,
    shadow     boolean NOT NULL
);

-- The changes of the policy and the members that a council has approved, and whose proposer is making them now.
CREATE VIEW quorum.claimed_changes AS
SELECT id, proposer, stored ->> 'fingerprint' AS fingerprint,
       (stored #>> '{proposal,opened,policy_version}')::integer AS policy_version
FROM quorum.proposals, LATERAL (SELECT convert_from(record, 'UTF8')::json) AS parsed (stored)
WHERE state = 'approved' AND execution = 'claimed' AND action LIKE 'ayenay.%';

CREATE TABLE roster.grants_used (id text COLLATE "C" PRIMARY KEY);

GRANT SELECT, INSERT, UPDATE ON quorum.dissent TO ayenay_quorum;
GRANT SELECT ON quorum.claimed_changes TO ayenay_roster;
GRANT SELECT, INSERT ON roster.grants_used TO ayenay_roster;
