-- From 13 an ordinary owner may create the extensions that are trusted.
CREATE SCHEMA kit;
CREATE EXTENSION citext;
CREATE EXTENSION hstore SCHEMA kit;
CREATE EXTENSION ltree;
CREATE EXTENSION pg_trgm SCHEMA kit;
CREATE EXTENSION btree_gist;
CREATE EXTENSION "uuid-ossp";
CREATE TABLE kitted (
  id uuid PRIMARY KEY DEFAULT uuid_generate_v4(), mail citext UNIQUE CHECK (mail <> 'x'), tags kit.hstore CHECK (tags OPERATOR(kit.?) 'a'),
  path ltree[], body text, room int, during tsrange, x xid8,
  CONSTRAINT one_booking EXCLUDE USING gist (room WITH =, during WITH &&) WHERE (room > 0) DEFERRABLE INITIALLY DEFERRED);
CREATE INDEX by_trigram ON kitted USING gist (body kit.gist_trgm_ops (siglen = 32));
CREATE INDEX by_tag ON kitted USING gin (tags);
INSERT INTO kitted VALUES (DEFAULT, 'Ann@x', 'a=>NULL', '{a.b}', 'text', 1, '[2020-01-01,2020-01-02)', '18446744073709551615');
