-- +goose Up
-- Times are Unix milliseconds. Every statement must run on both SQLite and PostgreSQL.
CREATE TABLE cases (
    id       TEXT PRIMARY KEY,
    created  BIGINT NOT NULL,
    version  BIGINT NOT NULL DEFAULT 0,
    owner    TEXT,   -- the engine that runs the case's step, if it has one
    wake_at  BIGINT,
    cost_usd DOUBLE PRECISION NOT NULL DEFAULT 0,
    summary  TEXT NOT NULL
);
CREATE INDEX cases_running ON cases (owner) WHERE owner IS NOT NULL;
CREATE INDEX cases_waking ON cases (wake_at) WHERE wake_at IS NOT NULL;

-- Apart from cases, so that a list does not page through them.
CREATE TABLE documents (
    case_id  TEXT PRIMARY KEY REFERENCES cases (id),
    document TEXT NOT NULL
);

CREATE TABLE inbox (
    key     TEXT PRIMARY KEY,
    case_id TEXT NOT NULL,
    at      BIGINT NOT NULL,
    kind    TEXT NOT NULL,
    payload TEXT NOT NULL
);

CREATE TABLE notices (
    case_id TEXT NOT NULL REFERENCES cases (id),
    n       BIGINT NOT NULL,
    notice  TEXT NOT NULL,
    PRIMARY KEY (case_id, n)
);

CREATE TABLE spending (
    case_id TEXT NOT NULL REFERENCES cases (id),
    run     TEXT NOT NULL,
    role    TEXT NOT NULL,
    at      BIGINT NOT NULL,
    usd     DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (case_id, run)
);
CREATE INDEX spending_at ON spending (at);
