-- The trace in which a message was sent, so that its delivery can join it.
ALTER TABLE tone.messages ADD trace text;
CREATE VIEW tone.traces AS SELECT id, trace FROM tone.messages;

GRANT USAGE ON SCHEMA tone TO ayenay_notifier;
GRANT SELECT ON tone.traces TO ayenay_notifier;
