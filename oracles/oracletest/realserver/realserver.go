//go:build integration

// Package realserver runs model servers that we did not write, with a small trained model, for the length of a test.
// `make models` installs them. Each listens on loopback only.
package realserver

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

// LlamaContext is the most tokens that llama-server takes in one request.
const LlamaContext = 2048

// Llama starts llama-server with one slot, and returns the value for OPENAI_BASE_URL.
func Llama(t *testing.T, flags ...string) string {
	flags = append(flags, "--model", installed(t, "model.gguf"), "--alias", "smollm2",
		"--ctx-size", strconv.Itoa(LlamaContext), "--parallel", "1", "--threads", "1", "--cache-ram", "512")
	return start(t, exec.Command(installed(t, "env/bin/llama-server"), flags...)) + "/v1"
}

// LLM2Jev starts a System One server, and returns the value for TYPESAFE_BASE_URL.
func LLM2Jev(t *testing.T) string {
	return start(t, Python(t, "-m", "llm2jev", "--backend", "hf", "--model", installed(t, "model")))
}

// Python prepares a command of the interpreter that has llm2jev and typesafe-sdk. It inherits no key and no address.
func Python(t *testing.T, args ...string) *exec.Cmd {
	command := exec.Command(installed(t, "env/bin/python"), args...)
	command.Env = []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "HF_HUB_OFFLINE=1", "OMP_NUM_THREADS=1"}
	return command
}

func installed(t *testing.T, name string) string {
	folder := os.Getenv("AGENTL_TEST_MODELS")
	if folder == "" {
		t.Fatal("AGENTL_TEST_MODELS must name the folder that `make models` fills; `make integration` does both")
	}
	path := filepath.Join(folder, name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v: run `make models`", err)
	}
	return path
}

// start gives a server a free port, and returns its address once it has loaded its model.
func start(t *testing.T, server *exec.Cmd) string {
	port := freePort(t)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	server.Args = append(server.Args, "--host", "127.0.0.1", "--port", port)
	server.Stdout, server.Stderr = log, log
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		_ = server.Wait() // it ends by being killed
		close(exited)
	}()
	t.Cleanup(func() {
		_ = server.Process.Kill()
		<-exited
		log.Close()
		if t.Failed() {
			const most = 4000
			output, _ := os.ReadFile(log.Name())
			t.Logf("the output of %s ends:\n%s", server, output[max(0, len(output)-most):])
		}
	})

	address := "http://127.0.0.1:" + port
	deadline := time.After(5 * time.Minute)
	for !healthy(address) {
		select {
		case <-exited:
			t.Fatal("the server ended before it was ready")
		case <-deadline:
			t.Fatal("the server never got ready")
		case <-time.After(100 * time.Millisecond):
		}
	}
	return address
}

func healthy(address string) bool {
	client := http.Client{Timeout: 10 * time.Second}
	response, err := client.Get(address + "/health")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}
