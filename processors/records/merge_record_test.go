package records

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/flowtest"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

func attributeOfEach(files []flowtest.File, name string) (values []string) {
	for _, file := range files {
		values = append(values, file.Attributes[name])
	}
	return values
}

func TestBinPacking(t *testing.T) {
	twoFiles := strconv.Itoa(2 * len(fileOfInts(t, 1)))
	for _, c := range []struct {
		properties      texts
		merged, reasons string
	}{
		{texts{}, "1 2 3 4 5 6", "full enough"},
		{texts{"max-records": "2"}, "1 2,3 4 5,6", "full,full,full enough"},
		{texts{"min-records": "3", "max-records": "3"}, "1 2 3,4 5 6", "full,full"},
		{texts{"min-records": "9", "max-bin-age": "1 hour"}, "1 2 3 4 5 6", "end of input"},
		{texts{"max-bin-size": twoFiles}, "1 2,3 4 5,6", "full,full,full enough"},
		{texts{"min-bin-size": twoFiles, "max-records": "1"}, "1 2,3 4 5,6", "full,full,end of input"},
		{texts{"correlation-attribute-name": "side"}, "1 3 6,2 4 5", "full enough,full enough"},
		{
			texts{"correlation-attribute-name": "side", "max.bin.count": "1", "min-records": "9"}, "1,2,3,4 5,6",
			strings.Repeat(maxBins+",", 4) + "end of input",
		},
	} {
		r := pickyRunner(t, mergeRecordSpec, c.properties)
		for i, rows := range [][]int64{{1}, {2}, {3}, {4, 5}, {6}} {
			r.Enqueue(fileOfInts(t, rows...), texts{"side": strconv.Itoa(i % 2)})
		}
		r.Run()
		merged := r.Output("merged")
		same(t, "merged", strings.Join(firstColumns(t, merged), ","), c.merged)
		same(t, "reasons", strings.Join(attributeOfEach(merged, "merge.completion.reason"), ","), c.reasons)
		same(t, "originals", len(r.Output("original")), 5)
		same(t, "their merge.uuid", slices.Compact(attributeOfEach(r.Output("original"), "merge.uuid")), attributeOfEach(merged, "uuid"))
	}
}

func TestABinOfAgeStopsWaitingForInputThatIsQueued(t *testing.T) {
	r := pickyRunner(t, mergeRecordSpec, texts{minRecords: "9", maxBinAge: "1 nanos"})
	r.Enqueue(fileOfInts(t, 1), nil)
	r.Enqueue(fileOfInts(t, 2), nil)
	r.Run()
	same(t, "reasons", attributeOfEach(r.Output("merged"), "merge.completion.reason"), []string{maxBinAge, maxBinAge})
}

func TestBinPackingKeepsSchemasAndBadInputsApart(t *testing.T) {
	r := pickyRunner(t, mergeRecordSpec, texts{"correlation_attribute_name": "bin"})
	r.Enqueue(fileOfInts(t, 1), nil)
	r.Enqueue(columnFile(t, record.Field{Name: "n", Kind: record.String}, value.Text("007")), nil)
	r.Enqueue(fileOfInts(t, 2), texts{"record.count": "2", "why": "truncated"})
	r.Enqueue(fileOfInts(t, 3), texts{"record.count": "1", mergeError: "old"})
	r.Enqueue(fileOfInts(t, 4), texts{"bin": "b", "why": "unwritable"})
	r.Enqueue(fileOfInts(t, unwritable), texts{"bin": "b", "why": "unwritable"})
	r.Run()
	same(t, "merged", firstColumns(t, r.Output("merged")), []string{"1 3", "text:007"})
	same(t, "old reasons", attributeOfEach(r.Output("original"), mergeError), []string{"", "", ""})
	failuresMention(t, r, mergeError, 3)
}

func TestAttributeStrategies(t *testing.T) {
	for strategy, want := range map[string]texts{
		"Keep Only Common Attributes": {"all": "1"},
		"Keep All Unique Attributes":  {"all": "1", "first": "1", "later": "1"},
	} {
		r := pickyRunner(t, mergeRecordSpec, texts{"Attribute Strategy": strategy})
		r.Enqueue(fileOfInts(t, 1), texts{"all": "1", "first": "1", "differs": "1"})
		r.Enqueue(fileOfInts(t, 2), texts{"all": "1", "later": "1", "differs": "2"})
		r.Enqueue(fileOfInts(t, 3), texts{"all": "1", "later": "1", "differs": "1"})
		r.Run()
		got := r.Output("merged")[0].Attributes
		maps.Copy(want, texts{
			"merge.count": "3", "record.count": "3", "mime.type": "picky", "path": "./", "merge.completion.reason": "full enough",
			"uuid": got["uuid"], "filename": got["uuid"], "merge.bin.age": got["merge.bin.age"],
		})
		same(t, strategy, got, want)
	}
}

func TestTooManyUniqueAttributesFailTheBin(t *testing.T) {
	r := pickyRunner(t, mergeRecordSpec, texts{"attribute_strategy": "keep_all_unique_attributes"})
	for _, name := range []string{"a", "b", "c"} {
		r.Enqueue(fileOfInts(t, 1), texts{name: strings.Repeat("x", 100<<10), "why": "pass the limit"})
	}
	r.Run()
	failuresMention(t, r, mergeError, 3)
}

func TestDefragment(t *testing.T) {
	r := pickyRunner(t, mergeRecordSpec, texts{"merge-strategy": "Defragment", "max-records": "1"})
	fragment := func(content []byte, set, index, count, why string) {
		attributes := texts{"fragment.identifier": set, "fragment.index": index, "fragment.count": count, "why": why}
		maps.DeleteFunc(attributes, func(_, text string) bool { return text == "" })
		r.Enqueue(content, attributes)
	}
	one := fileOfInts(t, 1)
	fragment(one, "short", "0", "2", "1 of 2 fragments")
	fragment(fileOfInts(t, 3), "shuffled", "10", "3", "")
	fragment(fileOfInts(t, 7), "counted last", "", "", "")
	fragment(fileOfInts(t, 1), "shuffled", "8", "3", "")
	fragment(fileOfInts(t, 2), "shuffled", "9", "3", "")
	fragment(fileOfInts(t, 8), "counted last", "", "2", "")

	fragment(columnFile(t, record.Field{Name: "n", Kind: record.Int, Bits: 32}, value.Int(1)), "inferred", "0", "5", "")
	fragment(fileOfInts(t, 1<<40), "inferred", "1", "5", "")
	for i, digits := range []string{"1.5", "2.25"} {
		field := record.Field{Name: "n", Kind: record.Decimal, Precision: 3, Scale: i + 1}
		fragment(columnFile(t, field, record.Value{Kind: record.Decimal, Bytes: []byte(digits)}), "inferred", strconv.Itoa(2+i), "5", "")
	}
	fragment(columnFile(t, record.Field{Name: "n", Kind: record.String}, value.Text("007")), "inferred", "4", "5", "")

	fragment(one, "", "0", "1", "no fragment.identifier")
	fragment(one, "bad count", "0", "many", "fragment.count is")
	fragment(one, "uncounted", "0", "", "has fragment.count")
	for _, c := range []struct {
		why, secondIndex string
		second           []byte
	}{
		{"repeated or missing", "0", one},
		{"only some fragments", "", one},
		{"malformed Avro", "1", []byte("no Avro")},
		{`its column 1 is "m"`, "1", columnFile(t, record.Field{Name: "m", Kind: record.Int})},
		{"it has 2 columns", "1", numbered(t, 1, "none")},
		{"nested values", "1", columnFile(t, record.Field{Name: "n", Kind: record.String, SQLType: "json"})},
	} {
		fragment(one, c.why, "0", "2", c.why)
		fragment(c.second, c.why, c.secondIndex, "2", c.why)
	}
	for i, count := range []string{"3", "2", "3"} {
		fragment(one, "disagree", strconv.Itoa(i), count, "disagree on fragment.count")
	}
	r.Run()
	same(t, "merged", firstColumns(t, r.Output("merged")), []string{"1 2 3", "7 8", "1 1099511627776 decimal:1.5 decimal:2.25 text:007"})
	failuresMention(t, r, mergeError, 19)
}

func TestImpossibleBinsAreRefused(t *testing.T) {
	for property, properties := range map[string]texts{
		maxRecords: {minRecords: "2000"}, "at least " + minBinSize: {minBinSize: "2MB", maxBinSize: "1MB"}, "at least 1": {maxBins: "0"},
	} {
		if err := pickyRunner(t, mergeRecordSpec, properties).TryRun(); err == nil || !strings.Contains(err.Error(), property) {
			t.Errorf("%v gave %v", properties, err)
		}
	}
}
