package tracing

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

// This file reads the exporter's variables. The SDK reads those of the sampler, the resource and the queue by itself.
// An endpoint or a header may hold a credential, so no error quotes either.

const (
	commonPrefix = "OTEL_EXPORTER_OTLP_"
	tracesPrefix = commonPrefix + "TRACES_"

	defaultTimeout = 10 * time.Second
)

// settings say where spans go, and how.
type settings struct {
	url     string
	header  http.Header
	timeout time.Duration
	json    bool
	gzip    bool
}

// environment is os.Getenv.
type environment func(name string) string

func (e environment) get(name string) string { return strings.TrimSpace(e(name)) }

// option returns the variable for traces if that is set, and otherwise the one for all signals.
func (e environment) option(suffix string) (name, content string) {
	if content := e.get(tracesPrefix + suffix); content != "" {
		return tracesPrefix + suffix, content
	}
	return commonPrefix + suffix, e.get(commonPrefix + suffix)
}

// isOn is false without an endpoint. The usual default, a collector on this machine, would send what nobody has asked for.
func (e environment) isOn() bool {
	_, endpoint := e.option("ENDPOINT")
	disabled := strings.EqualFold(e.get("OTEL_SDK_DISABLED"), "true") || strings.EqualFold(e.get("OTEL_TRACES_EXPORTER"), "none")
	return endpoint != "" && !disabled
}

func (e environment) settings() (s settings, err error) {
	if err := e.checkExporter(); err != nil {
		return s, err
	}
	if err := e.checkQueue(); err != nil {
		return s, err
	}
	if s.json, err = e.isJSON(); err != nil {
		return s, err
	}
	if s.gzip, err = e.isCompressed(); err != nil {
		return s, err
	}
	if s.timeout, err = e.timeout(); err != nil {
		return s, err
	}
	if s.url, err = e.url(); err != nil {
		return s, err
	}
	s.header, err = e.header()
	return s, err
}

func (e environment) checkExporter() error {
	listed := cmp.Or(e.get("OTEL_TRACES_EXPORTER"), "otlp")
	for exporter := range strings.SplitSeq(listed, ",") {
		if strings.EqualFold(strings.TrimSpace(exporter), "otlp") {
			return nil
		}
	}
	return fmt.Errorf("OTEL_TRACES_EXPORTER is %q, and agentl has only otlp and none", listed)
}

// checkQueue looks at what the SDK takes unchecked. It panics at a huge queue, spins at a delay of 0, and passes over "5s" in silence.
func (e environment) checkQueue() error {
	bounds := []struct {
		name, unit string
		most       uint64
	}{
		{"OTEL_BSP_MAX_QUEUE_SIZE", "spans", 1_000_000},
		{"OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "spans", 1_000_000},
		{"OTEL_BSP_SCHEDULE_DELAY", "milliseconds", 86_400_000},
	}
	for _, bound := range bounds {
		text := e.get(bound.name)
		number, err := strconv.ParseUint(text, 10, 64)
		if text != "" && (err != nil || number < 1 || number > bound.most) {
			return fmt.Errorf("%s is %q; set it to a number of %s from 1 to %d", bound.name, text, bound.unit, bound.most)
		}
	}
	return nil
}

func (e environment) isJSON() (bool, error) {
	name, protocol := e.option("PROTOCOL")
	switch strings.ToLower(protocol) {
	case "", "http/protobuf":
		return false, nil
	case "http/json":
		return true, nil
	}
	const advice = "set it to http/protobuf or http/json, and the endpoint to the collector's HTTP port, usually 4318"
	return false, fmt.Errorf("%s is %q, which agentl does not speak; %s", name, protocol, advice)
}

func (e environment) isCompressed() (bool, error) {
	name, compression := e.option("COMPRESSION")
	switch strings.ToLower(compression) {
	case "", "none":
		return false, nil
	case "gzip":
		return true, nil
	}
	return false, fmt.Errorf("%s is %q; set it to gzip or none", name, compression)
}

func (e environment) timeout() (time.Duration, error) {
	name, text := e.option("TIMEOUT")
	if text == "" {
		return defaultTimeout, nil
	}
	milliseconds, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%s is %q; set it to a number of milliseconds, such as 10000", name, text)
	}
	return time.Duration(milliseconds) * time.Millisecond, nil
}

func (e environment) url() (string, error) {
	name, text := e.option("ENDPOINT")
	endpoint, err := url.Parse(text)
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return "", fmt.Errorf("%s must be a URL that starts with http:// or https://, such as http://127.0.0.1:4318", name)
	}
	if !strings.HasPrefix(name, tracesPrefix) {
		endpoint = endpoint.JoinPath("v1/traces")
	}
	return endpoint.String(), nil
}

func (e environment) header() (http.Header, error) {
	variable, list := e.option("HEADERS")
	header := http.Header{}
	for i, entry := range strings.Split(list, ",") {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		name, escaped, isPair := strings.Cut(entry, "=")
		name = strings.TrimSpace(name)
		content, err := url.PathUnescape(strings.TrimSpace(escaped))
		if !isPair || err != nil || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(content) {
			return nil, fmt.Errorf("entry %d of %s is not NAME=VALUE; write a comma in a value as %%2C, and %% as %%25", i+1, variable)
		}
		header.Add(name, content)
	}
	return header, nil
}
