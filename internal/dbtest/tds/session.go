package tds

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/binary"
	"io"
	"net"
	"strconv"
)

// The tokens of a message.
const (
	statusToken, columnsToken, errorToken, loginToken, rowToken = 0x79, 0x81, 0xaa, 0xad, 0xd1
	changeToken, doneToken, callDoneToken, innerDoneToken       = 0xe3, 0xfd, 0xfe, 0xff
)

// The bits of a DONE token.
const doneMore, doneError, doneCount, doneAttention = 0x01, 0x02, 0x10, 0x20

// What an ENVCHANGE token tells.
const packetSizeChange, collationChange, began, committed, rolledBack = 4, 7, 8, 9, 10

type session struct {
	server     *Server
	number     int
	stream     net.Conn
	encrypted  bool
	packetSize int
	// transaction is the descriptor of the open one, or 0.
	transaction, transactions int
	lastSQL                   string
}

// serve fails only at a violation. A connection may end at any moment.
func (s *session) serve() (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fault.(violation)
		}
	}()
	if s.packetSize = firstPacketSize; !s.greet() || !s.logIn() {
		return nil
	}
	for {
		kind, body, err := readMessage(s.stream)
		if err != nil || !s.handle(kind, &cursor{body}) {
			return nil
		}
	}
}

func (s *session) send(body []byte, whole bool) bool {
	_, err := s.stream.Write(packets(replyPacket, body, s.packetSize, whole))
	return err == nil && whole
}

// greet answers PRELOGIN. Under TDS 8 the TLS handshake comes before that, and otherwise after.
func (s *session) greet() bool {
	const tlsRecord, encryptionOption, on, unsupported = 0x16, 1, 1, 2
	raw := &handshake{Conn: s.stream, over: true}
	if _, err := io.CopyN(&raw.unread, s.stream, 1); err != nil {
		return false
	}
	if s.stream = raw; raw.unread.Bytes()[0] == tlsRecord {
		if s.server.tls == nil {
			return false
		}
		s.stream, s.encrypted = tls.Server(raw, s.server.tls), true
	}
	_, options, err := readMessage(s.stream)
	if err != nil {
		return false
	}
	answer := byte(unsupported)
	for c := (&cursor{options}); c.rest[0] != 0xff; {
		if option := c.take(5); option[0] == encryptionOption && options[binary.BigEndian.Uint16(option[1:])] != unsupported && s.server.tls != nil {
			answer = on
		}
	}
	// The options are VERSION and ENCRYPTION, each with its place and size.
	if !s.send([]byte{0, 0, 11, 0, 6, encryptionOption, 0, 17, 0, 1, 0xff, 16, 0, 0, 0, 0, 0, answer}, true) {
		return false
	}
	if answer != on || s.encrypted {
		return true
	}
	secured := tls.Server(raw, s.server.tls)
	raw.over = false
	err = secured.Handshake()
	raw.over, s.stream, s.encrypted = true, secured, true
	return err == nil
}

func (s *session) logIn() bool {
	const sizeAt, passwordAt = 8, 44
	kind, login, err := readMessage(s.stream)
	if err != nil || kind != loginPacket {
		return false
	}
	place := &cursor{login[passwordAt:]}
	password := bytes.Clone((&cursor{login[place.uint(2):]}).take(2 * place.uint(2)))
	for i, c := range password {
		password[i] = (c^0xa5)<<4 | (c^0xa5)>>4
	}
	if Text(password) != Password {
		s.send(appendDone(appendError(nil, Error{Number: 18456, Class: 14, Message: "Login failed for user."}), doneToken, doneError, 0), true)
		return false
	}
	size := cmp.Or((&cursor{login[sizeAt:]}).uint(4), firstPacketSize)
	// The interface is T-SQL, and the protocol 7.4.
	answer := appendToken(nil, loginToken, append(appendText([]byte{1, 0x74, 0, 0, 4}, 1, "Microsoft SQL Server"), 16, 0, 0, 0))
	answer = appendToken(answer, changeToken, append(append([]byte{collationChange, 5}, Latin1[:]...), 0))
	answer = appendToken(answer, changeToken, appendText(appendText([]byte{packetSizeChange}, 1, strconv.Itoa(size)), 1, strconv.Itoa(firstPacketSize)))
	defer func() { s.packetSize = size }()
	return s.send(appendDone(answer, doneToken, 0, 0), true)
}

func (s *session) handle(kind byte, c *cursor) bool {
	request := Request{Session: s.number, Encrypted: s.encrypted}
	switch kind {
	case attentionPacket:
		return s.send(appendDone(nil, doneToken, doneAttention, 0), true)
	case batchPacket:
		s.checkHeaders(c)
		request.SQL = Text(c.rest)
	case callPacket:
		s.checkHeaders(c)
		readCall(c, &request)
	case bulkPacket:
		request.Kind, request.SQL = Bulk, s.lastSQL
		readBulk(c, &request)
	case transactionPacket:
		s.checkHeaders(c)
		if request.Kind = map[int]Kind{5: Begin, 7: Commit, 8: Rollback}[c.uint(2)]; request.Kind == Begin {
			request.Isolation = byte(c.uint(1))
		}
	default:
		violate("a packet has type %d", kind)
	}
	s.lastSQL = request.SQL
	reply := s.server.answer(request)
	answer := s.spell(reply, request.Kind, kind == callPacket)
	if reply.Cut != nil {
		return s.send(reply.Cut(answer), false)
	}
	return s.send(answer, true)
}

// checkHeaders wants each request to name the transaction that is open, as a server does.
func (s *session) checkHeaders(c *cursor) {
	const transactionHeader = 2
	for headers := (&cursor{c.take(c.uint(4) - 4)}); len(headers.rest) > 0; {
		if header := (&cursor{headers.take(headers.uint(4) - 4)}); header.uint(2) == transactionHeader && header.uint(8) != s.transaction {
			violate("a request does not name transaction %d", s.transaction)
		}
	}
}

// readCall reads a call of sp_executesql, whose first parameters are the statement and the declarations of the rest.
func readCall(c *cursor, request *Request) {
	const byNumber, executeSQL = 0xffff, 10
	if c.uint(2) != byNumber || c.uint(2) != executeSQL {
		violate("only sp_executesql can be called")
	}
	c.take(2)
	var row Row
	for len(c.rest) > 0 {
		column := Column{Name: c.text(1)}
		c.take(1)
		column.Type = c.typeInfo()
		request.Columns, row = append(request.Columns, column), append(row, c.value(column.Type))
	}
	request.SQL, request.Columns, request.Rows = Text(row[0]), request.Columns[2:], []Row{row[2:]}
}

func readBulk(c *cursor, request *Request) {
	if c.uint(1) != columnsToken {
		violate("a bulk load does not start with its columns")
	}
	for range c.uint(2) {
		c.take(4)
		column := Column{NotNull: c.uint(2)&1 == 0}
		if column.Type = c.typeInfo(); column.isOld() {
			c.text(2) // its table
		}
		column.Name = c.text(1)
		request.Columns = append(request.Columns, column)
	}
	token := c.uint(1)
	for ; token == rowToken; token = c.uint(1) {
		row := make(Row, len(request.Columns))
		for i, column := range request.Columns {
			row[i] = c.value(column.Type)
		}
		request.Rows = append(request.Rows, row)
	}
	if token != doneToken || len(c.rest) != 12 {
		violate("a bulk load has token %#x, and %d bytes after it", token, len(c.rest))
	}
}

func (s *session) spell(reply Reply, kind Kind, called bool) (out []byte) {
	status, count := 0, cmp.Or(reply.Count, len(reply.Rows))
	if reply.Columns != nil {
		out = appendResult(out, reply)
	}
	for _, e := range reply.Errors {
		out, status = appendError(out, e), doneError
	}
	switch {
	case kind == Begin && status == 0:
		s.transactions++
		s.transaction = s.transactions
		out = appendToken(out, changeToken, append(appendUint([]byte{began, 8}, 8, s.transaction), 0))
	case kind == Commit && status == 0:
		out, s.transaction = appendToken(out, changeToken, appendUint([]byte{committed, 0, 8}, 8, s.transaction)), 0
	case kind == Rollback || reply.RolledBack:
		out, s.transaction = appendToken(out, changeToken, appendUint([]byte{rolledBack, 0, 8}, 8, s.transaction)), 0
	case status == 0:
		status = doneCount
	}
	if !called {
		return appendDone(out, doneToken, status, count)
	}
	out = appendUint(append(appendDone(out, innerDoneToken, status|doneMore, count), statusToken), 4, 0)
	return appendDone(out, callDoneToken, status&doneError, 0)
}

func appendResult(out []byte, reply Reply) []byte {
	out = appendUint(append(out, columnsToken), 2, len(reply.Columns))
	types := make([]Type, len(reply.Columns))
	for i, column := range reply.Columns {
		flags := 1 // it may be NULL
		if types[i] = column.wireType(); column.NotNull {
			flags = 0
		}
		if out = types[i].appendInfo(appendUint(appendUint(out, 4, 0), 2, flags)); column.isOld() {
			out = appendText(append(out, 1), 2, "table")
		}
		out = appendText(out, 1, column.Name)
	}
	for _, row := range reply.Rows {
		out = append(out, rowToken)
		for i, v := range row {
			out = types[i].appendValue(out, v)
		}
	}
	return out
}

func appendToken(out []byte, token byte, body []byte) []byte {
	return append(appendUint(append(out, token), 2, len(body)), body...)
}

func appendError(out []byte, e Error) []byte {
	body := appendText(append(appendUint(nil, 4, e.Number), 1, cmp.Or(e.Class, 16)), 2, e.Message)
	return appendToken(out, errorToken, appendUint(appendText(appendText(body, 1, "endpoint"), 1, e.Procedure), 4, 1))
}

func appendDone(out []byte, token byte, status, count int) []byte {
	return appendUint(appendUint(appendUint(append(out, token), 2, status), 2, 0), 8, count)
}
