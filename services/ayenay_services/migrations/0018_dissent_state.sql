-- The log can find what was approved, or ended in any other way, over a dissent without reading every dissent.
ALTER TABLE quorum.dissent ADD state text;
UPDATE quorum.dissent SET state = proposals.state FROM quorum.proposals WHERE proposals.seq = dissent.seq;
ALTER TABLE quorum.dissent ALTER state SET NOT NULL;
CREATE INDEX ON quorum.dissent (state, seq) WHERE dissenters <> '{}';
