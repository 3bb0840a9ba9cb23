-- Times are milliseconds since 1970, with 0 for never. Lists and maps are JSON.

-- The one row that all controllers of the database share.
CREATE TABLE controller (
    uuid      TEXT   NOT NULL PRIMARY KEY,
    -- Tells the right key from any other.
    key_check TEXT   NOT NULL,
    -- The number of the latest term, and the id of the latest job.
    terms     BIGINT NOT NULL DEFAULT 0,
    jobs      BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE peers (
    name      TEXT   NOT NULL PRIMARY KEY,
    version   TEXT   NOT NULL,
    addresses TEXT   NOT NULL,
    direct    TEXT   NOT NULL,
    -- 0 while it holds no lease.
    term      BIGINT NOT NULL,
    -- New each time that it opens the database.
    run       TEXT   NOT NULL
);

-- Apart from peers, so that a renewal waits for no other transaction.
CREATE TABLE pulses (
    term  BIGINT NOT NULL PRIMARY KEY,
    beats BIGINT NOT NULL
);

-- Who is connected to the controller with a term. Only PostgreSQL has rows here, and in changes.
CREATE TABLE presence (
    subject   TEXT   NOT NULL,
    term      BIGINT NOT NULL,
    since     BIGINT NOT NULL,
    executors TEXT   NOT NULL,
    PRIMARY KEY (subject, term)
);

-- What each transaction has for the watchers, numbered without gaps in the order of their commits.
CREATE TABLE changes (
    number  BIGINT NOT NULL PRIMARY KEY,
    notices BYTEA  NOT NULL
);

-- The agents that users added, for every controller to hand out.
CREATE TABLE binaries (
    sha256  TEXT   NOT NULL PRIMARY KEY,
    slot    TEXT   NOT NULL UNIQUE,
    content BYTEA  NOT NULL
);

CREATE TABLE tokens (
    name       TEXT   NOT NULL,
    -- Empty unless a controller made it for itself.
    controller TEXT   NOT NULL,
    role       TEXT   NOT NULL,
    tags       TEXT   NOT NULL,
    models     TEXT   NOT NULL,
    created    BIGINT NOT NULL,
    expires    BIGINT NOT NULL,
    hash       BYTEA  NOT NULL UNIQUE,
    PRIMARY KEY (name, controller)
);

-- The logins of dashboards, and the codes of the links that have not been opened yet.
CREATE TABLE sessions (
    hash       BYTEA   NOT NULL PRIMARY KEY,
    token      TEXT    NOT NULL,
    controller TEXT    NOT NULL,
    opened     BOOLEAN NOT NULL,
    expires    BIGINT  NOT NULL,
    FOREIGN KEY (token, controller) REFERENCES tokens (name, controller) ON DELETE CASCADE
);

CREATE TABLE audit (
    number  BIGINT NOT NULL PRIMARY KEY,
    time    BIGINT NOT NULL,
    token   TEXT   NOT NULL,
    address TEXT   NOT NULL,
    action  TEXT   NOT NULL,
    model   TEXT   NOT NULL,
    detail  TEXT   NOT NULL
);

-- The answers to calls that create, so that a repeat creates nothing.
CREATE TABLE requests (
    id      TEXT   NOT NULL PRIMARY KEY,
    answer  TEXT   NOT NULL,
    created BIGINT NOT NULL
);
CREATE INDEX requests_by_age ON requests (created);

CREATE TABLE credentials (
    name   TEXT  NOT NULL PRIMARY KEY,
    keys   TEXT  NOT NULL,
    sealed BYTEA NOT NULL
);

CREATE TABLE clouds (
    name       TEXT   NOT NULL PRIMARY KEY,
    type       TEXT   NOT NULL,
    settings   TEXT   NOT NULL,
    credential TEXT   REFERENCES credentials (name),
    controller TEXT   NOT NULL,
    revision   BIGINT NOT NULL
);

-- A dead model has no name and no cloud. It stays for a while, so that what it
-- left behind can be listed.
CREATE TABLE models (
    uuid         TEXT    NOT NULL PRIMARY KEY,
    name         TEXT    UNIQUE,
    cloud        TEXT    REFERENCES clouds (name),
    life         TEXT    NOT NULL,
    life_since   BIGINT  NOT NULL,
    forced       BOOLEAN NOT NULL,
    paused       BOOLEAN NOT NULL,
    -- From a restore until it is resumed, if the original may still use its machines or stacks.
    restored     BOOLEAN NOT NULL,
    suspension   TEXT    NOT NULL,
    config       TEXT    NOT NULL,
    applied_keys TEXT    NOT NULL,
    -- The controller that runs its workers. The fence rises each time that they must start anew.
    holder       TEXT    NOT NULL,
    fence        BIGINT  NOT NULL
);

CREATE TABLE grants (
    credential TEXT NOT NULL REFERENCES credentials (name) ON DELETE CASCADE,
    model      TEXT NOT NULL REFERENCES models (uuid) ON DELETE CASCADE,
    PRIMARY KEY (credential, model)
);

CREATE TABLE pools (
    model      TEXT   NOT NULL REFERENCES models (uuid) ON DELETE CASCADE,
    name       TEXT   NOT NULL,
    count      BIGINT NOT NULL,
    created    BIGINT NOT NULL,
    generation BIGINT NOT NULL,
    upkeep     TEXT   NOT NULL,
    -- That of its machines, and then those of their containers.
    kinds      TEXT   NOT NULL,
    setbacks   TEXT   NOT NULL,
    PRIMARY KEY (model, name)
);

-- The work of each kind that a pool has, or that a machine still is.
CREATE TABLE recipes (
    model       TEXT    NOT NULL REFERENCES models (uuid) ON DELETE CASCADE,
    pool        TEXT    NOT NULL,
    definition  TEXT    NOT NULL,
    container   BOOLEAN NOT NULL,
    declared    BOOLEAN NOT NULL,
    blank       BOOLEAN NOT NULL,
    runs        BOOLEAN NOT NULL,
    terms       TEXT    NOT NULL,
    credentials TEXT    NOT NULL,
    sealed      BYTEA   NOT NULL,
    PRIMARY KEY (model, pool, definition)
);

-- One row for each provisioner: the model's cloud, or a container type on a host.
CREATE TABLE owners (
    model       TEXT   NOT NULL REFERENCES models (uuid) ON DELETE CASCADE,
    owner       TEXT   NOT NULL,
    host        TEXT   NOT NULL,
    next_number BIGINT NOT NULL DEFAULT 0,
    requested   BIGINT NOT NULL DEFAULT 0,
    answered    BIGINT NOT NULL DEFAULT 0,
    sweep_error TEXT   NOT NULL DEFAULT '',
    -- A clock that only runs while sweeps succeed.
    swept       BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (model, owner)
);
CREATE INDEX owners_by_host ON owners (model, host);

CREATE TABLE machines (
    model           TEXT NOT NULL REFERENCES models (uuid),
    id              TEXT NOT NULL,
    owner           TEXT NOT NULL,
    pool            TEXT NOT NULL,
    definition      TEXT NOT NULL,
    life            TEXT NOT NULL,
    token           TEXT NOT NULL,
    instance        TEXT NOT NULL,
    instance_status TEXT NOT NULL,
    agent_status    TEXT NOT NULL,
    -- All that no query looks at. A column costs more to read than a key of JSON does.
    detail          TEXT NOT NULL,
    PRIMARY KEY (model, id)
) /* clustered */;
CREATE INDEX machines_by_owner ON machines (model, owner);
CREATE INDEX machines_by_pool ON machines (model, pool) WHERE pool <> '';
CREATE UNIQUE INDEX machines_by_instance ON machines (instance, owner, model) WHERE instance <> '';

-- Every token that was minted. One that no machine has as current is retired.
CREATE TABLE attempts (
    token   TEXT    NOT NULL PRIMARY KEY,
    model   TEXT    NOT NULL,
    owner   TEXT    NOT NULL,
    machine TEXT    NOT NULL,
    -- The owner's swept clock when the token was retired.
    retired BIGINT,
    -- An instance with this token is to be kept.
    spared  BOOLEAN NOT NULL DEFAULT FALSE,
    -- Its stack has been applied again, so one more agent may join.
    armed   BOOLEAN NOT NULL DEFAULT FALSE,
    FOREIGN KEY (model, owner) REFERENCES owners (model, owner) ON DELETE CASCADE
) /* clustered */;
CREATE INDEX attempts_by_owner ON attempts (model, owner, retired);

-- The instances that no machine holds.
CREATE TABLE ledger (
    model       TEXT    NOT NULL,
    owner       TEXT    NOT NULL,
    instance    TEXT    NOT NULL,
    kind        TEXT    NOT NULL,
    machine     TEXT    NOT NULL,
    token       TEXT    NOT NULL,
    since       BIGINT  NOT NULL,
    first_sweep TEXT    NOT NULL,
    confirmed   BOOLEAN NOT NULL,
    requested   BOOLEAN NOT NULL,
    message     TEXT    NOT NULL,
    -- The owner's swept clock when sweeps began to lack a kept instance.
    hidden      BIGINT,
    PRIMARY KEY (model, owner, instance),
    FOREIGN KEY (model, owner) REFERENCES owners (model, owner) ON DELETE CASCADE
);
CREATE INDEX ledger_by_instance ON ledger (instance);

CREATE TABLE history (
    model   TEXT   NOT NULL REFERENCES models (uuid) ON DELETE CASCADE,
    machine TEXT   NOT NULL,
    number  BIGINT NOT NULL,
    time    BIGINT NOT NULL,
    subject TEXT   NOT NULL,
    status  TEXT   NOT NULL,
    message TEXT   NOT NULL,
    PRIMARY KEY (model, machine, number)
) /* clustered */;

-- The latest machines to become ready.
CREATE TABLE starts (
    model     TEXT   NOT NULL REFERENCES models (uuid) ON DELETE CASCADE,
    number    BIGINT NOT NULL,
    machine   TEXT   NOT NULL,
    pool      TEXT   NOT NULL,
    created   BIGINT NOT NULL,
    attempted BIGINT NOT NULL,
    running   BIGINT NOT NULL,
    joined    BIGINT NOT NULL,
    started   BIGINT NOT NULL,
    PRIMARY KEY (model, number)
);

-- What a machine has printed, in pieces. Each has lines of one source, on the instance
-- with a token, up to the line whose number is last_line.
CREATE TABLE machine_logs (
    model     TEXT   NOT NULL REFERENCES models (uuid) ON DELETE CASCADE,
    machine   TEXT   NOT NULL,
    number    BIGINT NOT NULL,
    source    TEXT   NOT NULL,
    token     TEXT   NOT NULL,
    last_line BIGINT NOT NULL,
    -- In microseconds.
    last_time BIGINT NOT NULL,
    size      BIGINT NOT NULL,
    sealed    BYTEA  NOT NULL,
    PRIMARY KEY (model, machine, number)
);

-- The removed machines whose history and log are still there, oldest first.
CREATE TABLE removed (
    model   TEXT   NOT NULL REFERENCES models (uuid) ON DELETE CASCADE,
    number  BIGINT NOT NULL,
    machine TEXT   NOT NULL,
    PRIMARY KEY (model, number)
) /* clustered */;

-- A version of a template has the id of the job that imported it.
CREATE TABLE templates (
    id             BIGINT NOT NULL PRIMARY KEY,
    name           TEXT   NOT NULL,
    version        BIGINT NOT NULL,
    workdir        TEXT   NOT NULL,
    engine         TEXT   NOT NULL,
    engine_version TEXT   NOT NULL,
    created        BIGINT NOT NULL,
    created_by     TEXT   NOT NULL,
    module         BYTEA  NOT NULL,
    UNIQUE (name, version)
);

-- The files of a template, or of an import that has not ended.
CREATE TABLE archives (
    id       BIGINT  NOT NULL PRIMARY KEY,
    sealed   BYTEA   NOT NULL,
    -- An operator pushed it, so it is kept off the controllers' hosts.
    confined BOOLEAN NOT NULL
);

-- A stack's id is also the lineage of its first state.
CREATE TABLE stacks (
    id       TEXT   NOT NULL PRIMARY KEY,
    model    TEXT   NOT NULL REFERENCES models (uuid),
    name     TEXT   NOT NULL,
    created  BIGINT NOT NULL,
    template BIGINT NOT NULL REFERENCES templates (id),
    -- It rises whenever what a plan is made from changes, but for the state.
    revision BIGINT NOT NULL,
    status   TEXT   NOT NULL,
    engine   TEXT   NOT NULL,
    -- The job that holds the stack, and the current version of its state, or 0.
    job      BIGINT NOT NULL,
    state    BIGINT NOT NULL,
    settings BYTEA  NOT NULL,
    -- An operator has given it environment variables or a state.
    confined BOOLEAN NOT NULL,
    UNIQUE (model, name)
);

CREATE TABLE states (
    stack     TEXT    NOT NULL REFERENCES stacks (id) ON DELETE CASCADE,
    number    BIGINT  NOT NULL,
    serial    BIGINT  NOT NULL,
    resources BIGINT  NOT NULL,
    created   BIGINT  NOT NULL,
    job       BIGINT  NOT NULL,
    side      BOOLEAN NOT NULL,
    sealed    BYTEA   NOT NULL,
    PRIMARY KEY (stack, number)
);

-- The resources that jobs created, until the current state is seen to have them.
CREATE TABLE journal (
    stack   TEXT   NOT NULL REFERENCES stacks (id) ON DELETE CASCADE,
    address TEXT   NOT NULL,
    digest  TEXT   NOT NULL,
    id      BYTEA  NOT NULL,
    job     BIGINT NOT NULL,
    PRIMARY KEY (stack, address, digest)
);

-- A declared machine has its id and its user data from the first plan, and a
-- record only from the first apply.
CREATE TABLE declared (
    stack     TEXT    NOT NULL REFERENCES stacks (id) ON DELETE CASCADE,
    key       TEXT    NOT NULL,
    machine   TEXT    NOT NULL,
    token     TEXT    NOT NULL UNIQUE,
    -- One more agent may join, in the place of the one that has.
    armed     BOOLEAN NOT NULL,
    -- The instance that the plan which last armed it had, if it knew.
    planned   TEXT    NOT NULL,
    user_data BYTEA   NOT NULL,
    PRIMARY KEY (stack, key)
);

CREATE TABLE jobs (
    id               BIGINT  NOT NULL PRIMARY KEY,
    kind             TEXT    NOT NULL,
    tags             TEXT    NOT NULL,
    confined         BOOLEAN NOT NULL,
    model            TEXT    NOT NULL,
    model_name       TEXT    NOT NULL,
    stack            TEXT    REFERENCES stacks (id) ON DELETE CASCADE,
    stack_name       TEXT    NOT NULL,
    template         BIGINT  NOT NULL,
    template_name    TEXT    NOT NULL,
    template_version BIGINT  NOT NULL,
    workdir          TEXT    NOT NULL,
    engine           TEXT    NOT NULL,
    engine_version   TEXT    NOT NULL,
    options          TEXT    NOT NULL,
    plan             BIGINT  NOT NULL,
    -- The stack's revision, and the version of its state, that the job goes on from.
    revision         BIGINT  NOT NULL,
    state            BIGINT  NOT NULL,
    -- The version that it began with.
    origin           BIGINT  NOT NULL,
    status           TEXT    NOT NULL,
    percent          BIGINT  NOT NULL,
    changes          TEXT    NOT NULL,
    stop             BIGINT  NOT NULL,
    error            TEXT    NOT NULL,
    created_by       TEXT    NOT NULL,
    created          BIGINT  NOT NULL,
    started          BIGINT  NOT NULL,
    ended            BIGINT  NOT NULL,
    executor         TEXT    NOT NULL,
    run              TEXT    NOT NULL,
    pass_hash        TEXT    UNIQUE,
    -- Its executor has it, and has not made its last report.
    held             BOOLEAN NOT NULL,
    -- It was allowed to apply.
    applying         BOOLEAN NOT NULL,
    joining          BOOLEAN NOT NULL,
    applied_by       BIGINT  NOT NULL,
    -- The lines taken from its executor, and the lines and bytes of its log.
    heard            BIGINT  NOT NULL,
    lines            BIGINT  NOT NULL,
    log_bytes        BIGINT  NOT NULL
);
CREATE INDEX jobs_by_stack ON jobs (stack, id);
CREATE INDEX jobs_by_status ON jobs (status, id);
CREATE INDEX jobs_by_executor ON jobs (executor) WHERE held;

-- What is large or secret of a job: its settings, and the parts of its plan.
CREATE TABLE payloads (
    job    BIGINT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    part   TEXT   NOT NULL,
    sealed BYTEA  NOT NULL,
    PRIMARY KEY (job, part)
);

-- Each row has some lines of a log, up to and including line number "last".
CREATE TABLE logs (
    job    BIGINT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    last   BIGINT NOT NULL,
    sealed BYTEA  NOT NULL,
    PRIMARY KEY (job, last)
);
