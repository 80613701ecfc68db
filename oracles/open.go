package oracles

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/oracles/internal/anthropic"
	"github.com/agentl-dev/agentl/oracles/internal/gemini"
	"github.com/agentl-dev/agentl/oracles/internal/jev"
	"github.com/agentl-dev/agentl/oracles/internal/logprobs"
	"github.com/agentl-dev/agentl/oracles/internal/openai"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
	"github.com/agentl-dev/agentl/oracles/internal/script"
	"github.com/agentl-dev/agentl/oracles/internal/wire"
	"github.com/agentl-dev/agentl/oracles/internal/writer"
)

const defaultTimeout = 30 * time.Second

// Names lists the oracles.
func Names() []string {
	return []string{"script", "jev", "logprobs", "gemini", "openai", "anthropic", "hybrid"}
}

// Writers lists the oracles that can write free text for `hybrid`.
func Writers() []string { return []string{"gemini", "openai", "anthropic"} }

// CheckName returns an error that lists the oracles, unless name is one.
func CheckName(name string) error { return checkAmong("oracle", name, Names()) }

func checkAmong(what, name string, known []string) error {
	if kind, _, _ := strings.Cut(name, ":"); !slices.Contains(known, kind) {
		return fmt.Errorf("there is no %s `%s`; choose from %s", what, name, strings.Join(known, ", "))
	}
	return nil
}

// Open prepares an oracle, and makes no call. A missing key and a script that cannot be read are errors.
func Open(config Config) (*Oracle, error) {
	if kind, path, _ := strings.Cut(config.Name, ":"); kind == "script" {
		return openScript(config.Name, cmp.Or(path, config.Script))
	}
	config.CalibrationTemperature = cmp.Or(config.CalibrationTemperature, 1)
	if t := config.CalibrationTemperature; !(t >= MinTemperature && t <= MaxTemperature) {
		return nil, fmt.Errorf("the calibration temperature must be from %g to %g, not %g", MinTemperature, MaxTemperature, t)
	}
	if config.Orders < 0 {
		return nil, fmt.Errorf("the number of orders cannot be %d", config.Orders)
	}
	clients, err := config.clients()
	if err != nil {
		return nil, err
	}
	first := clients[0].Service.Name
	opened := &Oracle{name: config.Name, provider: config.provider(clients[0]), probabilities: first == "jev" || first == "logprobs"}
	opened.service, opened.model = first, clients[0].Model
	if len(clients) == 2 {
		opened.provider = hybrid{judge: opened.provider, writer: config.provider(clients[1])}
	}
	for _, client := range clients {
		opened.identity += fmt.Sprintln(client.Service.Name, client.Endpoint.BaseURL, client.Model)
	}
	if first == "logprobs" {
		opened.identity += fmt.Sprintln("orders", config.Orders)
	}
	if opened.probabilities {
		opened.identity += fmt.Sprintln("temperature", config.CalibrationTemperature)
	}
	return opened, nil
}

func openScript(name, path string) (*Oracle, error) {
	if path == "" {
		return nil, errors.New("the oracle `script` needs its answers: add `script = \"answers.jsonl\"` under [oracle] in the host file")
	}
	answers, err := script.Load(path)
	if err != nil {
		return nil, err
	}
	return &Oracle{name: name, provider: answers, probabilities: true, service: "script"}, nil
}

// Endpoints returns what Open's oracle would call: nothing for `script`, Jev and the writer for `hybrid`.
// A proxy needs them to exchange Config.Token for the keys.
func Endpoints(config Config) ([]Endpoint, error) {
	clients, err := config.clients()
	var endpoints []Endpoint
	for _, client := range clients {
		endpoints = append(endpoints, client.Endpoint)
	}
	return endpoints, err
}

func (c Config) clients() ([]*wire.Client, error) {
	if err := CheckName(c.Name); err != nil {
		return nil, err
	}
	if c.Queues == nil {
		c.Queues = new(Queues)
	}
	kind, model, _ := strings.Cut(c.Name, ":")
	model = cmp.Or(model, c.Model)
	switch kind {
	case "script":
		return nil, nil
	case "hybrid":
		return c.hybridClients(model)
	}
	client, err := c.client(kind, model, c.Price)
	if err != nil {
		return nil, err
	}
	return []*wire.Client{client}, nil
}

func (c Config) hybridClients(judgeModel string) ([]*wire.Client, error) {
	name := cmp.Or(c.Writer, "gemini")
	if err := checkAmong("writer", name, Writers()); err != nil {
		return nil, err
	}
	kind, model, _ := strings.Cut(name, ":")
	judge, judgeErr := c.client("jev", judgeModel, nil)
	writer, writerErr := c.client(kind, model, c.Price)
	if err := errors.Join(judgeErr, writerErr); err != nil {
		return nil, err
	}
	return []*wire.Client{judge, writer}, nil
}

func (c Config) client(kind, model string, price *Price) (*wire.Client, error) {
	service := map[string]func() wire.Service{
		"jev": jev.Service, "logprobs": logprobs.Service,
		"gemini": gemini.Service, "openai": openai.Service, "anthropic": anthropic.Service,
	}[kind]()
	endpoint, err := service.Locate(c.getenv)
	if err != nil {
		return nil, err
	}
	client := &wire.Client{
		Service: service, Endpoint: endpoint, Token: c.Token, HTTP: c.httpClient(), Queues: c.Queues,
		Model: cmp.Or(model, c.getenv(service.ModelVariable), service.Model), Timeout: cmp.Or(c.Timeout, defaultTimeout),
	}
	if price != nil {
		client.Price = *price
	} else if client.AtVendor() {
		client.Price = service.Price
	}
	return client, nil
}

func (c Config) provider(client *wire.Client) oracle.Provider {
	switch client.Service.Name {
	case "gemini":
		return writer.Writer{Client: client, Dialect: gemini.Dialect{Version: c.getenv(gemini.VersionVariable)}}
	case "openai":
		return writer.Writer{Client: client, Dialect: openai.NewChat(client)}
	case "logprobs":
		chat := openai.NewChat(client)
		judge := logprobs.New(chat, c.Orders, c.CalibrationTemperature)
		return hybrid{judge: judge, writer: writer.Writer{Client: client, Dialect: chat}}
	case "anthropic":
		return writer.Writer{Client: client, Dialect: anthropic.Dialect{}}
	}
	return &jev.Jev{Client: client, Temperature: c.CalibrationTemperature}
}

// getenv counts a blank value as unset.
func (c Config) getenv(name string) string {
	if c.Getenv == nil {
		return strings.TrimSpace(os.Getenv(name))
	}
	return strings.TrimSpace(c.Getenv(name))
}

// httpClient follows no redirect, which would carry the key to another host.
func (c Config) httpClient() *http.Client {
	var client http.Client
	if c.Client != nil {
		client = *c.Client
	} else {
		const mostJobs = 1024
		client.Transport = &http.Transport{
			Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: mostJobs, IdleConnTimeout: 90 * time.Second,
		}
	}
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &client
}

// RetryAfter returns how long a response asks its client to wait, or 0. The host reads the answers of tools by it too.
func RetryAfter(header http.Header) time.Duration { return wire.RetryAfter(header) }
