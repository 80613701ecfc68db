package run

// A tool with `model = true` spends the agent's money as its oracle does, so each of its requests is held and charged alike.

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentl-dev/agentl/host/internal/connect/sandbox"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles"
)

// meter returns the way to a provider for the requests of tools.
func (a *Agent) meter(provider string, next http.RoundTripper) http.RoundTripper {
	oracle := a.oracles.byProvider[provider]
	if oracle == nil || oracle.config.Price == nil {
		return next
	}
	return &meteredRelay{agent: a, oracle: oracle, next: next}
}

type meteredRelay struct {
	agent  *Agent
	oracle *chosenOracle
	next   http.RoundTripper
}

// RoundTrip passes a reply on only once it is paid for, since the tool, and with it the run, may end as soon as it has one.
func (m *meteredRelay) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Body == nil || request.Body == http.NoBody {
		return m.next.RoundTrip(request) // with no prompt, as when it lists the models
	}
	body, err := readWhole(request.Body)
	if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Body = io.NopCloser(bytes.NewReader(body))
	request.Header.Del("Accept-Encoding") // the counts must be readable

	relayed := oracles.Relay(*m.oracle.config.Price, body)
	var response *http.Response
	var exchange oracles.Exchange
	refusal, err := m.agent.spend(request.Context(), m.oracle.Name(), relayed.MostCost(), func() (_ value.Money, err error) {
		began := time.Now()
		response, exchange.Usage, err = m.send(request, relayed) //nolint:bodyclose // RoundTrip's caller closes it
		exchange.Latency = time.Since(began)
		return exchange.Cost, err
	})
	m.agent.toolUse.add(exchange)
	m.agent.countUse(m.oracle.Name(), exchange.Usage)
	if refusal != "" {
		return paymentRequired(request, refusal), nil
	}
	if err != nil {
		return nil, err
	}
	return response, nil
}

func (m *meteredRelay) send(request *http.Request, relayed oracles.Relayed) (*http.Response, oracles.Usage, error) {
	var connected atomic.Bool
	response, err := m.next.RoundTrip(request.WithContext(sandbox.NoteConnection(request.Context(), &connected)))
	var reply []byte
	if err == nil {
		reply, err = readWhole(response.Body)
		response.Body = io.NopCloser(bytes.NewReader(reply))
	}
	switch {
	case err != nil && connected.Load():
		return nil, oracles.Usage{Cost: relayed.MostCost()}, err // nobody will learn the true cost
	case err != nil || response.StatusCode/100 != 2:
		return response, oracles.Usage{}, err
	}
	return response, relayed.Usage(reply), nil
}

// toolUse adds up the requests of an agent's tools. One of them belongs to no session, since an MCP server serves them all.
type toolUse struct {
	sync.Mutex
	use OracleUse
}

func (t *toolUse) add(exchange oracles.Exchange) {
	t.Lock()
	defer t.Unlock()
	t.use.add(exchange, exchange.Calls > 0)
}

// take returns what no summary has reported yet.
func (t *toolUse) take() OracleUse {
	t.Lock()
	defer t.Unlock()
	taken := t.use
	t.use = OracleUse{}
	return taken
}

func readWhole(body io.ReadCloser) ([]byte, error) {
	const largest = 64 << 20
	defer body.Close()
	whole, err := io.ReadAll(io.LimitReader(body, largest+1))
	if len(whole) > largest {
		return nil, fmt.Errorf("a model's request or reply is over the limit of %d MiB", largest>>20)
	}
	return whole, err
}

func paymentRequired(request *http.Request, why string) *http.Response {
	message := value.Record(value.Field{Name: "message", Value: value.String(why)})
	body := value.AppendJSON(nil, value.Record(value.Field{Name: "error", Value: message}))
	return &http.Response{
		StatusCode: http.StatusPaymentRequired, Request: request, Header: http.Header{"Content-Type": {"application/json"}},
		ContentLength: int64(len(body)), Body: io.NopCloser(bytes.NewReader(body)),
	}
}
