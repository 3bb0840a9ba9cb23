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

-- The round in which a pool ends only a few silent machines: when it began, and how many it has ended.
ALTER TABLE pools ADD COLUMN silence_began BIGINT NOT NULL DEFAULT 0;
ALTER TABLE pools ADD COLUMN silence_ended BIGINT NOT NULL DEFAULT 0;

-- How many jobs are said to wait for a pool's machines, and when that figure lapses.
ALTER TABLE pools ADD COLUMN waiting BIGINT NOT NULL DEFAULT 0;
ALTER TABLE pools ADD COLUMN waiting_until BIGINT NOT NULL DEFAULT 0;

-- Nothing says who began the removals that are under way. Those of a pool's machines are taken for the pool's, which a pause holds.
UPDATE machines SET detail = '{"unasked":true,' || SUBSTR(detail, 2)
    WHERE life <> 'alive' AND detail NOT LIKE '%"force":true%' AND detail NOT LIKE '%"keep":true%'
    AND EXISTS (SELECT 1 FROM pools WHERE pools.model = machines.model AND pools.name = machines.pool);

-- A retired attempt counts as spending for as long as its outcome is 'unknown' or 'leftover'.
ALTER TABLE attempts ADD COLUMN pool TEXT NOT NULL DEFAULT '';
ALTER TABLE attempts ADD COLUMN zone TEXT NOT NULL DEFAULT '';
ALTER TABLE attempts ADD COLUMN outcome TEXT NOT NULL DEFAULT '';
ALTER TABLE attempts ADD COLUMN ended BIGINT NOT NULL DEFAULT 0;
CREATE INDEX attempts_unsettled ON attempts (model) WHERE outcome <> '';
UPDATE attempts SET pool = (SELECT pool FROM machines WHERE machines.model = attempts.model AND machines.id = attempts.machine)
    WHERE retired IS NULL AND EXISTS (SELECT 1 FROM machines WHERE machines.model = attempts.model AND machines.id = attempts.machine);

-- The instance id that a start has returned while another machine still has it on record.
ALTER TABLE attempts ADD COLUMN claimed TEXT NOT NULL DEFAULT '';
CREATE INDEX attempts_by_claim ON attempts (claimed) WHERE claimed <> '';

-- An instance that is only kept because it could not be destroyed. It may end with its host.
ALTER TABLE ledger ADD COLUMN unwanted BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE ledger SET unwanted = TRUE WHERE message LIKE 'it could not be destroyed%';
