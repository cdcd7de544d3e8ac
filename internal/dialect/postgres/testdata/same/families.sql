CREATE TABLE region (id int PRIMARY KEY);
INSERT INTO region VALUES (1);

CREATE TABLE hit (
  id bigserial, day date NOT NULL, region int REFERENCES region, page text DEFAULT '/' CHECK (page <> ''), size int GENERATED ALWAYS AS (length(page)) STORED,
  PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
CREATE INDEX ON hit (lower(page));
CREATE TABLE hit_old PARTITION OF hit FOR VALUES FROM (MINVALUE) TO ('2020-01-01') WITH (fillfactor = 90);
CREATE TABLE hit_new PARTITION OF hit (CHECK (id > 0), page DEFAULT '/new') FOR VALUES FROM ('2020-01-01') TO ('2030-01-01') PARTITION BY HASH (id);
CREATE TABLE hit_new_0 PARTITION OF hit_new FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE hit_new_1 PARTITION OF hit_new FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE SCHEMA attic;
CREATE TABLE attic.a_rest (page text CONSTRAINT hit_page_check CHECK (page <> ''), size int GENERATED ALWAYS AS (length(page)) STORED,
  region int, day date NOT NULL, id bigint NOT NULL);
ALTER TABLE hit ATTACH PARTITION attic.a_rest DEFAULT;
CREATE INDEX only_here ON hit_old (region);
INSERT INTO hit (day, region) VALUES ('2010-01-01', 1), ('2021-01-01', 1), ('2021-01-01', NULL), ('2021-01-02', 1), ('2040-01-01', 1);
ALTER TABLE hit ADD CONSTRAINT late CHECK (id > 2) NOT VALID;
CREATE TABLE click (hit bigint, day date, FOREIGN KEY (hit, day) REFERENCES hit);
INSERT INTO click VALUES (1, '2010-01-01');

CREATE TABLE word (id int GENERATED ALWAYS AS IDENTITY, "Text" text) PARTITION BY LIST ((lower("Text") COLLATE "C"));
CREATE TABLE word_a PARTITION OF word FOR VALUES IN ('a', 'it''s', NULL);
INSERT INTO word ("Text") VALUES ('A'), (NULL);

CREATE TABLE pet (id serial PRIMARY KEY, name text DEFAULT 'pet' CHECK (name <> ''), age int DEFAULT 1, twice int GENERATED ALWAYS AS (age * 2) STORED);
CREATE TABLE tame (owner text, age int DEFAULT 2);
CREATE TABLE cat (lives int, name text DEFAULT 'cat') INHERITS (pet);
CREATE TABLE dog (age int DEFAULT 3) INHERITS (pet, tame);
CREATE TABLE kitten () INHERITS (cat);
ALTER TABLE ONLY kitten ALTER age SET DEFAULT 0, ALTER lives SET NOT NULL, ALTER name DROP DEFAULT;
INSERT INTO pet DEFAULT VALUES;
INSERT INTO cat (lives) VALUES (9);
INSERT INTO dog DEFAULT VALUES;
INSERT INTO kitten (lives) VALUES (9);
ALTER TABLE pet ADD CONSTRAINT grown CHECK (age > 0) NOT VALID;
