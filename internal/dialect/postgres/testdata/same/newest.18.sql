CREATE EXTENSION btree_gist;
CREATE COLLATION fast (provider = builtin, locale = 'C.UTF-8');
CREATE TABLE rate (id int, during daterange, PRIMARY KEY (id, during WITHOUT OVERLAPS));
CREATE TABLE bill (
  rate int CONSTRAINT has_rate NOT NULL, during daterange, a int NOT NULL NO INHERIT, b int, c text COLLATE fast,
  twice int GENERATED ALWAYS AS (a * 2) VIRTUAL, CHECK (a < 0) NOT ENFORCED,
  FOREIGN KEY (rate, PERIOD during) REFERENCES rate (id, PERIOD during));
CREATE TABLE sub_bill (id int PRIMARY KEY) INHERITS (bill);
CREATE TABLE loose (id int REFERENCES sub_bill NOT ENFORCED);
INSERT INTO rate VALUES (1, '[2020-01-01,2021-01-01)');
INSERT INTO bill VALUES (1, '[2020-02-01,2020-03-01)', 4, NULL, 'c');
INSERT INTO loose VALUES (7);
ALTER TABLE bill ADD CONSTRAINT has_b NOT NULL b NOT VALID;
