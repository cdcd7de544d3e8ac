package crashtest

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
)

var (
	binary      string
	seed, kills uint64
)

func TestMain(m *testing.M) {
	code, err := buildAndRun(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(code)
}

func buildAndRun(m *testing.M) (code int, err error) {
	if seed, err = setting("LEVADA_SEED", rand.Uint64()); err != nil {
		return 2, err
	}
	if kills, err = setting("LEVADA_KILLS", 24); err != nil {
		return 2, err
	}
	fmt.Printf("LEVADA_SEED=%d LEVADA_KILLS=%d\n", seed, kills)
	dir, err := os.MkdirTemp("", "levada-crashtest")
	if err != nil {
		return 1, err
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "levada")
	build := exec.Command("go", "build", "-o", binary, "../../cmd/levada")
	build.Env = append(os.Environ(), "CGO_ENABLED=0") // as it is shipped
	if output, err := build.CombinedOutput(); err != nil {
		return 1, fmt.Errorf("build levada: %w\n%s", err, output)
	}
	defer dbtest.StopShared()
	return m.Run(), nil
}

func isLongRun() bool { return os.Getenv("LEVADA_KILLS") != "" }

func setting(name string, fallback uint64) (uint64, error) {
	if os.Getenv(name) == "" {
		return fallback, nil
	}
	number, err := strconv.ParseUint(os.Getenv(name), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", name, err)
	}
	return number, nil
}

// randomFor gives each test its own sequence, so that it can be repeated alone.
func randomFor(t *testing.T) *rand.Rand {
	name := fnv.New64a()
	name.Write([]byte(t.Name()))
	return rand.New(rand.NewPCG(seed, name.Sum64()))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
