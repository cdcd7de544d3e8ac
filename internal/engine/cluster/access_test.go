package cluster

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nkeys"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/engine/loan"
)

func (r *rig) file(content string) string {
	path := filepath.Join(r.TempDir(), "file")
	r.must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (r *rig) urlAs(user string) string { return "nats://" + user + "@" + r.broker.Address() }

// wantAdmitted does a whole round.
func (r *rig) wantAdmitted(coordinator, worker Access) {
	r.Helper()
	r.access = coordinator
	r.connect("v1")
	r.begin("R")
	w := r.join("w", worker, 1, succeed)
	r.wantDone(r.lend("a"), "w", 0)
	r.round.End()
	r.must(receive(r, w.returned))
	if said := r.logs.String() + r.round.Status().Broker; strings.Contains(said, "hush") || strings.Contains(said, "WARN") || len(r.broker.Streams()) > 0 {
		r.Error("a secret or a warning is shown, or the stream is left")
	}
}

// wantRefused tries both sides.
func (r *rig) wantRefused(access Access, cause string) {
	r.Helper()
	c, err := Connect(r.Context(), access, Settings{})
	if err == nil {
		_, err = c.Begin(r.Context(), "R", "flow", nil)
		c.Close()
	}
	for _, err := range []error{err, receive(r, r.start(access, WorkerSettings{}, nil).returned)} {
		if !errors.Is(err, loan.ErrUnshareable) || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hush") {
			r.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestPasswordsAndLeastPermissions(t *testing.T) {
	r := newBrokerRig(t, dbtest.NATSSettings{Config: `authorization { users: [
		{user: coordinator, password: "hush/1", permissions: {
			subscribe: ["levada.round.>", "levada.seek", "levada.inbox.>"]
			publish: ["levada.announce", "levada.round.>", "levada.loans.*", "levada.inbox.>", "$JS.API.INFO",
				"$JS.API.STREAM.CREATE.*", "$JS.API.STREAM.DELETE.*", "$JS.API.CONSUMER.CREATE.*.*", "$JS.API.CONSUMER.INFO.*.*"]}}
		{user: worker, password: hush2, permissions: {
			subscribe: ["levada.announce", "levada.inbox.>"]
			publish: ["levada.seek", "levada.round.>", "$JS.API.INFO", "$JS.API.CONSUMER.INFO.*.*", "$JS.API.CONSUMER.MSG.NEXT.*.*", "$JS.ACK.>"]}}
		{user: mute, password: hush3, permissions: {publish: ["$JS.>"]}}
		{user: plain, password: hush4, permissions: {publish: ["levada.>"]}}
	]}`})
	r.wantRefused(Access{URL: r.urlAs("worker:hush-wrong")}, "refuses the credentials")
	r.wantRefused(r.access, "refuses the credentials")
	r.wantRefused(Access{URL: r.urlAs("mute:hush3")}, `Publish to "levada.`)
	r.wantRefused(Access{URL: r.urlAs("plain:hush4")}, `Publish to "$JS.API.INFO"`)
	r.wantAdmitted(Access{URL: r.urlAs("coordinator:hush%2F1")}, Access{URL: "@" + r.file(r.urlAs("worker:hush2")+"\n")})
}

func TestToken(t *testing.T) {
	r := newBrokerRig(t, dbtest.NATSSettings{Config: "authorization { token: hushhush }"})
	r.wantRefused(Access{URL: r.urlAs("hush-wrong")}, "refuses the credentials")
	down := dbtest.NATS(t, dbtest.NATSSettings{})
	down.Kill()
	downURL := "nats://hushhush@" + down.Address()
	if _, err := Connect(t.Context(), Access{URL: downURL}, Settings{}); err == nil || errors.Is(err, loan.ErrUnshareable) ||
		!strings.Contains(err.Error(), down.URL+" cannot be reached") {
		t.Errorf("a broker that is down gives %v", err)
	}
	both := Access{URL: downURL + ", " + r.urlAs("hushhush")}
	r.wantAdmitted(both, both)
}

func TestBadAccess(t *testing.T) {
	r := newBrokerRig(t, dbtest.NATSSettings{WithoutJetStream: true})
	at := r.broker.Address()
	for _, url := range []string{"", at, "http://" + at, "nats://u:hush%zz@" + at, "nats://u:hush,hush@" + at, "nats://u:1/hush@" + at} {
		r.wantRefused(Access{URL: url}, "must be like")
	}
	missing := filepath.Join(t.TempDir(), "missing")
	r.wantRefused(Access{URL: "env:LEVADA_TEST_UNSET"}, "is not set")
	r.wantRefused(Access{URL: r.broker.URL, CredsFile: missing}, missing)
	r.wantRefused(Access{URL: r.broker.URL, CredsFile: r.file("hush")}, "neither a NATS .creds file")
	r.wantRefused(Access{URL: r.broker.URL, CAFile: missing}, missing)
	r.wantRefused(Access{URL: r.broker.URL, CertFile: missing}, "needs both")
	r.wantRefused(Access{URL: "tls://" + at}, "offers no TLS")
	r.wantRefused(r.access, "no JetStream")
	r.wantRefused(Access{URL: dbtest.NATS(t, dbtest.NATSSettings{Config: "max_payload: 65536"}).URL}, "max_payload")
}

func TestTLS(t *testing.T) {
	r := newBrokerRig(t, dbtest.NATSSettings{TLS: true, ClientCertificate: true})
	b := r.broker
	r.wantRefused(Access{URL: b.URL, CAFile: dbtest.OtherCAFile(t)}, "is not trusted")
	r.wantRefused(Access{URL: b.URL, CAFile: b.CAFile}, "client certificate")
	access := Access{URL: b.URL, CAFile: b.CAFile, CertFile: b.CertFile, KeyFile: b.KeyFile}
	r.wantAdmitted(access, access)
}

type identity struct {
	keys         nkeys.KeyPair
	public, seed string
}

func newIdentity(create func() (nkeys.KeyPair, error)) identity {
	keys, _ := create()
	public, _ := keys.PublicKey()
	seed, _ := keys.Seed()
	return identity{keys, public, string(seed)}
}

// vouch gives a NATS JWT.
func (issuer identity) vouch(subject identity, claims string) string {
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode([]byte(`{"typ":"JWT","alg":"ed25519-nkey"}`)) + "." +
		encode(fmt.Appendf(nil, `{"iat":%d,"iss":%q,"sub":%q,"nats":{"version":2,%s}}`, time.Now().Unix(), issuer.public, subject.public, claims))
	signature, _ := issuer.keys.Sign([]byte(signed))
	return signed + "." + encode(signature)
}

func TestCredentialsFile(t *testing.T) {
	const unlimited = `"subs":-1,"data":-1,"payload":-1`
	operator, system, account := newIdentity(nkeys.CreateOperator), newIdentity(nkeys.CreateAccount), newIdentity(nkeys.CreateAccount)
	r := newBrokerRig(t, dbtest.NATSSettings{Config: fmt.Sprintf(
		"operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload: { %[2]s: %q, %s: %q }",
		operator.vouch(operator, `"type":"operator"`), system.public, operator.vouch(system, `"type":"account"`), account.public,
		operator.vouch(account, `"type":"account","limits":{"conn":-1,"disk_storage":-1,"streams":-1,"consumer":-1,`+unlimited+`}`))})
	issuedBy := func(issuer identity) Access {
		user := newIdentity(nkeys.CreateUser)
		return Access{URL: r.broker.URL, CredsFile: r.file(fmt.Sprintf(
			"-----BEGIN NATS USER JWT-----\n%s\n------END NATS USER JWT------\n\n-----BEGIN USER NKEY SEED-----\n%s\n------END USER NKEY SEED------\n",
			issuer.vouch(user, `"type":"user",`+unlimited), user.seed))}
	}
	r.wantRefused(issuedBy(newIdentity(nkeys.CreateAccount)), "refuses the credentials")
	r.wantAdmitted(issuedBy(account), issuedBy(account))
}

func TestNkeySeed(t *testing.T) {
	user := newIdentity(nkeys.CreateUser)
	r := newBrokerRig(t, dbtest.NATSSettings{Config: fmt.Sprintf("authorization { users: [{nkey: %s}] }", user.public)})
	access := Access{URL: r.broker.URL, CredsFile: r.file(user.seed + "\n")}
	r.wantAdmitted(access, access)
}
