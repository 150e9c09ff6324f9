"""Stores shaped like the originals', written here after their documented schemas."""

import sqlite3

STAMP = "2026-01-02T03:04:05.1234567+00:00"

_CONTEXT_BRIDGE = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE schema_version (version);
CREATE TABLE memories (id INTEGER PRIMARY KEY, content, created_at, updated_at, is_deleted);
CREATE TABLE tags (id INTEGER PRIMARY KEY, name UNIQUE COLLATE NOCASE);
CREATE TABLE memory_tags (memory_id, tag_id, PRIMARY KEY (memory_id, tag_id));
CREATE TABLE handoffs (id INTEGER PRIMARY KEY, content, project, created_at, expires_at);
INSERT INTO memories VALUES (1, 'Use Postgres', '{STAMP}', '2026-02-01T00:00:00.0000000+00:00', 0),
    (2, 'Deleted', '{STAMP}', '{STAMP}', 1), (3, 'Tabs 数', '{STAMP}', '{STAMP}', 0),
    (4, ' ', '{STAMP}', '{STAMP}', 0);
INSERT INTO tags VALUES (1, 'project:shop'), (2, 'type:decision');
INSERT INTO memory_tags VALUES (1, 1), (1, 2);
INSERT INTO handoffs VALUES (1, 'Next: refunds', 'shop', '{STAMP}', '2100-01-01T00:00:00.0000000+00:00');
PRAGMA writable_schema = ON;
INSERT INTO sqlite_master VALUES ('table', 'memories_vec', 'memories_vec', 0,
    'CREATE VIRTUAL TABLE memories_vec USING vec0(embedding float[384])');
"""
_COPILOT_MEMORY = """
CREATE TABLE memories (id INTEGER PRIMARY KEY, category, content, tags, created_at, access_count, importance);
CREATE VIRTUAL TABLE memories_fts USING fts5(content);
CREATE TABLE sessions (id);
INSERT INTO memories VALUES (1, 'preference', 'Prefers pytest', 'python, tests', '2026-01-02 03:04:05', 7, 1),
    (2, 'fix', 'Pass return_exceptions', '["asyncio"]', 1767323045.5, 0, 1),
    (3, '?!', 'Odd', NULL, 'soon', NULL, 1);
"""


def context_bridge(path):
    """Its connection: while that is open, the rows are only in the write-ahead log."""
    connection = sqlite3.connect(path, isolation_level=None)
    connection.executescript(_CONTEXT_BRIDGE)
    return connection


def copilot_memory(path):
    connection = sqlite3.connect(path)
    connection.executescript(_COPILOT_MEMORY)
    connection.close()
    return path
