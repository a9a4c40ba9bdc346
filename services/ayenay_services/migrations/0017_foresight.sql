-- Fails a write that had no read before it, and whose writer took the ledger to be other than it is.
CREATE FUNCTION journal.out_of_date() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'a batch was out of date, so it is read and written again; nothing is lost'
        USING ERRCODE = 'serialization_failure';
END
$$;
