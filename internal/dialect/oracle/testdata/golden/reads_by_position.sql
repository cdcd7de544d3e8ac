WITH levada_result (c1) AS (SELECT * FROM (SELECT MAX("D") FROM t -- the last
)) SELECT TO_CHAR(c1, 'SYYYY-MM-DD HH24:MI:SS') FROM levada_result
