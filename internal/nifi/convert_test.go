package nifi

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/nifi/export"
	"github.com/levada-flow/levada/processors"
)

const password = "hunter2"

// A conversion's wanted and unwanted texts are sought in the flow and the report together.
type conversion struct {
	name      string
	group     object
	beside    object
	want, not []string
	marked    bool
}

func checkConversions(t *testing.T, cases []conversion) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			flow, report := convert(t, asJSON(merge(object{"flowContents": c.group}, c.beside)))
			all := flow + asJSON(report)
			for _, text := range c.want {
				if !strings.Contains(all, text) {
					t.Errorf("%q is missing", text)
				}
			}
			for _, text := range append(c.not, password) {
				if strings.Contains(all, text) {
					t.Errorf("%q is there", text)
				}
			}
			if marked := len(report.Unsupported) > 0; marked != c.marked || t.Failed() {
				t.Errorf("unsupported: %v\n%s", report.Unsupported, flow)
			}
		})
	}
}

func texts(all ...string) []string { return all }

func described(key string, descriptor object) object {
	return object{"propertyDescriptors": object{key: descriptor}}
}

func TestProperties(t *testing.T) {
	const oneField = `{"type": "record", "name": "r", "fields": [{"name": "a", "type": "int"}]}`
	reading := func(properties object) object {
		return fed(part("p", "ConvertRecord", object{"Record Reader": "csv", "Record Writer": "out"}),
			object{"controllerServices": []object{part("csv", "CSVReader", properties), part("out", "JsonRecordSetWriter", nil)}})
	}
	checkConversions(t, []conversion{
		{
			name: "another package's class", group: fed(part("p", "com.acme.PutFile", object{"Directory": "/x"})), marked: true,
			want: texts("type: com.acme.PutFile", "Directory: /x", "{from: source, to: p}"),
		},
		{
			name: "unknown key", group: fed(part("p", "SplitAvro", object{"Colour": "red", "Shade": nil, "Output Size": "5"})), marked: true,
			want: texts(`the property "Colour" is not supported`, "Colour: red", "output_size: 5"), not: texts("Shade"),
		},
		{
			name: "NiFi's own key where the user may name some", marked: true,
			group: fed(part("p", "UpdateAttribute", object{"Brand New": "1"}, described("Brand New", object{"dynamic": false}))),
		},
		{
			name: "the user's name for an attribute is one of our settings", marked: true,
			group: fed(part("p", "UpdateAttribute", object{"store_state": "x"}, described("store_state", object{"dynamic": true}))),
		},
		{
			name:  "a key that only its display name tells",
			group: fed(part("p", "SplitAvro", object{"n": "7"}, described("n", object{"displayName": "Output Size"}))), want: texts("output_size: 7"),
		},
		{name: "a choice that we lack", group: fed(part("p", "SplitAvro", object{"Output Strategy": "Smoke Signals"})), marked: true},
		{name: "the validator's error", group: fed(part("p", "UpdateAttribute", object{"a": "${b:frobnicate()}"})), marked: true, want: texts("frobnicate")},
		{name: "NiFi's default", group: fed(part("p", "ReplaceText", nil)), want: texts(`replacement_value: "$1"`)},
		{name: "empty is no default", group: fed(part("p", "ReplaceText", object{"Replacement Value": ""})), not: texts("replacement_value")},
		{name: "an expression where we take none", group: fed(part("p", "ReplaceText", object{"Character Set": "${charset}"})), marked: true},
		{
			name: "advanced rules", marked: true, want: texts("advanced rules", `annotationData: "<criteria><rules>`),
			group: fed(part("p", "UpdateAttribute", nil, object{"annotationData": "<criteria><rules>x</rules></criteria>"})),
		},
		{
			name: "a reader with NiFi's defaults", want: texts("trim_fields: true"), not: texts("schema_access_strategy", "treat_first_line_as_header"),
			group: reading(object{"schema-access-strategy": "infer-schema", "Skip Header Line": "false"}),
		},
		{
			name: "a schema that NiFi did not use", want: texts("schema_access_strategy: infer_schema"), not: texts("treat_first_line_as_header"),
			group: reading(object{"schema-text": oneField}),
		},
		{
			name: "a schema and no header", want: texts("treat_first_line_as_header: false"),
			group: reading(object{"schema-access-strategy": "schema-text-property", "schema-text": oneField}),
		},
		{
			name: "a reader outside the export has its differences", want: texts("default: CSVReader", `"where":["CSVReader"]`),
			group:  merge(reading(nil), object{"controllerServices": []object{}}),
			beside: object{"externalControllerServices": object{"csv": object{"name": "CSVReader"}}},
		},
		{name: "no advanced rules", group: fed(part("p", "UpdateAttribute", nil, object{"annotationData": "<criteria/>"}))},
	})
}

func TestParametersAndVariables(t *testing.T) {
	update := func(properties object) object { return part("p", "UpdateAttribute", properties) }
	variables := object{"variables": object{"zone": "eu", "9 lives": "x"}}
	inContext := object{"parameterContextName": "C"}
	context := func(name, value string) object {
		return object{"parameterContexts": []object{{"name": "C", "parameters": []object{{"name": name, "value": value}}}}}
	}
	checkConversions(t, []conversion{
		{
			name: "variables", group: fed(update(object{"a": "#${zone} $${zone} ${ 'zone':toUpper()} ${filename:append(${zone})} ${${zone}}"}), variables),
			want: texts("zone: eu", "9_lives: x", "###{zone} $${zone} ${#{zone}:toUpper()} ${filename:append(#{zone})} ${${#{zone}}}"),
		},
		{
			name: "an attribute comes before a variable", group: fed(update(object{"zone": "us", "a": "${zone:trim()}"}), variables),
			want: texts("${zone:replaceNull(#{zone}):trim()}"),
		},
		{
			name: "variables are scoped",
			group: fed(update(object{"a": "${zone}"}), variables, object{"processGroups": []object{{
				"name": "Inner", "variables": object{"zone": "us"}, "processors": []object{part("q", "GenerateFlowFile", object{"b": "${zone}${'9 lives'}"})},
			}}}),
			want: texts("inner_zone: us", `a: "#{zone}"`, `b: "#{inner_zone}#{9_lives}"`),
		},
		{
			name: "the environment", group: fed(update(object{"a": "${DATA_DIR}/${who.knows}"})),
			want: texts("${DATA_DIR:replaceNull(#{DATA_DIR})}/${who.knows}", "env: DATA_DIR", "became the parameter DATA_DIR", `"${who.knows}"`),
		},
		{
			name: "a source sees no attribute", want: texts(`custom_text: "#{since}"`, "became the parameter since"),
			group: fed(nil, object{"processors": []object{part("source", "GenerateFlowFile", object{"Custom Text": "${since}"}), update(object{"since": "1"})}}),
		},
		{
			name: "a variable is no pattern", want: texts(`search_value: "${#{bar}}"`),
			group: fed(part("p", "ReplaceText", object{"Regular Expression": "${bar}"}), object{"variables": object{"bar": "|"}}),
		},
		{
			name: "a parameter that reads a variable", beside: context("dir", "${zone}/in"),
			group: fed(update(object{"a": `{"b": "#{dir}"}`}), variables, inContext), want: texts(`{"b": "#{zone}/in"}`), not: texts("dir:"),
		},
		{
			name: "inside an expression it is text", beside: context("dir", "${zone}/in"),
			group: fed(update(object{"a": "${#{dir}:length()}"}), variables, inContext), want: texts("${#{dir}:length()}"),
		},
		{
			name: "a parameter with an expression where we take none", beside: context("set", "${literal('UTF-8')}"), marked: true,
			group: fed(part("p", "ReplaceText", object{"Character Set": "#{set}"}), inContext), want: texts("takes no Expression Language"),
		},
		{name: "a parameter that the export lacks", group: fed(update(object{"a": "#{user} #{1+1}"})), want: texts(`"#{user} ##{1+1}"`, "env: FLOW_USER")},
		{
			name: "contexts that inherit from each other", group: fed(update(object{"a": "#{x}"}), object{"parameterContextName": "A"}),
			beside: object{"parameterContexts": []object{
				{"name": "A", "inheritedParameterContexts": texts("B", "C")}, {"name": "B", "inheritedParameterContexts": texts("A")},
				{"name": "C", "parameters": []object{{"name": "x", "value": "found"}}},
			}},
			want: texts("x: found"),
		},
	})
}

func TestNoPasswordIsWritten(t *testing.T) {
	const url, user = "Database Connection URL", "Database User"
	context := func(parameters ...object) object {
		return object{"parameterContexts": []object{{"name": "C", "parameters": parameters}}}
	}
	checkConversions(t, []conversion{
		{
			name: "in a URL", group: pooled(object{url: "jdbc:postgresql://db/shop?user=ann&password=" + password}, object{"comments": "it is " + password}),
			want: texts(`default: "postgres://db/shop",`, "default: ann", "db_password: {env: DB_PASSWORD, secret: true}", "it is ***"),
		},
		{name: "encrypted", group: pooled(object{url: "jdbc:mysql://db/shop", user: "ann", "Password": "enc{" + password + "}"}), not: texts("enc{")},
		{name: "a driver's property", group: pooled(object{url: "jdbc:mysql://db/shop", "password": password, "useSSL": "false"}), want: texts("tls=false")},
		{name: "in a URL that we cannot translate", group: pooled(object{url: "jdbc:teradata://db/USER=ann,PASSWORD=" + password}), marked: true},
		{
			name: "in a URL in a parameter", group: pooled(object{url: "#{shop}"}), want: texts(`default: "oracle://db/pdb"`, `url: "#{db_url}"`),
			beside: context(object{"name": "shop", "value": "jdbc:oracle:thin:ann/" + password + "@db/pdb"}),
		},
		{
			name: "in variables", want: texts(`url: "postgres://#{host}/shop"`, `password: "#{x}"`, "x: {env: FLOW_X, secret: true}"),
			group: pooled(object{url: "jdbc:postgresql://${host}/shop?password=${x}"},
				object{"variables": object{"host": "db", "x": password, "mail.password": password + "!"}}),
		},
		{
			name: "a URL whose options are a parameter", group: pooled(object{url: "jdbc:postgresql://db/shop?#{options}"}),
			beside: context(object{"name": "options", "value": "ssl=true&password=" + password}), want: texts("postgres://db/shop?sslmode=verify-full"),
		},
		{
			name: "a URL that is sensitive", group: pooled(object{url: "#{shop}"}), want: texts(`url: "#{shop}"`, "Levada's form"),
			beside: context(object{"name": "shop", "sensitive": true, "value": "enc{" + password + "}"}),
		},
		{name: "a URL from outside the export", group: pooled(object{url: "${shop.url}"}), want: texts(`url: "#{shop.url}"`), not: texts("password:")},
		{name: "SQLite has none", group: pooled(object{url: "jdbc:sqlite:shop.db", user: "ann"}), not: texts("password:", "user:")},
		{
			name: "in an attribute", want: texts("can reach attributes"),
			group: fed(part("p", "UpdateAttribute", object{"api.token": password, "to": "https://ann:" + password + "@example.com/?api_key=" + password})),
		},
		{
			name: "in a placeholder", marked: true,
			group: fed(part("p", "PutEmail", object{"SMTP Password": password, "Pin": password, "Body": "jdbc:sqlserver://db;password={" + password + ";}"},
				described("Pin", object{"sensitive": true}), object{"name": "mysql://ann:" + password + "@db"})),
		},
		{
			name: "in a request", want: texts(`secret_url: "https://example.com/?token=#{p_password}"`, "request_authorization_header: X-Api-Key"),
			group: fed(part("p", "InvokeHTTP", object{"HTTP URL": "https://example.com/?token=" + password, "X-Api-Key": password})),
			not:   texts("can reach attributes"),
		},
		{
			name: "for a user name", want: texts(`request_password: "#{p_request_password}"`),
			group: fed(part("p", "InvokeHTTP", object{"HTTP URL": "https://example.com/", "Basic Authentication Username": "ann"})),
		},
		{
			name: "nor is an expression", group: fed(part("p", "UpdateAttribute", object{"a": "/rows?page_token=${uuid:append('x')}"})),
			want: texts("page_token=${uuid:append('x')}"),
		},
		{
			name: "nor a pattern or a mask", want: texts("&token=([^&]*)", "&token=***"),
			group: fed(part("p", "ReplaceText", object{"Regular Expression": "&token=([^&]*)", "Replacement Value": "&token=***"})),
		},
		{name: "a path to a field of that name is none", group: fed(part("p", "EvaluateJsonPath", object{"password": "$.password"})), want: texts("$.password")},
	})
}

func TestObjectStores(t *testing.T) {
	const aws, gcp = "org.apache.nifi.processors.aws.s3.", "org.apache.nifi.processors.gcp.storage."
	put := part("p", aws+"PutS3Object", object{"Bucket": "lake", "AWS Credentials Provider service": "keys", "team": "sales"})
	keys := func(class string, properties object) object {
		return object{"controllerServices": []object{part("keys", class+"ControllerService", properties)}}
	}
	checkConversions(t, []conversion{
		{
			name: "keys", group: fed(put, keys("AWSCredentialsProvider", object{"default-credentials": "false", "Session Time": "3600"})),
			want: texts("bucket: s3://lake", `secret_access_key: "#{keys_secret_access_key}"`, "metadata.team: sales", "unique_key: false"),
		},
		{name: "the machine's", group: fed(put, keys("AWSCredentialsProvider", object{"Use Default Credentials": "true"})), not: texts("access_key_id:")},
		{name: "a role", group: fed(put, keys("AWSCredentialsProvider", object{"Assume Role ARN": "arn:x"})), marked: true, want: texts("Assume Role ARN")},
		{
			name: "a key file", want: texts(`bucket: "gs://#{b}"`, "service_account_json_file: /k.json"),
			group: fed(part("p", gcp+"FetchGCSObject", object{"gcs-bucket": "#{b}", "GCP Credentials Provider Service": "keys"}),
				keys("GCPCredentials", object{"service-account-json-file": "/k.json"})),
		},
	})
}

func TestGraph(t *testing.T) {
	source, log := part("source", "GenerateFlowFile", nil), part("p", "LogAttribute", nil)
	relationships := func(names ...string) object { return object{"selectedRelationships": names} }
	ports := func(ids ...string) (all []object) {
		for _, id := range ids {
			all = append(all, object{"identifier": id, "name": id})
		}
		return all
	}
	checkConversions(t, []conversion{
		{name: "a loose relationship", group: fed(log), want: texts("hold: [success]", "led nowhere")},
		{name: "disabled", group: fed(part("p", "LogAttribute", nil, object{"scheduledState": "DISABLED"})), marked: true},
		{name: "no pause", group: fed(log, object{"processors": []object{merge(part("source", "GenerateFlowFile", nil), object{"schedulingPeriod": "0 sec"}), log}}), want: texts("schedule: 1s")},
		{
			name: "stopped while others ran", want: texts(`any that should not.","where":["source"]`),
			group: fed(part("p", "LogAttribute", nil, object{"scheduledState": "RUNNING"})),
		},
		{
			name: "a placeholder's failures", marked: true, want: texts("terminate: [success]", "hold: [failure]"),
			group: fed(part("p", "ExecuteScript", nil, object{"autoTerminatedRelationships": texts("success", "failure")})),
		},
		{name: "all stopped", group: fed(log), not: texts("were stopped")},
		{
			name: "a polling interval", want: texts("schedule: 1h"),
			group: object{"processors": []object{part("p", "GetFile", object{"Input Directory": "in", "Polling Interval": "60 min"})}},
		},
		{
			name: "a serial type", not: texts("concurrency:"), want: texts("one task at a time"),
			group: object{"processors": []object{part("p", "org.apache.nifi.processors.aws.s3.ListS3", object{"Bucket": "b"}, object{"concurrentlySchedulableTaskCount": 4})}},
		},
		{
			name: "routes of the user's", want: texts("terminate: [big one, unmatched]"),
			group: fed(part("p", "RouteOnAttribute", object{"big one": "${fileSize:gt(#{n})}"}, object{"autoTerminatedRelationships": texts("big one", "gone", "unmatched")})),
		},
		{
			name: "a retried route", marked: true,
			group: fed(part("p", "RouteOnAttribute", nil, object{"retriedRelationships": texts("unmatched"), "retryCount": 2})),
		},
		{name: "a failure that cannot happen here", group: fed(log, object{"connections": []object{link("source", "p", relationships("success", "failure"))}}), want: texts("source.failure")},
		{name: "an unknown relationship", group: fed(log, object{"connections": []object{link("source", "p", relationships("odd"))}}), marked: true},
		{name: "three alike", group: fed(log, object{"connections": []object{link("source", "p"), link("source", "p"), link("source", "p")}}), want: texts("arrives twice")},
		{name: "a failure that is routed", group: object{
			"processors": []object{source, part("split", "SplitAvro", nil), log}, "connections": []object{link("source", "split"), link("split", "p", relationships("failure"))},
		}, want: texts("keep their routes")},
		{name: "an unknown prioritizer", group: fed(log, object{"connections": []object{link("source", "p", object{"prioritizers": texts("com.acme.Best")})}}), marked: true},
		{name: "an end that is missing", group: fed(log, object{"connections": []object{link("source", "p"), link("p", "gone")}}), marked: true},
		{
			name: "a chain of dead ends", not: texts("type: Funnel", "type: OutputPort"), want: texts("hold: [success]"),
			group: object{"processors": []object{source}, "funnels": ports("f"), "outputPorts": ports("out"), "connections": []object{link("source", "f"), link("f", "out")}},
		},
		{
			name: "a port that is fed from outside", marked: true, want: texts("nothing in the export feeds"),
			group: fed(log, object{"inputPorts": ports("in"), "connections": []object{link("source", "p"), link("in", "p")}}),
		},
		{
			name: "a remote group", marked: true, want: texts("type: RemoteProcessGroup", "{from: source, to: far}"),
			group: object{"processors": []object{source}, "connections": []object{link("source", "in")},
				"remoteProcessGroups": []object{{"name": "far", "targetUris": "https://nifi.invalid", "inputPorts": ports("in")}}},
		},
		{
			name: "one flowfile at a time", marked: true, want: texts("one flowfile or batch at a time"),
			group: object{"processors": []object{source}, "connections": []object{link("source", "in")}, "processGroups": []object{{
				"flowFileConcurrency": "SINGLE_FLOWFILE_PER_NODE", "inputPorts": ports("in"), "processors": []object{log}, "connections": []object{link("in", "p")},
			}}},
		},
		{
			name: "a group that is in a registry", marked: true, want: texts("type: ProcessGroup"),
			group: fed(log, object{"processGroups": []object{{"identifier": "g", "versionedFlowCoordinates": object{}}}}),
		},
	})
}

func TestTooLargeForAFlowFile(t *testing.T) {
	for name, group := range map[string]object{
		"processors": {"processors": slices.Repeat([]object{{}}, maxEntries+1)},
		"text":       fed(part("p", "LogAttribute", nil, object{"comments": strings.Repeat("x\n", maxFlowFile/8)})),
	} {
		source, _ := export.Read(strings.NewReader(asJSON(object{"flowContents": group})))
		if _, _, err := Convert(source, processors.Registry()); !errors.Is(err, errTooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestCron(t *testing.T) {
	for _, c := range []struct {
		line   string
		quartz bool
		want   string
	}{
		{"0 0/5 * * * ? *", true, "0 0/5 * * * *"},
		{"0 0 3 ? JUL 1,4,7", true, "0 0 3 * JUL SUN,WED,SAT"},
		{"0 0 3 ? * 1,4,7", false, "0 0 3 * * SUN-MON,THU"},
		{"0 0 3 ? * fri-mon", true, "0 0 3 * * SUN-MON,FRI-SAT"},
		{"0 0 3 ? * SAT-SUN", false, "0 0 3 * * SUN,SAT"},
		{"0 0 3 ? * 2/2", true, "0 0 3 * * MON,WED,FRI"},
		{"0 0 3 ? * 0", true, ""}, {"0 0 3 L * ?", true, ""}, {"0 0 3 15W * ?", true, ""}, {"0 0 3 ? * 6#3", true, ""},
		{"0 0 3 * * ? 2030", true, ""}, {"0 0 3 13 * FRI", false, ""}, {"0 3 * * *", false, ""},
	} {
		if got, err := convertCron(c.line, c.quartz); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s gives %q, %v; want %q", c.line, got, err, c.want)
		}
	}
}
