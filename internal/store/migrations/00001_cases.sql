-- +goose Up
-- Times are Unix milliseconds. Every statement must run on both SQLite and PostgreSQL.
CREATE TABLE cases (
    id       TEXT PRIMARY KEY,
    project  TEXT NOT NULL,
    created  BIGINT NOT NULL,
    version  BIGINT NOT NULL DEFAULT 0,
    owner    TEXT,   -- of the case's step, if it has one
    seq      BIGINT NOT NULL,
    job      BIGINT NOT NULL,
    wake_at  BIGINT,
    cost_usd DOUBLE PRECISION NOT NULL DEFAULT 0,
    summary  TEXT NOT NULL
);
CREATE INDEX cases_running ON cases (owner) WHERE owner IS NOT NULL;
CREATE INDEX cases_waking ON cases (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX cases_recent ON cases (project, created);

-- Apart from cases, so that a list does not page through them.
CREATE TABLE documents (
    case_id  TEXT PRIMARY KEY REFERENCES cases (id),
    document TEXT NOT NULL
);

CREATE TABLE links (
    name    TEXT NOT NULL,
    case_id TEXT NOT NULL REFERENCES cases (id),
    PRIMARY KEY (name, case_id)
);
CREATE INDEX links_case ON links (case_id);

CREATE TABLE inbox (
    key     TEXT PRIMARY KEY,
    case_id TEXT NOT NULL,
    at      BIGINT NOT NULL,
    kind    TEXT NOT NULL,
    payload TEXT NOT NULL
);

-- What came from outside and has yet to find its case.
CREATE TABLE signals (
    key      TEXT PRIMARY KEY,
    kind     TEXT NOT NULL,
    lane     TEXT NOT NULL,
    at       BIGINT NOT NULL,
    urgent   BIGINT NOT NULL,
    state    TEXT NOT NULL,
    due      BIGINT NOT NULL DEFAULT 0,
    attempts BIGINT NOT NULL DEFAULT 0,
    payload  TEXT NOT NULL
);
CREATE INDEX signals_open ON signals (state, at) WHERE state <> 'done';

CREATE TABLE notices (
    case_id TEXT NOT NULL REFERENCES cases (id),
    n       BIGINT NOT NULL,
    unsent  BIGINT NOT NULL,
    notice  TEXT NOT NULL,
    PRIMARY KEY (case_id, n)
);
CREATE INDEX notices_unsent ON notices (case_id, n) WHERE unsent = 1;

-- Triage and other chores spend under a name that is no case's.
CREATE TABLE spending (
    case_id TEXT NOT NULL,
    run     TEXT NOT NULL,
    role    TEXT NOT NULL,
    at      BIGINT NOT NULL,
    usd     DOUBLE PRECISION NOT NULL,
    seconds DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (case_id, run)
);
CREATE INDEX spending_at ON spending (at);

CREATE TABLE settings (
    key   TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

-- The index that recall searches.
CREATE TABLE terms (
    project TEXT NOT NULL,
    term    TEXT NOT NULL,
    case_id TEXT NOT NULL,
    weight  DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (project, term, case_id, weight)
);
CREATE INDEX terms_case ON terms (case_id);

-- The rest is used only where machines share the database.
CREATE TABLE files (
    case_id TEXT NOT NULL,
    name    TEXT NOT NULL,
    digest  TEXT NOT NULL,
    content BYTEA NOT NULL,
    PRIMARY KEY (case_id, name)
);

CREATE TABLE leases (
    name   TEXT PRIMARY KEY,
    holder TEXT NOT NULL,
    until  BIGINT NOT NULL
);
