"""The tables of format 2, as far as a spool of format 1 needs them on its way to the newest."""

TABLES = """
CREATE TABLE studies (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    study_uid TEXT NOT NULL,
    instance_uid TEXT NOT NULL,
    site TEXT, patient_id TEXT NOT NULL, issuer TEXT, birth_date TEXT NOT NULL DEFAULT '',
    patient_name TEXT NOT NULL DEFAULT '', accession TEXT NOT NULL DEFAULT '' COLLATE NOCASE,
    study_date TEXT NOT NULL DEFAULT '', unit TEXT NOT NULL DEFAULT '', search TEXT NOT NULL DEFAULT '',
    received REAL NOT NULL, updated REAL NOT NULL,
    revision INTEGER NOT NULL DEFAULT 0,
    review TEXT, urgent INTEGER NOT NULL DEFAULT 0,
    withdrawn INTEGER NOT NULL DEFAULT 0,
    moved INTEGER,
    alert INTEGER NOT NULL DEFAULT 0,
    report_at REAL,
    deadline REAL,
    ready INTEGER NOT NULL DEFAULT 0,
    background INTEGER NOT NULL DEFAULT 0,
    changes INTEGER NOT NULL DEFAULT 0,
    resend INTEGER NOT NULL DEFAULT 0,
    searches INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX studies_by_uid ON studies (study_uid, instance_uid);

CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    state TEXT NOT NULL,
    received REAL NOT NULL,
    finished REAL,
    settled REAL,
    held INTEGER NOT NULL DEFAULT 0,
    tries INTEGER NOT NULL DEFAULT 0,
    has_film INTEGER NOT NULL,
    has_files INTEGER NOT NULL DEFAULT 0,
    source TEXT NOT NULL, address TEXT NOT NULL,
    site TEXT,
    sop_class_uid TEXT NOT NULL, sop_instance_uid TEXT NOT NULL, study_uid TEXT NOT NULL, study_date TEXT NOT NULL,
    patient_id TEXT NOT NULL, issuer TEXT, birth_date TEXT NOT NULL DEFAULT '', patient_name TEXT NOT NULL,
    accession TEXT NOT NULL COLLATE NOCASE, description TEXT NOT NULL, unit TEXT NOT NULL,
    reason_code TEXT, reason TEXT, note TEXT, times TEXT NOT NULL,
    instances INTEGER NOT NULL DEFAULT 1,
    background INTEGER NOT NULL DEFAULT 0, silent INTEGER NOT NULL DEFAULT 0, anyway INTEGER NOT NULL DEFAULT 0,
    study INTEGER REFERENCES studies,
    replaced_by INTEGER,
    revision INTEGER,
    film TEXT, heading BLOB, image_digest TEXT NOT NULL DEFAULT '',
    assessment TEXT
);
CREATE INDEX jobs_by_instance ON jobs (sop_instance_uid);
CREATE INDEX jobs_by_study ON jobs (study);

CREATE TABLE revisions (
    id INTEGER PRIMARY KEY,
    study INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
    number INTEGER NOT NULL,
    made REAL NOT NULL,
    author TEXT NOT NULL,
    jobs TEXT NOT NULL, image_digests TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    heading BLOB,
    report TEXT NOT NULL,
    UNIQUE (study, number)
);

CREATE TABLE results (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    revision INTEGER NOT NULL REFERENCES revisions ON DELETE CASCADE,
    kind TEXT NOT NULL, sop_class_uid TEXT NOT NULL, sop_instance_uid TEXT NOT NULL, series_uid TEXT NOT NULL,
    has_file INTEGER NOT NULL DEFAULT 1,
    digest TEXT
);
CREATE INDEX results_by_revision ON results (revision);

CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    result INTEGER NOT NULL REFERENCES results ON DELETE CASCADE,
    destination TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'pending',
    queued REAL NOT NULL,
    background INTEGER NOT NULL DEFAULT 0,
    tries INTEGER NOT NULL DEFAULT 0,
    error TEXT, delivered REAL, seconds REAL,
    UNIQUE (result, destination)
);

CREATE TABLE IF NOT EXISTS destinations (
    name TEXT PRIMARY KEY, last_error TEXT, last_error_at REAL, last_delivered_at REAL
);

CREATE TABLE drafts (
    study INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
    user TEXT NOT NULL, based_on INTEGER NOT NULL, content TEXT NOT NULL, saved REAL NOT NULL,
    PRIMARY KEY (study, user)
);

CREATE TABLE review_outcomes (
    study INTEGER PRIMARY KEY, month TEXT, unit TEXT, verdict TEXT, correction REAL
);
"""
