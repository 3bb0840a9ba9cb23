-- What the safe defaults of the release after 0.1.0 need to remember.

-- Whether a stack's jobs may run in a sandbox: 'on', 'off' or 'undecided'. Nothing recorded how
-- earlier stacks were applied, so each that has ever begun to apply waits for an admin's choice.
ALTER TABLE stacks ADD COLUMN sandbox TEXT NOT NULL DEFAULT 'on';
UPDATE stacks SET sandbox = 'undecided' WHERE state <> 0 OR status <> 'new';

-- What a job needs of its executor, and whether the executor that took it has a sandbox.
ALTER TABLE jobs ADD COLUMN sandbox TEXT NOT NULL DEFAULT 'on';
ALTER TABLE jobs ADD COLUMN workspace TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN required_version TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN sandboxed BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE jobs SET sandbox = 'undecided' WHERE status = 'pending' AND stack IN (SELECT id FROM stacks WHERE sandbox = 'undecided');

-- PostgreSQL cannot index a long text. An address that is too long is kept here, and the key has its digest.
ALTER TABLE journal ADD COLUMN long_address TEXT NOT NULL DEFAULT '';

-- The keys of a credential that are marked as no secrets, as JSON.
ALTER TABLE credentials ADD COLUMN plain TEXT NOT NULL DEFAULT '[]';

-- The secrets that have been replaced, and must still be masked. They are sealed.
ALTER TABLE credentials ADD COLUMN former BYTEA;
ALTER TABLE stacks ADD COLUMN former BYTEA;

-- The calls that were refused for want of a right. They are kept apart from the rest of the audit log, so
-- that no number of them pushes a change out of it. Each follows the line of that log with the number "follows".
CREATE TABLE refusals (
    number  BIGINT NOT NULL PRIMARY KEY,
    follows BIGINT NOT NULL,
    time    BIGINT NOT NULL,
    token   TEXT   NOT NULL,
    address TEXT   NOT NULL,
    action  TEXT   NOT NULL,
    model   TEXT   NOT NULL,
    detail  TEXT   NOT NULL
);
