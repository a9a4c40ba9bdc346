-- So that the log finds what is rare without reading all that is common.
CREATE INDEX ON quorum.proposals (state, seq) WHERE state <> 'approved';
CREATE INDEX ON quorum.proposals (execution, seq) WHERE execution IN ('failed', 'unknown');
CREATE INDEX ON quorum.proposals (action COLLATE "C", seq);
