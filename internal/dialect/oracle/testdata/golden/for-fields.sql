CREATE TABLE "Orders" (
  "code" VARCHAR2(4000 BYTE) NOT NULL,
  "odd] 'name" VARCHAR2(7 CHAR),
  "note" CLOB,
  "n" NUMBER(19),
  "paid" NUMBER(1),
  "total" NUMBER(23,3),
  "ratio" BINARY_DOUBLE,
  "day" DATE,
  "at" TIMESTAMP(3) WITH TIME ZONE,
  "raw" BLOB,
  "token" RAW(16),
  CHECK ("paid" IN (0, 1)),
  PRIMARY KEY ("code")
)
----
ALTER TABLE "Orders" ADD ("odd] 'name" VARCHAR2(7 CHAR))
----
ALTER TABLE "Orders" ADD ("note" CLOB)
----
ALTER TABLE "Orders" ADD ("n" NUMBER(19))
----
ALTER TABLE "Orders" ADD ("paid" NUMBER(1))
----
ALTER TABLE "Orders" ADD ("total" NUMBER(23,3))
----
ALTER TABLE "Orders" ADD ("ratio" BINARY_DOUBLE)
----
ALTER TABLE "Orders" ADD ("day" DATE)
----
ALTER TABLE "Orders" ADD ("at" TIMESTAMP(3) WITH TIME ZONE)
----
ALTER TABLE "Orders" ADD ("raw" BLOB)
----
ALTER TABLE "Orders" ADD ("token" RAW(16))
