-- So that no filter of the log reads what it leaves out. Both new indexes on proposals take the place of one.
DROP INDEX quorum.proposals_action_seq_idx, quorum.proposals_execution_seq_idx;
CREATE INDEX ON quorum.proposals (action COLLATE "C", proposer, council, seq);
CREATE INDEX ON quorum.proposals (execution, seq) WHERE execution <> 'unclaimed';

CREATE INDEX ON quorum.exceptions (audit);
CREATE INDEX ON quorum.dissent (seq) WHERE dissenters <> '{}';
CREATE INDEX ON quorum.dissent (seq) WHERE to_revisit;
CREATE INDEX ON quorum.dissent (seq) WHERE shadow;

-- `quorum.dissent`, by member.
CREATE TABLE quorum.dissenters (
    member text COLLATE "C" NOT NULL,
    seq    bigint NOT NULL,
    PRIMARY KEY (member, seq)
);
INSERT INTO quorum.dissenters SELECT unnest(dissenters), seq FROM quorum.dissent;
GRANT SELECT, INSERT ON quorum.dissenters TO ayenay_quorum;
