-- +goose Up

-- Times are milliseconds since 1970, with 0 for never. Lists and maps are JSON.

CREATE TABLE controller (
    uuid  TEXT   NOT NULL PRIMARY KEY,
    fence BIGINT NOT NULL
);

CREATE TABLE tokens (
    name TEXT  NOT NULL PRIMARY KEY,
    hash BYTEA NOT NULL UNIQUE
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
    suspension   TEXT    NOT NULL,
    config       TEXT    NOT NULL,
    applied_keys TEXT    NOT NULL
);

CREATE TABLE grants (
    credential TEXT NOT NULL REFERENCES credentials (name) ON DELETE CASCADE,
    model      TEXT NOT NULL REFERENCES models (uuid) ON DELETE CASCADE,
    PRIMARY KEY (credential, model)
);

CREATE TABLE pools (
    model       TEXT   NOT NULL REFERENCES models (uuid) ON DELETE CASCADE,
    name        TEXT   NOT NULL,
    count       BIGINT NOT NULL,
    constraints TEXT   NOT NULL,
    base        TEXT   NOT NULL,
    containers  TEXT   NOT NULL,
    PRIMARY KEY (model, name)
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
    model            TEXT    NOT NULL REFERENCES models (uuid),
    id               TEXT    NOT NULL,
    owner            TEXT    NOT NULL,
    name             TEXT    NOT NULL,
    pool             TEXT    NOT NULL,
    constraints      TEXT    NOT NULL,
    base             TEXT    NOT NULL,
    zone             TEXT    NOT NULL,
    created          BIGINT  NOT NULL,
    revision         BIGINT  NOT NULL,
    events           BIGINT  NOT NULL,
    life             TEXT    NOT NULL,
    removal_since    BIGINT  NOT NULL,
    removal_force    BOOLEAN NOT NULL,
    removal_keep     BOOLEAN NOT NULL,
    removal_replace  BOOLEAN NOT NULL,
    token            TEXT    NOT NULL,
    attempt_zone     TEXT    NOT NULL,
    attempt_type     TEXT    NOT NULL,
    attempt_digest   TEXT    NOT NULL,
    tries_failed     BIGINT  NOT NULL,
    tries_last       BIGINT  NOT NULL,
    instance         TEXT    NOT NULL,
    instance_status  TEXT    NOT NULL,
    instance_message TEXT    NOT NULL,
    instance_since   BIGINT  NOT NULL,
    instance_zone    TEXT    NOT NULL,
    addresses        TEXT    NOT NULL,
    listed           BOOLEAN NOT NULL,
    absences         BIGINT  NOT NULL,
    wake             BOOLEAN NOT NULL,
    agent_status     TEXT    NOT NULL,
    agent_message    TEXT    NOT NULL,
    agent_since      BIGINT  NOT NULL,
    agent_version    TEXT    NOT NULL,
    agent_hash       TEXT    NOT NULL,
    PRIMARY KEY (model, id)
);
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
    FOREIGN KEY (model, owner) REFERENCES owners (model, owner) ON DELETE CASCADE
);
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
);

-- The removed machines whose history is still there, oldest first.
CREATE TABLE removed (
    model   TEXT   NOT NULL REFERENCES models (uuid) ON DELETE CASCADE,
    number  BIGINT NOT NULL,
    machine TEXT   NOT NULL,
    PRIMARY KEY (model, number)
);
