ALTER TABLE "public"."item" ADD CONSTRAINT "item_code_key" UNIQUE ("code") USING INDEX (CREATE UNIQUE INDEX "public"."item_code_key" ON "public"."item" ("code"))
----
SELECT 1 FROM all_constraints WHERE owner = 'public' AND table_name = 'item' AND constraint_name = 'item_code_key'
----
ALTER TABLE "public"."item" ADD CONSTRAINT "item_size_key" UNIQUE ("size") DEFERRABLE USING INDEX (CREATE INDEX "public"."item_size_key" ON "public"."item" ("size"))
----
SELECT 1 FROM all_constraints WHERE owner = 'public' AND table_name = 'item' AND constraint_name = 'item_size_key'
----
CREATE UNIQUE INDEX "public"."some_codes" ON "public"."item" (CASE WHEN ("id" > 5) THEN "code" END)
----
SELECT 1 FROM all_indexes WHERE owner = 'public' AND table_name = 'item' AND index_name = 'some_codes'
----
ALTER TABLE "public"."item" MODIFY ("id" NUMBER(19))
----
ALTER TABLE "public"."item" MODIFY ("code" VARCHAR2(20 CHAR))
----
ALTER TABLE "public"."item" MODIFY ("code" NULL)
----
SELECT 1 FROM all_tab_cols WHERE owner = 'public' AND table_name = 'item' AND column_name = 'code' AND nullable = 'Y'
----
ALTER TABLE "public"."item" MODIFY ("size" VARCHAR2(4 CHAR))
----
ALTER TABLE "public"."item" ADD CONSTRAINT "MEMBERS_D7F2DD3A_CK" CHECK ("size" IN ('s', 'm', 'huge'))
----
SELECT 1 FROM all_constraints WHERE owner = 'public' AND table_name = 'item' AND constraint_name = 'MEMBERS_D7F2DD3A_CK'
----
ALTER TABLE "public"."item" DROP CONSTRAINT "SYS_C1"
----
SELECT 1 FROM dual WHERE NOT EXISTS (SELECT 1 FROM all_constraints WHERE owner = 'public' AND table_name = 'item' AND constraint_name = 'SYS_C1')
----
ALTER TABLE "public"."item" ADD ("added" VARCHAR2(4 CHAR) DEFAULT 's' CHECK ("added" IN ('s', 'm', 'huge')))
----
SELECT 1 FROM all_tab_cols WHERE owner = 'public' AND table_name = 'item' AND column_name = 'added'
----
COMMENT ON COLUMN "public"."item"."added" IS 'new'
