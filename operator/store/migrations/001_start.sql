-- Times are milliseconds since the Unix epoch. Secrets and tokens are stored only as hashes.

CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE setup_links (
    secret     BLOB PRIMARY KEY,
    first_only BOOLEAN NOT NULL, -- works only while no airdress exists
    expires    INTEGER NOT NULL
);

CREATE TABLE airdresses (
    id          INTEGER PRIMARY KEY,
    root        BLOB NOT NULL UNIQUE,
    name        TEXT NOT NULL,
    incarnation INTEGER NOT NULL,
    switches    BLOB NOT NULL, -- CBOR: the features that are off
    halted      BLOB NOT NULL, -- CBOR: devices cut off ahead of their suspension or revocation
    restored    BLOB NOT NULL  -- CBOR: the last restore, and what it still waits for
);

CREATE TABLE sign_ins (
    airdress INTEGER NOT NULL,
    secret   BLOB NOT NULL,
    expires  INTEGER NOT NULL, -- of the link; a token lasts until it is ended
    token    BLOB,
    PRIMARY KEY (airdress, secret),
    UNIQUE (airdress, token)
);

-- The sign-ins on a device's machine, which end when a phone revokes the device.
CREATE TABLE device_sign_ins (
    airdress INTEGER NOT NULL,
    device   BLOB NOT NULL,
    token    BLOB NOT NULL,
    PRIMARY KEY (airdress, device, token)
);

-- The last run that each device showed, by which an old copy of its state folder is known.
CREATE TABLE lineages (
    airdress INTEGER NOT NULL,
    device   BLOB NOT NULL,
    lineage  BLOB NOT NULL,
    PRIMARY KEY (airdress, device)
);

-- This table and the next two are how replicas keep up with each other. SQLite leaves them empty.
-- An airdress's edition counts the transactions that changed it. Airdress 0 counts those that may have changed anything.
CREATE TABLE editions (
    airdress    INTEGER PRIMARY KEY,
    edition     INTEGER NOT NULL,
    requests    INTEGER NOT NULL, -- the last edition that changed a request
    connections INTEGER NOT NULL, -- the last edition in which a device connected
    bytes       INTEGER NOT NULL, -- of its records
    at          INTEGER NOT NULL
);

-- The last edition that added to each log.
CREATE TABLE log_editions (
    log      INTEGER PRIMARY KEY,
    airdress INTEGER NOT NULL,
    edition  INTEGER NOT NULL
);
CREATE INDEX log_editions_by_airdress ON log_editions (airdress, edition);

-- Who is connected to which replica. A row counts only while its replica is alive.
CREATE TABLE connections (
    airdress   INTEGER NOT NULL,
    connection BLOB NOT NULL,
    replica    INTEGER NOT NULL,
    device     BLOB,
    run        BLOB NOT NULL, -- CBOR
    process    BLOB NOT NULL,
    PRIMARY KEY (airdress, connection),
    UNIQUE (airdress, device)
);

CREATE TABLE logs (
    id       INTEGER PRIMARY KEY,
    airdress INTEGER NOT NULL,
    name     BLOB NOT NULL,
    seq      INTEGER NOT NULL,
    pruned   INTEGER NOT NULL, -- the position of a topic's base
    bytes    INTEGER NOT NULL, -- of its records
    state    BLOB NOT NULL, -- CBOR: the chain, and a group's membership
    UNIQUE (airdress, name)
);

-- Consecutive records that one transaction added to one log.
CREATE TABLE runs (
    log      INTEGER NOT NULL,
    last_seq INTEGER NOT NULL,
    records  BLOB NOT NULL, -- CBOR: an array of encoded records
    PRIMARY KEY (log, last_seq)
);

-- A topic's claims, state and policy as of a recent record. The records since are replayed.
CREATE TABLE snapshots (
    log      INTEGER PRIMARY KEY,
    snapshot BLOB NOT NULL
);

-- Where a pruned topic starts, and the record in which a device vouched for that.
CREATE TABLE bases (
    log        INTEGER PRIMARY KEY,
    snapshot   BLOB NOT NULL,
    checkpoint BLOB NOT NULL
);

-- The pruned records that a base refers to.
CREATE TABLE kept (
    log    INTEGER NOT NULL,
    seq    INTEGER NOT NULL,
    record BLOB NOT NULL,
    PRIMARY KEY (log, seq)
);

CREATE TABLE open_topics (
    airdress INTEGER NOT NULL,
    log      BLOB NOT NULL,
    opened   INTEGER NOT NULL, -- the position of the policy that opened it
    policy   BLOB NOT NULL,    -- the record of its present policy
    PRIMARY KEY (airdress, log)
);

CREATE TABLE assistants (
    airdress  INTEGER NOT NULL,
    name      TEXT NOT NULL,
    token     BLOB NOT NULL,
    suspended BOOLEAN NOT NULL,
    granted   INTEGER NOT NULL,
    PRIMARY KEY (airdress, name)
);

-- Accepted appends, oldest first, kept so that a repeat gets the first answer.
CREATE TABLE appends (
    id       INTEGER PRIMARY KEY,
    airdress INTEGER NOT NULL,
    item     BLOB NOT NULL,
    digest   BLOB NOT NULL,
    seq      INTEGER NOT NULL,
    at       INTEGER NOT NULL,
    UNIQUE (airdress, item)
);

-- The stretch of a conversation's log that a device may read.
CREATE TABLE seats (
    id           INTEGER PRIMARY KEY,
    airdress     INTEGER NOT NULL,
    conversation BLOB NOT NULL,
    device       BLOB NOT NULL,
    assignment   BLOB NOT NULL,
    first_seq    INTEGER NOT NULL,
    last_seq     INTEGER NOT NULL
);
CREATE INDEX seats_by_conversation ON seats (airdress, conversation, device);

CREATE TABLE requests (
    id           INTEGER PRIMARY KEY,
    airdress     INTEGER NOT NULL,
    code         BLOB NOT NULL,
    kind         TEXT NOT NULL,
    device       BLOB NOT NULL,
    log          BLOB NOT NULL,
    asker        BLOB NOT NULL,
    state        TEXT NOT NULL,
    filed        INTEGER NOT NULL,
    expires      INTEGER NOT NULL,
    request      BLOB NOT NULL,
    answer       BLOB NOT NULL, -- CBOR: a phone's answer to a permission prompt, or null
    UNIQUE (airdress, code)
);
CREATE INDEX requests_by_expiry ON requests (airdress, expires);

-- Where each phone's browser takes Web Push messages.
CREATE TABLE push_endpoints (
    airdress INTEGER NOT NULL,
    device   BLOB NOT NULL,
    endpoint TEXT NOT NULL,
    PRIMARY KEY (airdress, device)
);

CREATE TABLE key_packages (
    id       INTEGER PRIMARY KEY,
    airdress INTEGER NOT NULL,
    device   BLOB NOT NULL,
    package  BLOB NOT NULL
);
CREATE INDEX key_packages_by_device ON key_packages (airdress, device);

CREATE TABLE handles (
    nick     TEXT PRIMARY KEY,
    airdress INTEGER NOT NULL,
    device   BLOB NOT NULL,
    profile  BLOB NOT NULL, -- JSON, signed by the device
    claimed  INTEGER NOT NULL,
    seen     INTEGER NOT NULL
);
CREATE INDEX handles_by_device ON handles (device);

CREATE TABLE invites (
    airdress INTEGER NOT NULL,
    device   BLOB NOT NULL,
    invite   BLOB NOT NULL,
    expires  INTEGER NOT NULL,
    PRIMARY KEY (device, invite)
);

-- A device's list of contacts, sealed for one phone.
CREATE TABLE contact_books (
    airdress INTEGER NOT NULL,
    device   BLOB NOT NULL,
    phone    BLOB NOT NULL,
    sealed   BLOB NOT NULL,
    PRIMARY KEY (airdress, device, phone)
);

-- This operator's end of the way between a device and a contact.
CREATE TABLE lines (
    id       INTEGER PRIMARY KEY,
    airdress INTEGER NOT NULL,
    device   BLOB NOT NULL,
    name     BLOB NOT NULL,
    peer     BLOB NOT NULL,
    relay    TEXT NOT NULL,
    pass     BLOB NOT NULL, -- no hash, since it is shown to the other operator; it opens no letter
    posted   INTEGER NOT NULL,
    received INTEGER NOT NULL,
    digest   BLOB NOT NULL,
    ended    TEXT NOT NULL,
    since    INTEGER NOT NULL,
    due      INTEGER NOT NULL,
    failures INTEGER NOT NULL,
    UNIQUE (device, name)
);
CREATE INDEX lines_by_due ON lines (due);

-- Letters that wait for the other operator, or for the device.
CREATE TABLE letters (
    line     INTEGER NOT NULL,
    outbound BOOLEAN NOT NULL,
    seq      INTEGER NOT NULL,
    body     BLOB NOT NULL,
    PRIMARY KEY (line, outbound, seq)
);

-- AIRC, which is plaintext. A handle is a guest's, or else a device's.
CREATE TABLE airc_handles (
    handle   TEXT PRIMARY KEY,
    standing TEXT NOT NULL,
    token    BLOB UNIQUE,
    airdress INTEGER NOT NULL, -- 0 for a guest
    device   BLOB,
    request  BLOB NOT NULL,    -- the code under which a guest waits for a phone
    created  INTEGER NOT NULL,
    seen     INTEGER NOT NULL,
    profile  BLOB NOT NULL,    -- CBOR: its keys and presence
    UNIQUE (airdress, device)
);
CREATE INDEX airc_handles_by_seen ON airc_handles (seen);
CREATE INDEX airc_handles_by_standing ON airc_handles (standing, airdress);

-- Where a handle stands towards a peer, which may be at another registry.
CREATE TABLE airc_peers (
    handle  TEXT NOT NULL,
    peer    TEXT NOT NULL,
    consent TEXT NOT NULL,
    note    TEXT NOT NULL,
    since   INTEGER NOT NULL,
    latest  INTEGER NOT NULL,
    PRIMARY KEY (handle, peer)
);
CREATE INDEX airc_peers_by_consent ON airc_peers (handle, consent, since);
CREATE INDEX airc_peers_by_peer ON airc_peers (peer);

CREATE TABLE airc_messages (
    at        INTEGER PRIMARY KEY,
    name      TEXT NOT NULL,
    sender    TEXT NOT NULL,
    recipient TEXT NOT NULL,
    status    TEXT NOT NULL,
    tray      TEXT NOT NULL, -- where it waits: a handle's inbox, @registry, or, while it is held, both parties
    signed    BOOLEAN NOT NULL,
    failure   TEXT NOT NULL,
    content   BLOB NOT NULL, -- CBOR
    UNIQUE (sender, name)
);
CREATE INDEX airc_messages_by_tray ON airc_messages (tray, at);
CREATE INDEX airc_messages_by_pair ON airc_messages (sender, recipient, at);
CREATE INDEX airc_messages_by_recipient ON airc_messages (recipient);

-- The bytes that a handle, a registry or all guests have stored in a day.
CREATE TABLE airc_usage (
    day     INTEGER NOT NULL,
    account TEXT NOT NULL,
    bytes   INTEGER NOT NULL,
    PRIMARY KEY (day, account)
);

-- Proofs of rotation and revocation that have been used.
CREATE TABLE airc_proofs (
    proof BLOB PRIMARY KEY,
    at    INTEGER NOT NULL
);
