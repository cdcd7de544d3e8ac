package translate_test

import "strings"

// example is SQL of one engine, with the engines that have no equivalent of it.
type example struct {
	sql, notTo string
	// local marks a clock in the session's zone.
	local bool
}

// examples reads one from each line. "--" comes before the engines.
func examples(texts ...string) (list []example) {
	for line := range strings.Lines(strings.Join(texts, "")) {
		if sql, notTo, _ := strings.Cut(strings.TrimSpace(line), " -- "); sql != "" {
			list = append(list, example{sql: sql, notTo: notTo})
		}
	}
	return list
}

func columnsOf(engine string) string {
	timestamp := map[string]string{"postgres": "timestamp"}[engine]
	if timestamp == "" {
		timestamp = "datetime"
	}
	return "id int, a int, b int, p decimal(10,2), f double precision, s varchar(20), u varchar(20), ok boolean, d date, ts " + timestamp
}

var rows = []string{
	`1, 7, 2, 12.50, 1.5, 'new', 'x', '1', '2020-02-29', '2020-02-29 10:00:00'`,
	`2, -7, 2, -0.25, -2.25, 'NEW', 'a_b', '0', '1999-12-31', '2021-01-01 00:00:00'`,
	`3, 40000, 50000, 100.00, 1e10, ' Éa ', 'a*b', '1', '2030-01-01', '2020-01-01 00:00:00'`,
	`4, 0, -3, 0.00, 0.1, '', 'a!%', '0', '2020-01-01', '2020-01-01 00:00:01'`,
	`5, NULL, 5, 9.99, NULL, 'new ', NULL, NULL, NULL, NULL`,
	`6, 7, NULL, NULL, 3, NULL, 'Axb', '1', '2020-02-29', '2019-02-28 10:00:00'`,
}

func insert(table string, rows ...string) string {
	return "INSERT INTO " + table + " (id, a, b, p, f, s, u, ok, d, ts) VALUES (" + strings.Join(rows, "), (") + ")"
}

const generatedEverywhere = `
	bigint: a * b - (a - b) + -a
	int: a % b
	int: abs(a) + coalesce(b, -1)
	int: nullif(a, 7)
	int: CASE WHEN a > b THEN 1 WHEN a IS NULL THEN 2 END
	int: CASE a WHEN 7 THEN b ELSE 0 END
	boolean: a BETWEEN 0 AND 7 AND NOT b IN (2, 3)
	double precision: f * 2 + a
	double precision: f / b
	varchar(20): trim(s)
	varchar(20): replace(rtrim(s), 'e', '''')
	varchar(20): substr(s, 2, 2)
	varchar(20): CASE WHEN ok THEN 'yes' ELSE u END
`

var generated = map[string][]example{
	"postgres": examples(generatedEverywhere, `
		int: a / b
		int: length(s) + octet_length(s)
		int: ok::int + 1
		varchar(50): s || '-' || a::text
		varchar(20): upper(s)
		varchar(20): left(lower(s), 3)
		boolean: s = 'new' OR u LIKE 'a\_%'
		boolean: s ILIKE 'n%'
		boolean: a IS DISTINCT FROM 7
		boolean: p >= 9.99
		boolean: ts > '2020-01-01'
		decimal(20,2): p * a -- sqlite
		decimal(20,1): round(p, 1) -- sqlite
		int: extract(year FROM d) -- sqlite
		date: ts::date -- sqlite
		decimal(30,10): p / 3 -- mariadb sqlite
		int: greatest(a, b) -- mariadb sqlite
		double precision: round(f) -- mariadb sqlite
		varchar(40): md5(s) -- mariadb sqlite
		boolean: s < 'n' -- mariadb sqlite`),
	"mariadb": examples(generatedEverywhere, `
		int: a DIV b
		bigint: a * 100000
		int: char_length(s) + length(s)
		int: (a > 0) + (b > 0)
		int: if(a, 1, ifnull(b, 2))
		varchar(50): concat(s, '-', a)
		varchar(50): concat_ws(', ', s, u, b)
		boolean: a <=> b
		boolean: s = ''
		int: greatest(a, b) -- postgres
		decimal(20,2): p * a + 0.5 -- sqlite
		int: year(d) * 100 + month(ts) -- sqlite
		varchar(20): upper(s) -- postgres sqlite
		decimal(20,4): a / b -- postgres sqlite
		boolean: s = 'new' -- postgres sqlite
		varchar(30): concat(f) -- postgres sqlite`),
	"sqlite": examples(generatedEverywhere, `
		int: a / b
		int: b / a
		bigint: a * 100000
		double precision: a * 0.1
		int: length(s)
		text: s || '-' || a
		text: concat(s, u)
		text: lower(s)
		boolean: s LIKE 'n_W%'
		boolean: u GLOB 'a?b'
		boolean: s < 'n'
		int: iif(a IS 7, 1, 0)
		int: max(a, b) -- postgres
		decimal(20,2): p * a -- postgres mariadb
		int: CAST(f AS integer) -- postgres mariadb
		text: typeof(a) -- postgres mariadb`),
}

const checksEverywhere = `
	a > 0 AND b <> 5 OR a IS NULL
	p BETWEEN 0.01 AND 99.5
	s IN ('new', 'paid')
	s NOT IN ('NEW', '') AND a NOT IN (0, 1)
	length(trim(s)) > 0
	u LIKE 'a_b'
	u NOT LIKE '%!%%' ESCAPE '!'
	d >= '2020-01-01' AND f < 2.5
`

var checks = map[string][]example{
	"postgres": examples(checksEverywhere, `
		ok
		s = lower(s)
		s || '😀' <> 'new😀' AND s || '😀' <> 'NEW?' AND s || '😀' <> 'NEW????'
		replace(s, 'e', E'\\\n') <> E'n\\\nw' AND u NOT LIKE '%\\%'
		num_nonnulls(a, b, s) = 3
		u LIKE 'a*%' OR ok IS NOT TRUE
		ts >= d -- sqlite
		s ~ '^n' -- mariadb sqlite
		d <= CURRENT_DATE -- mariadb sqlite`),
	"mariadb": examples(checksEverywhere, `
		ok IN (0) OR a = 7
		(a > 0) = (b IN (2, 5))
		concat(s, 'é''') <> 'newé'''
		upper(s) = 'NEW'
		s REGEXP '^n' -- postgres sqlite`),
	"sqlite": examples(checksEverywhere, `
		s IN ("new", "NEW")
		ok = 1
		a
		s = upper(s)
		json_valid(s) -- postgres mariadb`),
}

const defaultsEverywhere = `
	int DEFAULT -5
	bigint DEFAULT 9223372036854775807
	int DEFAULT (2 * 3)
	decimal(10,2) DEFAULT 4.99
	double precision DEFAULT 1e-7
	boolean DEFAULT true
	varchar(20) DEFAULT 'it''s é?'
	varchar(20) DEFAULT ''
	varchar(20) DEFAULT '007'
	text DEFAULT ('NULL')
	date DEFAULT '2020-02-29'
	date DEFAULT (CURRENT_DATE)
`

var defaults = map[string][]example{
	"postgres": examples(defaultsEverywhere, `
		text DEFAULT E'a\\b\n''é'
		text DEFAULT '😀'
		varchar(9) DEFAULT E'a\\b\n😀'
		numeric(30,10) DEFAULT -12345678901234567890.0000000001
		bytea DEFAULT '\x00ff'
		timestamp DEFAULT '2020-01-02 03:04:05.5'
		timestamptz DEFAULT '2020-01-02 03:04:05+02'
		time DEFAULT '12:30'
		time(0) DEFAULT LOCALTIME
		timestamptz(3) DEFAULT now()
		date DEFAULT now()::date
		uuid DEFAULT gen_random_uuid()
		text DEFAULT gen_random_uuid()::text
		jsonb DEFAULT '{"a": 1}'
		int[] DEFAULT ARRAY[]::int[]
		bigint DEFAULT extract(epoch FROM now())
		date DEFAULT 'infinity' -- mariadb sqlite
		text DEFAULT version() -- mariadb sqlite`),
	"mariadb": examples(defaultsEverywhere, `
		varchar(20) DEFAULT 'a\\b\n'
		bigint unsigned DEFAULT 18446744073709551615
		varbinary(9) DEFAULT 'abc'
		binary(4) DEFAULT 'a'
		enum('a', 'b') DEFAULT 'b'
		text DEFAULT (concat('it''s', ' é\\'))
		datetime(3) DEFAULT CURRENT_TIMESTAMP(3)
		timestamp NULL DEFAULT '2020-01-02 03:04:05'
		char(36) DEFAULT (uuid())
		int DEFAULT (unix_timestamp())
		json DEFAULT (json_object())
		date DEFAULT '0000-00-00' -- postgres sqlite
		int DEFAULT (id + 1) -- postgres sqlite`),
	"sqlite": examples(defaultsEverywhere, `
		text DEFAULT CURRENT_TIMESTAMP
		datetime DEFAULT (strftime('%Y-%m-%d %H:%M:%f', 'now'))
		int DEFAULT (strftime('%s', 'now'))
		blob DEFAULT x'00ff'
		text DEFAULT bare
		DEFAULT 5
		int DEFAULT 0x10
		int DEFAULT 'none' -- postgres mariadb
		text DEFAULT (datetime('now', '+1 day')) -- postgres mariadb`),
}

var clocks = map[string][]example{
	"postgres": {{sql: "timestamp DEFAULT now()", local: true}, {sql: "timestamp DEFAULT (now() AT TIME ZONE 'utc')"}, {sql: "timestamptz DEFAULT now()"}},
	"mariadb":  {{sql: "datetime DEFAULT now()", local: true}, {sql: "datetime DEFAULT (utc_timestamp())"}, {sql: "timestamp DEFAULT now()"}},
	"sqlite":   {{sql: "datetime DEFAULT (datetime('now', 'localtime'))", local: true}, {sql: "datetime DEFAULT CURRENT_TIMESTAMP"}},
}

const indexesEverywhere = `
	(lower(s))
	((a + 1), coalesce(ok, false)) WHERE d IS NOT NULL
	(b) WHERE s IN ('new', 'NEW') AND p < 50
	(a) WHERE ok
`

var indexes = map[string][]example{"postgres": examples(indexesEverywhere), "sqlite": examples(indexesEverywhere)}
