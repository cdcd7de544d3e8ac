package rowquery

import (
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// answers has queries of orders. One that starts with WHERE or ORDER selects id.
var answers = [][2]string{
	{"WHERE price > 10", "3"},
	{"WHERE price = 10 OR price IN (9.5, '-20')", "1; 2; 4"},
	{"WHERE price NOT BETWEEN -20 AND 9.999999999999999999999", "2; 3"},
	{"WHERE big = 99999999999999999999999999999999999999", "4"},
	{"WHERE big <> 'NaN' AND COALESCE(price, 0) * 2 >= 20", "2; 3"},
	{"WHERE f = 0.1 OR f = 0", "1; 3"},
	{"WHERE day >= '2024-01-01'", "2; 3; 5"},
	{"WHERE day < TIMESTAMP '2024-01-01 00:00:01' AND day > DATE '2000-01-01'", "1; 2"},
	{"WHERE at > '2024-01-01'", "2"},
	{"WHERE at = '2024-01-01T01:00:00+01:00'", "1"},
	{"WHERE paid", "1; 3"},
	{"WHERE paid IS NOT TRUE AND NOT id = 2", "4; 5"},
	{"WHERE paid = 'false' AND name IS DISTINCT FROM 'ana'", "5"},
	{"WHERE code > 9", "1; 5"},
	{"WHERE id IN ('10', '5', '100', '03')", "3; 5"},
	{"WHERE id IN (SELECT code FROM FLOWFILE)", "2; 3"},
	{"WHERE price IN (SELECT big * 10 FROM flowfile WHERE id = 1)", "2"},
	{"WHERE name LIKE 'a%'", "2; 5"},
	{"WHERE name LIKE '_mile' OR name LIKE '%!_%' ESCAPE '!'", "3; 5"},
	{"WHERE name NOT LIKE 'a.a'", "1; 2; 3; 5"},
	{"WHERE price > (SELECT AVG(price) FROM FLOWFILE WHERE id < 4)", "3"},
	{"ORDER BY price", "4; 1; 2; 3; 5"},
	{"ORDER BY price DESC LIMIT 2 OFFSET 1", "3; 2"},
	{"ORDER BY big DESC, id OFFSET 1 ROW FETCH NEXT 3 ROWS ONLY", "4; 3; 1"},
	{"ORDER BY f NULLS FIRST", "5; 3; 1; 4; 2"},
	{"ORDER BY day", "4; 1; 2; 5; 3"},
	{"ORDER BY at", "5; 3; 1; 2; 4"},
	{"ORDER BY clock", "3; 1; 4; 2; 5"},
	{"ORDER BY 1 DESC; -- done", "5; 4; 3; 2; 1"},

	{"SELECT COUNT(*), COUNT(DISTINCT big), MIN(price), MAX(price), MAX(day), SUM(price), AVG(price), SUM(id), AVG(id) FROM FLOWFILE",
		"5|4|-20.00|100.25|infinity|99.75|24.9375|15|3"},
	{"SELECT SUM(big), SUM(DISTINCT big), COUNT(*) FILTER (WHERE paid) FROM FLOWFILE WHERE id < 5",
		"199999999999999999999999999999999999999.00|199999999999999999999999999999999999998.0|2"},
	{"SELECT SUM(price), AVG(f), COUNT(*), MAX(id) FROM FLOWFILE WHERE id > 9", "NULL|NULL|0|NULL"},
	{"SELECT paid, SUM(price) AS total FROM FLOWFILE GROUP BY paid HAVING SUM(price) > 9 ORDER BY total DESC", "true|109.75; false|10.00"},
	{"SELECT paid, SUM(price) AS price FROM FLOWFILE GROUP BY paid ORDER BY SUM(price)", "NULL|-20.00; false|10.00; true|109.75"},
	{"SELECT DISTINCT paid, (SELECT SUM(id * CAST(o.paid AS INT)) FROM FLOWFILE) FROM FLOWFILE o GROUP BY paid ORDER BY o.paid", "false|0; true|15; NULL|NULL"},
	{"SELECT price > 0, COUNT(*) FROM FLOWFILE GROUP BY price > 0 ORDER BY 2, 1", "false|1; NULL|1; true|3"},
	{"SELECT YEAR(day) + 1, COUNT(*) FROM FLOWFILE WHERE id < 3 GROUP BY YEAR(day)", "2024|1; 2025|1"},
	{"SELECT COUNT(*) FROM (SELECT DISTINCT big FROM FLOWFILE)", "4"},
	{"SELECT a.id, b.id FROM FLOWFILE a JOIN FLOWFILE b ON a.big = b.big AND a.id < b.id", "1|2"},
	{"SELECT a.id, b.id FROM FLOWFILE a LEFT JOIN FLOWFILE b ON a.id = b.code WHERE a.id < 4 ORDER BY 1", "1|NULL; 2|4; 3|3"},
	{"SELECT id FROM FLOWFILE o WHERE NOT EXISTS (SELECT 1 FROM FLOWFILE WHERE day > o.day)", "3"},
	{"SELECT (SELECT MIN(id) FROM FLOWFILE WHERE id > o.id) FROM FLOWFILE o WHERE id > 3", "5; NULL"},
	{"WITH c (n) AS (SELECT price FROM FLOWFILE WHERE id < 3) SELECT c.* FROM c UNION SELECT 9.5 UNION ALL SELECT 3 ORDER BY n LIMIT 1", "3.00"},
	{"SELECT COUNT(*) FROM (SELECT big FROM FLOWFILE UNION SELECT 1)", "4"},
	{"SELECT 1 UNION SELECT 2 INTERSECT SELECT 3", "1"},
	{"(SELECT id FROM FLOWFILE ORDER BY id DESC LIMIT 2) EXCEPT SELECT 5", "4"},
	{"SELECT RANK() OVER (ORDER BY big), SUM(price) OVER (ORDER BY id ROWS 1 PRECEDING), LAG(price, 1, 0) OVER (ORDER BY id), " +
		"MAX(price) OVER (PARTITION BY big) FROM FLOWFILE WHERE id < 4 ORDER BY id", "1|9.50|0.00|10.00; 1|19.50|9.50|10.00; 3|110.25|10.00|100.25"},
	{"SELECT MIN(price) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND 1 FOLLOWING) FROM FLOWFILE WHERE id < 4", "9.50; 10.00; 100.25"},

	{"SELECT 0.1 + 0.2, 1.10 * 1.10, 7 / 2, -7 / 2, -7 % 2, 7.0 / 2, 1 / 8.0, 5.5 % 2, -(1.50), ABS(-0.05), 1e0 / 4", "0.3|1.2100|3|-3|-1|3.5|0.125|1.5|-1.50|0.05|0.25"},
	{"SELECT big * big + 1, big / 3 FROM FLOWFILE WHERE id = 4",
		"9999999999999999999999999999999999999800000000000000000000000000000000000002|33333333333333333333333333333333333333"},
	{"SELECT ROUND(2.0 / 3, 2), 1.0 / 3 * 3, 1.0 / 3 > 0.33333333333333333333, CAST(-2 / 3.0 AS DECIMAL(3,2)), CAST(1 / 3.0 AS DOUBLE)", "0.67|1.0|true|-0.67|0.3333333333333333"},
	{"SELECT ROUND(2.5), ROUND(-2.5), ROUND(1250, -2), TRUNCATE(-1.99, 1), FLOOR(-0.5), CEIL(0.01), ROUND(1.005e0, 2), POWER(2, 3)", "3|-3|1300|-1.9|-1|1|1.01|8"},
	{"SELECT 1 / NULLIF(0, 0), CASE WHEN 0 <> 0 THEN 1 / 0 ELSE 2 END, CASE 1.0 WHEN 1 THEN 'one' END, NULL IS NOT DISTINCT FROM NULL", "NULL|2|one|true"},
	{"SELECT CAST(code AS INT), code * 2, CAST(price AS VARCHAR(6)) || '€', COALESCE(price, 'n/a') FROM FLOWFILE WHERE id = 3", "3|6|100.25€|100.25"},
	{"SELECT UPPER('é'), CHAR_LENGTH('é\x00b'), SUBSTRING('Émile' FROM 2 FOR 3), SUBSTRING('abc', 0, 2), TRIM(' a '), TRIM(LEADING '0' FROM '0070'), " +
		"POSITION('m' IN 'Émile'), REPLACE('a-b', '-', ''), LEFT('Émile', 1), RIGHT('Émile', 9), CONCAT('it''s', 1), 'a' || NULL", "É|3|mil|a|a|70|2|ab|É|Émile|it's1|NULL"},
	{"SELECT CAST(at AS DATE), CAST(at AS TIME), EXTRACT(HOUR FROM at), DAYOFWEEK(at) FROM FLOWFILE WHERE id IN (2, 3)",
		"2024-01-01|00:00:00.000000001|0|2; 2023-12-31|23:15:00|23|1"},
	{"SELECT TIMESTAMPADD(DAY, -1, day), TIMESTAMPADD(HOUR, -25, at), TIMESTAMPDIFF(DAY, at, '2024-03-01') FROM FLOWFILE WHERE id = 2",
		"2023-12-31|2023-12-30 23:00:00.000000001+00:00|59"},
	{`SELECT JSON_VALUE(d, '$.a[1]'), JSON_VALUE(d, '$."b c"'), JSON_VALUE(d, '$.a'), JSON_VALUE(d, '$.z') ` +
		`FROM (SELECT '{"a": [0, 12345678901234567890.10], "b c": "\u00e9"}' AS d)`, "12345678901234567890.10|é|NULL|NULL"},
}

func whole(sql string) string {
	if strings.HasPrefix(sql, "WHERE") || strings.HasPrefix(sql, "ORDER") {
		return "SELECT id FROM FLOWFILE " + sql
	}
	return sql
}

func TestAnswers(t *testing.T) {
	dir := t.TempDir()
	for _, c := range answers {
		if err := Check(whole(c[0])); err != nil {
			t.Errorf("%s\ndoes not validate: %v", c[0], err)
		}
		if _, rows, err := run(t.Context(), dir, whole(c[0]), orders()); err != nil || spell(rows) != c[1] {
			t.Errorf("%s\n got %s (%v)\nwant %s", c[0], spell(rows), err, c[1])
		}
	}
}

func TestColumnsFromSQLite(t *testing.T) {
	schema := &record.Schema{Fields: []record.Field{
		{Name: "price", Kind: record.Float64, Also: []record.Kind{record.Int, record.String}},
		{Name: "n", Kind: record.String, Also: []record.Kind{record.Int, record.Float64}},
	}}
	input := listed(schema, record.Row{value.Int(10), value.Int(10)}, record.Row{value.Float64(9.5), value.Int(9)})
	_, rows, err := run(t.Context(), t.TempDir(), "SELECT price / 4, n + 1, n || '' FROM FLOWFILE WHERE n > 8 ORDER BY n", input)
	if want := "2.375|10|9; 2.5|11|10"; err != nil || spell(rows) != want {
		t.Errorf("got %s (%v), want %s", spell(rows), err, want)
	}
}

func TestRefusedOnTheRows(t *testing.T) {
	dir := t.TempDir()
	for _, c := range [][2]string{
		{`SELECT "prise" FROM FLOWFILE`, `no column "prise"; did you mean "price"?`},
		{`WHERE name = "Rui"`, "single quotes"},
		{"SELECT id FROM FLOWFILE a, FLOWFILE b", "more than one column"},
		{"SELECT name, COUNT(*) FROM FLOWFILE", `"Name" must be in GROUP BY`},
		{"SELECT paid FROM FLOWFILE GROUP BY paid ORDER BY id", `"id" must be in GROUP BY`},
		{"SELECT (SELECT COUNT(*) FROM FLOWFILE WHERE id < o.id) FROM FLOWFILE o GROUP BY paid", `"id" must be in GROUP BY`},
		{"SELECT paid FROM FLOWFILE o GROUP BY paid HAVING EXISTS (SELECT 1 WHERE o.id = 1)", `"id" must be in GROUP BY`},
		{"SELECT id, (SELECT MAX(o.id) FROM FLOWFILE) FROM FLOWFILE o", "that subquery's tables"},
		{"SELECT DISTINCT paid FROM FLOWFILE ORDER BY id", "only what is selected"},
		{"SELECT AVG(price) FROM FLOWFILE WHERE id < 4", "as in ROUND(AVG(price), 2)"},
		{"WHERE day > 2024", "date cannot be compared with integer"},
		{"WHERE day > '01/02/2024'", `"01/02/2024" is not a valid date`},
		{"WHERE name > 1", `"Ana" is not a valid`},
		{"SELECT day + 1 FROM FLOWFILE", "takes numbers"},
		{"SELECT price / 0 FROM FLOWFILE", "division by zero"},
		{"SELECT id % 0 FROM FLOWFILE", "division by zero"},
		{"SELECT f / 0 FROM FLOWFILE", "division by zero"},
		{"SELECT price / 3 AS third FROM FLOWFILE", "column third: the digits of 9.50/3 never end"},
		{"SELECT '' || price / 3 FROM FLOWFILE", "never end"},
		{"SELECT 9223372036854775807 + id FROM FLOWFILE", "9223372036854775808 is not a 64-bit integer"},
		{"SELECT SUM(9223372036854775807) FROM FLOWFILE", "not a 64-bit integer"},
		{"SELECT SUM(big) FROM FLOWFILE", `"NaN" is not a valid finite number`},
		{"SELECT SUM(f) OVER (ROWS 1 PRECEDING) FROM FLOWFILE", "AS DECIMAL"},
		{"SELECT CAST(price AS INT) FROM FLOWFILE", "9.5 is not a 64-bit integer"},
		{"SELECT CAST(price AS DECIMAL(4,2)) FROM FLOWFILE", "100.25 does not fit"},
		{"SELECT CAST(name AS VARCHAR(3)) FROM FLOWFILE", "longer than 3"},
		{"SELECT CAST('1e999999' AS DECIMAL)", "passes 10000 digits"},
		{"SELECT COALESCE('2024-01-01 10:00:00', day) FROM FLOWFILE", "not a valid date"},
		{"SELECT YEAR(day) FROM FLOWFILE", "infinity"},
		{"SELECT (SELECT id FROM FLOWFILE)", "more than one row"},
		{"SELECT JSON_VALUE(name, '$.a') FROM FLOWFILE", "malformed JSON"},
	} {
		if err := Check(whole(c[0])); err != nil {
			t.Errorf("%s\ndoes not validate: %v", c[0], err)
		}
		if _, rows, err := run(t.Context(), dir, whole(c[0]), orders()); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%s\n got %s (%v)\nwant %s", c[0], spell(rows), err, c[1])
		}
	}
}

func TestRefusedBeforeAnyRow(t *testing.T) {
	for _, c := range [][2]string{
		{"", "expected SELECT"},
		{"SELECT a,\n  FROM FLOWFILE", `expected a value, not "FROM" (at 2:3`},
		{"SELECT * FORM FLOWFILE", `not "FORM"`},
		{"WHERE a = 'open", "not closed"},
		{"WHERE a = ?", "is not SQL"},
		{"SELECT * FROM orders", "the rows are in FLOWFILE"},
		{"SELECT RPATH(a, '/b') FROM FLOWFILE", "JSON_VALUE"},
		{"SELECT UPER(a) FROM FLOWFILE", "did you mean UPPER?"},
		{"SELECT UPPER(a, b) FROM FLOWFILE", "cannot take 2"},
		{"WHERE SUM(a) > 1", "HAVING"},
		{"WHERE a > DATE '2024-02-30'", "not a valid date"},
		{"WHERE a > CURRENT_DATE", "Expression Language"},
		{"SELECT a FROM FLOWFILE GROUP BY 1", "not its number"},
		{"SELECT 1 FROM FLOWFILE a, FLOWFILE b RIGHT JOIN FLOWFILE c ON b.id = c.id", "cannot follow a comma"},
		{"DELETE FROM FLOWFILE", "expected SELECT"},
		{"WITH a AS (SELECT 1) DELETE FROM FLOWFILE", "expected SELECT"},
		{"ATTACH 'other.db' AS other", "expected SELECT"},
		{"SELECT 1; PRAGMA page_size", "the one SELECT"},
		{"SELECT * FROM pragma_database_list", "no table"},
		{"SELECT load_extension('x')", "not supported"},
		{"SELECT " + strings.Repeat("(", 1000) + "1" + strings.Repeat(")", 1000), "nested"},
		{"SELECT " + strings.Repeat("NULLIF(", 40) + "1" + strings.Repeat(", 2)", 40), "too large"},
	} {
		if err := Check(whole(c[0])); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.80s\n got %v\nwant %s", c[0], err, c[1])
		}
	}
}
