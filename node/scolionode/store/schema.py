"""The tables. A job is one copy of a film as it arrived; a study gathers jobs, and has numbered revisions."""

VERSION = 2

TABLES = """
CREATE TABLE studies (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    study_uid TEXT NOT NULL,
    instance_uid TEXT NOT NULL,  -- of a film that is a study of its own; empty for a whole study
    site TEXT, patient_id TEXT NOT NULL, issuer TEXT, birth_date TEXT NOT NULL DEFAULT '',
    patient_name TEXT NOT NULL DEFAULT '', accession TEXT NOT NULL DEFAULT '' COLLATE NOCASE,
    study_date TEXT NOT NULL DEFAULT '', unit TEXT NOT NULL DEFAULT '', search TEXT NOT NULL DEFAULT '',
    received REAL NOT NULL, updated REAL NOT NULL,
    revision INTEGER NOT NULL DEFAULT 0,  -- the newest number, which alone says what is current
    review TEXT, urgent INTEGER NOT NULL DEFAULT 0,
    withdrawn INTEGER NOT NULL DEFAULT 0,  -- all its films have left since its newest revision
    moved INTEGER,  -- a reported job whose film came again under another patient or study
    alert INTEGER NOT NULL DEFAULT 0,  -- results for that job had gone out
    report_at REAL,  -- when it is to be reported next
    deadline REAL,  -- films that come after this do not delay that report
    ready INTEGER NOT NULL DEFAULT 0,  -- that report waits for no film to be measured
    background INTEGER NOT NULL DEFAULT 0,
    changes INTEGER NOT NULL DEFAULT 0,  -- counts the reasons to report, so that none that comes meanwhile is lost
    resend INTEGER NOT NULL DEFAULT 0,  -- a re-run: its results go out even where they have been before
    searches INTEGER NOT NULL DEFAULT 0  -- for priors, that have failed in a row
);
CREATE INDEX studies_by_uid ON studies (study_uid, instance_uid);
CREATE INDEX studies_by_accession ON studies (accession);
CREATE INDEX studies_by_patient ON studies (patient_id);
CREATE INDEX studies_open ON studies (urgent DESC, id) WHERE review = 'open';
CREATE INDEX studies_ready ON studies (background, report_at) WHERE ready;
CREATE INDEX studies_unreported ON studies (report_at) WHERE report_at IS NOT NULL;
CREATE INDEX studies_alerts ON studies (id) WHERE alert;

CREATE VIRTUAL TABLE study_search USING fts5 (search, content = studies, content_rowid = id, tokenize = trigram);
CREATE TRIGGER search_added AFTER INSERT ON studies BEGIN
    INSERT INTO study_search (rowid, search) VALUES (new.id, new.search);
END;
CREATE TRIGGER search_changed AFTER UPDATE OF search ON studies WHEN new.search != old.search BEGIN
    INSERT INTO study_search (study_search, rowid, search) VALUES ('delete', old.id, old.search);
    INSERT INTO study_search (rowid, search) VALUES (new.id, new.search);
END;
CREATE TRIGGER search_deleted AFTER DELETE ON studies BEGIN
    INSERT INTO study_search (study_search, rowid, search) VALUES ('delete', old.id, old.search);
END;

CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    state TEXT NOT NULL,
    received REAL NOT NULL,
    finished REAL,
    settled REAL,  -- when it was finished, and its study had nothing left to report or deliver
    held INTEGER NOT NULL DEFAULT 0,  -- its study waits for review
    tries INTEGER NOT NULL DEFAULT 0,
    has_film INTEGER NOT NULL,
    has_files INTEGER NOT NULL DEFAULT 0,  -- its film, or results that were made after the film was deleted
    source TEXT NOT NULL, address TEXT NOT NULL,
    site TEXT,  -- this and the issuer are NULL where format 1 did not keep them, and then match any
    sop_class_uid TEXT NOT NULL, sop_instance_uid TEXT NOT NULL, study_uid TEXT NOT NULL, study_date TEXT NOT NULL,
    patient_id TEXT NOT NULL, issuer TEXT, birth_date TEXT NOT NULL DEFAULT '', patient_name TEXT NOT NULL,
    accession TEXT NOT NULL COLLATE NOCASE, description TEXT NOT NULL, unit TEXT NOT NULL,
    reason_code TEXT, reason TEXT, note TEXT, times TEXT NOT NULL,
    instances INTEGER NOT NULL DEFAULT 1,
    background INTEGER NOT NULL DEFAULT 0, silent INTEGER NOT NULL DEFAULT 0, anyway INTEGER NOT NULL DEFAULT 0,
    study INTEGER REFERENCES studies,
    replaced_by INTEGER,
    revision INTEGER,  -- the number of the newest one that reports it
    film TEXT, heading BLOB, image_digest TEXT NOT NULL DEFAULT '',  -- once it is measured
    assessment TEXT  -- of a film that format 1 measured
);
CREATE INDEX jobs_by_state ON jobs (state);
CREATE INDEX jobs_queued ON jobs (background, tries, id, received) WHERE state = 'queued';
CREATE INDEX jobs_by_accession ON jobs (accession, state);
CREATE INDEX jobs_by_instance ON jobs (sop_instance_uid);
CREATE INDEX jobs_by_study ON jobs (study);
CREATE INDEX jobs_of_other_classes ON jobs (study_uid) WHERE reason_code = 'sop-class';
CREATE INDEX jobs_settled ON jobs (has_files, held, settled);

CREATE TABLE revisions (
    id INTEGER PRIMARY KEY,
    study INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
    number INTEGER NOT NULL,
    made REAL NOT NULL,
    author TEXT NOT NULL,  -- model or person
    jobs TEXT NOT NULL, image_digests TEXT NOT NULL,  -- JSON lists, in the order of the report's films
    fingerprint TEXT NOT NULL,  -- of all else that its results show; empty for one from format 1
    heading BLOB,  -- its SR without the content
    report TEXT NOT NULL,
    UNIQUE (study, number)
);

CREATE TABLE results (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    revision INTEGER NOT NULL REFERENCES revisions ON DELETE CASCADE,
    kind TEXT NOT NULL, sop_class_uid TEXT NOT NULL, sop_instance_uid TEXT NOT NULL, series_uid TEXT NOT NULL,
    has_file INTEGER NOT NULL DEFAULT 1,
    digest TEXT  -- SHA-256 of the file; NULL for one from format 1
);
CREATE INDEX results_by_revision ON results (revision);
CREATE INDEX results_by_uid ON results (sop_instance_uid);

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
CREATE INDEX deliveries_open ON deliveries (destination, state, tries, background, id) WHERE state != 'delivered';

CREATE TABLE IF NOT EXISTS destinations (
    name TEXT PRIMARY KEY, last_error TEXT, last_error_at REAL, last_delivered_at REAL
);

CREATE TABLE expected (  -- studies that the node has asked a PACS for
    study_uid TEXT PRIMARY KEY, until REAL NOT NULL, send INTEGER NOT NULL, then_study INTEGER
);

CREATE TABLE drafts (  -- a reviewer's unfinished work
    study INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
    user TEXT NOT NULL, based_on INTEGER NOT NULL, content TEXT NOT NULL, saved REAL NOT NULL,
    PRIMARY KEY (study, user)
);

CREATE TABLE review_outcomes (  -- they name no patient, and outlast their studies
    study INTEGER PRIMARY KEY, month TEXT, unit TEXT, verdict TEXT, correction REAL
);
"""
