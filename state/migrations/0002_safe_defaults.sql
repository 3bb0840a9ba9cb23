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

-- A queue at a forge. The row stays until no pool names it, and the forge has no trace of the model left.
CREATE TABLE forges (
    model   TEXT NOT NULL REFERENCES models (uuid) ON DELETE CASCADE,
    source  TEXT NOT NULL,
    forge   TEXT NOT NULL,
    session TEXT NOT NULL,
    trouble TEXT NOT NULL,
    PRIMARY KEY (model, source)
);

-- A runner that is registered at a forge. The row outlives its machine, until the forge has removed the runner.
CREATE TABLE runners (
    model       TEXT    NOT NULL REFERENCES models (uuid) ON DELETE CASCADE,
    name        TEXT    NOT NULL,
    source      TEXT    NOT NULL,
    id          BIGINT  NOT NULL,
    machine     TEXT    NOT NULL,
    job_unknown BOOLEAN NOT NULL,
    sealed      BYTEA   NOT NULL,
    PRIMARY KEY (model, name)
);

-- A pool's share of the jobs that wait at its forge, and from when there have been any.
ALTER TABLE pools ADD COLUMN queued BIGINT NOT NULL DEFAULT 0;
ALTER TABLE pools ADD COLUMN queued_since BIGINT NOT NULL DEFAULT 0;

-- What is remembered of a removed machine, besides its history and its log.
ALTER TABLE removed ADD COLUMN name TEXT NOT NULL DEFAULT '';
ALTER TABLE removed ADD COLUMN pool TEXT NOT NULL DEFAULT '';
ALTER TABLE removed ADD COLUMN instance TEXT NOT NULL DEFAULT '';
ALTER TABLE removed ADD COLUMN created BIGINT NOT NULL DEFAULT 0;
ALTER TABLE removed ADD COLUMN claimed_by TEXT NOT NULL DEFAULT '';
ALTER TABLE removed ADD COLUMN job TEXT NOT NULL DEFAULT '{"id":""}';

-- The indexes that a roll with the strategy recreate has freed, and is to give to the next machines.
ALTER TABLE pools ADD COLUMN vacated TEXT NOT NULL DEFAULT '[]';

-- A pool's volume is 'declared'. While machines still have it, it is then 'dropped', or 'orphaned' if its pool
-- is gone. At last it is 'unwanted', until it is destroyed. The volume of a claim is 'attached' to one machine
-- instead of 'declared', and 'kept' for its user once that claim has run out.
CREATE TABLE volumes (
    model      TEXT   NOT NULL REFERENCES models (uuid) ON DELETE CASCADE,
    id         TEXT   NOT NULL,
    pool       TEXT   NOT NULL,
    path       TEXT   NOT NULL,
    stage      TEXT   NOT NULL,
    trouble    TEXT   NOT NULL,
    machine    TEXT   NOT NULL DEFAULT '',
    claimed_by TEXT   NOT NULL DEFAULT '',
    claim_name TEXT   NOT NULL DEFAULT '',
    kept_until BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (model, id)
);

-- A user's claim on a machine of a pool. Its machine is empty while it waits. Its length is in nanoseconds.
CREATE TABLE claims (
    model       TEXT    NOT NULL REFERENCES models (uuid) ON DELETE CASCADE,
    claimed_by  TEXT    NOT NULL,
    name        TEXT    NOT NULL,
    id          TEXT    NOT NULL,
    pool        TEXT    NOT NULL,
    machine     TEXT    NOT NULL,
    began       BIGINT  NOT NULL,
    length      BIGINT  NOT NULL,
    lease       BIGINT  NOT NULL,
    one_command BOOLEAN NOT NULL,
    PRIMARY KEY (model, claimed_by, name)
) /* clustered */;

-- What an hour of a machine with this definition costs, in millionths. It is 0 if that is not known.
ALTER TABLE recipes ADD COLUMN price BIGINT NOT NULL DEFAULT 0;

-- The time that instances have run, in milliseconds. A row sums up the spans that began in one hour, and ended in one hour.
CREATE TABLE machine_time (
    model      TEXT   NOT NULL REFERENCES models (uuid) ON DELETE CASCADE,
    ended_hour BIGINT NOT NULL,
    began_hour BIGINT NOT NULL,
    pool       TEXT   NOT NULL,
    added_by   TEXT   NOT NULL,
    price      BIGINT NOT NULL,
    began      BIGINT NOT NULL,
    ended      BIGINT NOT NULL,
    machines   BIGINT NOT NULL,
    total      BIGINT NOT NULL,
    busy       BIGINT NOT NULL,
    PRIMARY KEY (model, ended_hour, began_hour, pool, added_by, price)
) /* clustered */;

-- The load of the pools that follow demand, whenever it has changed in the last hours.
CREATE TABLE pool_samples (
    model    TEXT   NOT NULL REFERENCES models (uuid) ON DELETE CASCADE,
    pool     TEXT   NOT NULL,
    time     BIGINT NOT NULL,
    waiting  BIGINT NOT NULL,
    busy     BIGINT NOT NULL,
    machines BIGINT NOT NULL,
    PRIMARY KEY (model, pool, time)
) /* clustered */;

-- A stack's policy. check_every is in nanoseconds, and is 0 for never.
ALTER TABLE stacks ADD COLUMN approvals BIGINT NOT NULL DEFAULT 0;
ALTER TABLE stacks ADD COLUMN protect BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE stacks ADD COLUMN open_plans BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE stacks ADD COLUMN auto_apply BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE stacks ADD COLUMN check_every BIGINT NOT NULL DEFAULT 0;
ALTER TABLE stacks ADD COLUMN check_due BIGINT NOT NULL DEFAULT 0;
ALTER TABLE stacks ADD COLUMN drifted BOOLEAN NOT NULL DEFAULT FALSE;

-- Whether a fleet file has declared the stack, who changed its definition last, and who has done so since its last apply.
ALTER TABLE stacks ADD COLUMN in_fleet BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE stacks ADD COLUMN changed_by TEXT NOT NULL DEFAULT '';
ALTER TABLE stacks ADD COLUMN authors TEXT NOT NULL DEFAULT '[]';

-- The digest of the definition that auto-apply need not try again, and its plan of that.
ALTER TABLE stacks ADD COLUMN auto_tried TEXT NOT NULL DEFAULT '';
ALTER TABLE stacks ADD COLUMN auto_plan BIGINT NOT NULL DEFAULT 0;

-- The job whose settings the resources follow: the latest that applied, if it succeeded and covered the whole stack.
ALTER TABLE stacks ADD COLUMN last_applied BIGINT NOT NULL DEFAULT 0;
UPDATE stacks SET last_applied = COALESCE((SELECT MAX(id) FROM jobs WHERE jobs.stack = stacks.id AND applying), 0);
UPDATE stacks SET last_applied = 0 WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE jobs.id = stacks.last_applied
    AND kind = 'apply' AND jobs.status = 'succeeded' AND options NOT LIKE '%"targets"%' AND options NOT LIKE '%"refresh_only"%');

-- The outputs of a state, sealed, so that other stacks can read them without the whole file. Earlier states have none here.
ALTER TABLE states ADD COLUMN outputs BYTEA;

ALTER TABLE jobs ADD COLUMN purpose TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN waiting BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE jobs ADD COLUMN behind BIGINT NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN edits BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE jobs ADD COLUMN commit_id TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN approved_by TEXT NOT NULL DEFAULT '[]';
ALTER TABLE jobs ADD COLUMN discarded_by TEXT NOT NULL DEFAULT '';
CREATE INDEX jobs_waiting ON jobs (model) WHERE waiting;
CREATE INDEX jobs_to_claim ON jobs (status, id) WHERE status = 'pending' AND NOT waiting AND purpose <> 'check';
CREATE INDEX checks_to_claim ON jobs (status, id) WHERE status = 'pending' AND NOT waiting AND purpose = 'check';

-- A version of a stack's own source. The stacks of one model share an archive that has the same content.
ALTER TABLE templates ADD COLUMN archive BIGINT NOT NULL DEFAULT 0;
ALTER TABLE templates ADD COLUMN fingerprint TEXT NOT NULL DEFAULT '';
ALTER TABLE templates ADD COLUMN commit_id TEXT NOT NULL DEFAULT '';
UPDATE templates SET archive = id;
ALTER TABLE archives ADD COLUMN content TEXT NOT NULL DEFAULT '';
CREATE INDEX archives_by_content ON archives (content) WHERE content <> '';

-- A grant to one stack, which need not exist yet.
CREATE TABLE stack_grants (
    credential TEXT NOT NULL REFERENCES credentials (name) ON DELETE CASCADE,
    model      TEXT NOT NULL REFERENCES models (uuid) ON DELETE CASCADE,
    stack      TEXT NOT NULL,
    PRIMARY KEY (credential, model, stack)
);

-- Why an output that a pool takes has no value.
ALTER TABLE pools ADD COLUMN missing_output TEXT NOT NULL DEFAULT '';

-- What a model's webhook has been told of, and when.
CREATE TABLE sent_alerts (
    model   TEXT   NOT NULL REFERENCES models (uuid) ON DELETE CASCADE,
    subject TEXT   NOT NULL,
    time    BIGINT NOT NULL,
    PRIMARY KEY (model, subject)
);

-- The audience of a stack's identity tokens, whether a job gets those, and the issuer that they name.
ALTER TABLE stacks ADD COLUMN audience TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN has_identity BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE controller ADD COLUMN issuer TEXT NOT NULL DEFAULT '';

-- The keys that sign identity tokens, in the order of their use. retired is 0 until a key has been rotated out.
CREATE TABLE identity_keys (
    number  BIGINT NOT NULL PRIMARY KEY,
    sealed  BYTEA  NOT NULL,
    created BIGINT NOT NULL,
    retired BIGINT NOT NULL
);

-- What plain engines need of a stack: where their runs are, who reads its sensitive outputs, and its workspace's tags.
ALTER TABLE stacks ADD COLUMN runs_locally BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE stacks ADD COLUMN readers TEXT NOT NULL DEFAULT '';
CREATE INDEX stacks_with_readers ON stacks (model, name) WHERE readers <> '';
ALTER TABLE stacks ADD COLUMN labels TEXT NOT NULL DEFAULT '[]';

-- A user's lock on a stack. lock_hash is that of the secret of the token which took it.
ALTER TABLE stacks ADD COLUMN locked_by TEXT NOT NULL DEFAULT '';
ALTER TABLE stacks ADD COLUMN locked_since BIGINT NOT NULL DEFAULT 0;
ALTER TABLE stacks ADD COLUMN lock_hash TEXT NOT NULL DEFAULT '';
-- The version of the state when the lock was taken, and the locks that have been broken, in JSON.
ALTER TABLE stacks ADD COLUMN locked_state BIGINT NOT NULL DEFAULT 0;
ALTER TABLE stacks ADD COLUMN broken_locks TEXT NOT NULL DEFAULT '[]';

ALTER TABLE jobs ADD COLUMN behind_lock_of TEXT NOT NULL DEFAULT '';

-- What a plain engine wants of a plan, and whether it has gone on to follow the apply.
ALTER TABLE jobs ADD COLUMN run_mode TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN apply_followed BOOLEAN NOT NULL DEFAULT FALSE;

-- A directory that a plain engine sends for a run. sealed is null until it has come, and again once a run has taken it.
CREATE TABLE uploads (
    id          TEXT    NOT NULL PRIMARY KEY,
    stack       TEXT    NOT NULL REFERENCES stacks (id) ON DELETE CASCADE,
    created     BIGINT  NOT NULL,
    created_by  TEXT    NOT NULL,
    speculative BOOLEAN NOT NULL,
    received    BOOLEAN NOT NULL,
    sealed      BYTEA
);
CREATE INDEX uploads_of_stack ON uploads (stack, created);

-- A large state goes on here, after the part that its own row has. size is 0 for a state of release 0.1.0, which is one part.
ALTER TABLE states ADD COLUMN size BIGINT NOT NULL DEFAULT 0;
CREATE TABLE state_parts (
    stack  TEXT   NOT NULL,
    number BIGINT NOT NULL,
    start  BIGINT NOT NULL,
    sealed BYTEA  NOT NULL,
    PRIMARY KEY (stack, number, start),
    FOREIGN KEY (stack, number) REFERENCES states (stack, number) ON DELETE CASCADE
);

-- Where a state comes from, in JSON, so that the next can follow it unread. It is empty for a state of release 0.1.0.
ALTER TABLE states ADD COLUMN origin TEXT NOT NULL DEFAULT '{}';

-- The settings of single sign-on, in JSON. They are null while it is off.
ALTER TABLE controller ADD COLUMN sso TEXT NOT NULL DEFAULT 'null';

-- Everybody who has ever signed in. A person keeps the first name, whatever the provider calls them later.
CREATE TABLE people (
    name    TEXT NOT NULL PRIMARY KEY,
    issuer  TEXT NOT NULL,
    subject TEXT NOT NULL,
    UNIQUE (issuer, subject)
);

-- The logins of people. Until opened is set, hash is that of a code, which is good until code_expires.
CREATE TABLE logins (
    hash         BYTEA   NOT NULL PRIMARY KEY,
    person       TEXT    NOT NULL REFERENCES people (name),
    grants       TEXT    NOT NULL,
    challenge    TEXT    NOT NULL,
    opened       BOOLEAN NOT NULL,
    created      BIGINT  NOT NULL,
    code_expires BIGINT  NOT NULL,
    expires      BIGINT  NOT NULL
);

-- How many of the machines on a model's cloud each pool has in each zone. The machines of an older model are counted
-- when its provisioner first starts.
CREATE TABLE zone_counts (
    model    TEXT   NOT NULL REFERENCES models (uuid) ON DELETE CASCADE,
    pool     TEXT   NOT NULL,
    zone     TEXT   NOT NULL,
    machines BIGINT NOT NULL,
    PRIMARY KEY (model, pool, zone)
) /* clustered */;
ALTER TABLE owners ADD COLUMN zones_counted BOOLEAN NOT NULL DEFAULT TRUE;
UPDATE owners SET zones_counted = FALSE;
