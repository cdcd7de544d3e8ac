//go:build !nocloud

package objects

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/storage/bucket"
)

const weedKey, weedSecret = "levada", "a-secret-of-the-test"

// weed is the one SeaweedFS server of these tests, with the bucket lake.
var weed struct {
	once          sync.Once
	err           error
	dir, endpoint string
	stop          func()
}

func TestMain(m *testing.M) {
	// No SDK may look further than this machine, here or in the commands that a test runs.
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			os.Unsetenv(name)
		}
	}
	for name, text := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_ACCESS_KEY_ID": weedKey, "AWS_SECRET_ACCESS_KEY": weedSecret,
	} {
		os.Setenv(name, text)
	}
	code := m.Run()
	if weed.stop != nil {
		weed.stop()
	}
	dbtest.StopShared()
	os.Exit(code)
}

// program finds one that a variable names, or else on PATH.
func program(variable, name string) (string, error) {
	path, err := exec.LookPath(cmp.Or(os.Getenv(variable), name))
	if err != nil {
		return "", fmt.Errorf("%s is %w; put it on PATH, or its path in %s", name, dbtest.ErrNotInstalled, variable)
	}
	return path, nil
}

// s3Endpoint starts the server if need be.
func s3Endpoint(t *testing.T) string {
	t.Helper()
	weed.once.Do(func() { weed.err = startWeed() })
	dbtest.Require(t, weed.err)
	return weed.endpoint
}

// weedScript kills the server when its input closes, which is when we end, however we end.
const weedScript = `"$@" >log 2>&1 </dev/null & read -r _; kill -9 $!; wait; rm -rf "$PWD"`

func startWeed() error {
	path, err := program("LEVADA_WEED", "weed")
	if err != nil {
		return err
	}
	if weed.dir, err = os.MkdirTemp("", "levada-weed"); err != nil {
		return err
	}
	identities := fmt.Sprintf(`{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
		"credentials": [{"accessKey": %q, "secretKey": %q}]}]}`, weedKey, weedSecret)
	if err := os.WriteFile(filepath.Join(weed.dir, "s3.json"), []byte(identities), 0o600); err != nil {
		return err
	}
	arguments := []string{
		"-c", weedScript, "sh", path, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=256", "-volume.max=100", "-volume.minFreeSpace=1MiB", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0",
		"-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock",
	}
	ports := freePorts(8)
	for i, part := range []string{"s3", "filer", "master", "volume"} {
		arguments = append(arguments, fmt.Sprintf("-%s.port=%d", part, ports[i]), fmt.Sprintf("-%s.port.grpc=%d", part, ports[4+i]))
	}
	server := exec.Command("sh", arguments...)
	server.Dir, server.Env = weed.dir, []string{"HOME=" + weed.dir, "PATH=" + os.Getenv("PATH")}
	input, err := server.StdinPipe()
	if err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return err
	}
	weed.endpoint, weed.stop = fmt.Sprint("http://127.0.0.1:", ports[0]), func() { _, _ = input.Close(), server.Wait() }
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if err = makeLake(ports[1]); err == nil {
			return nil
		}
	}
	log, _ := os.ReadFile(filepath.Join(weed.dir, "log"))
	return fmt.Errorf("SeaweedFS did not start: %w\n%s", err, log)
}

// freePorts picks below the ports that systems give to outgoing connections.
func freePorts(count int) (ports []int) {
	for len(ports) < count {
		port := 15000 + rand.IntN(17000)
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			defer listener.Close()
			ports = append(ports, port)
		}
	}
	return ports
}

// makeLake makes the bucket, which is a directory of the filer, and sees that it takes an object.
func makeLake(filer int) error {
	response, err := http.Post(fmt.Sprintf("http://127.0.0.1:%d/buckets/lake/", filer), "", nil)
	if err != nil {
		return err
	}
	response.Body.Close()
	conn, err := net.Dial("tcp", strings.TrimPrefix(weed.endpoint, "http://"))
	if err != nil {
		return err
	}
	conn.Close()
	lake, err := bucket.Open(context.Background(), bucket.Location{Scheme: bucket.S3, Name: "lake", Endpoint: weed.endpoint}, bucket.Options{})
	if err != nil {
		return err
	}
	defer lake.Close()
	return lake.Put(context.Background(), "ready", strings.NewReader("yes"), bucket.Upload{})
}

// openLake opens a prefix of the bucket.
func openLake(t *testing.T, prefix string) *bucket.Bucket {
	t.Helper()
	b, err := bucket.Open(t.Context(), bucket.Location{Scheme: bucket.S3, Name: "lake", Prefix: prefix + "/", Endpoint: s3Endpoint(t)}, bucket.Options{})
	check(t, err)
	t.Cleanup(func() { check(t, b.Close()) })
	return b
}
