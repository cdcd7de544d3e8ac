CREATE TYPE span AS RANGE (subtype = time, multirange_type_name = spans);
CREATE TABLE tenant (a int, b int, UNIQUE NULLS NOT DISTINCT (a, b));
CREATE TABLE newer (
  a int, b int, c numeric(2,-3), d numeric(2,5), e int4multirange, f spans DEFAULT spans(), g text COMPRESSION pglz,
  FOREIGN KEY (a, b) REFERENCES tenant (a, b) ON DELETE SET NULL (b));
CREATE UNIQUE INDEX ON newer (a) INCLUDE (b) NULLS NOT DISTINCT;
INSERT INTO newer VALUES (NULL, 1, 99000, 0.00099, '{[1,2),[5,)}', '{[01:00,02:00)}', 'g');
