-- Postgres's own compression takes several times as long as the rest of a commit of large arguments does.
DO $$
BEGIN
    EXECUTE 'ALTER TABLE journal.attachments ALTER body SET COMPRESSION lz4';
EXCEPTION WHEN feature_not_supported OR syntax_error THEN
    -- This Postgres was built without lz4, or is older than 14.
    NULL;
END
$$;
