package evm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	callTimeout  = 30 * time.Second
	maxReplySize = 16 << 20
	maxTries     = 4
)

// Node is a JSON-RPC endpoint. Its URL may hold a key, and appears in no error.
type Node struct {
	URL    string
	Client *http.Client
}

// Refusal is a node's plain no to a request.
type Refusal struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("the node answered %.200q (%d)", r.Message, r.Code)
}

// call tries again after a rate limit or a server's fault. That is safe, since sending the same bytes twice is.
func call[Result any](ctx context.Context, n *Node, method string, params ...any) (result Result, err error) {
	body, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": 1, "method": method, "params": append([]any{}, params...)})
	if err != nil {
		return result, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier = 100*time.Millisecond, 3
	text, err := backoff.Retry(ctx, func() (json.RawMessage, error) { return n.post(ctx, body) },
		backoff.WithBackOff(pauses), backoff.WithMaxTries(maxTries))
	if err == nil {
		err = json.Unmarshal(text, &result)
	}
	if err != nil {
		return result, fmt.Errorf("%s: %w", method, err)
	}
	return result, nil
}

func (n *Node) post(ctx context.Context, body []byte) (json.RawMessage, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, n.URL, bytes.NewReader(body))
	if err != nil {
		return nil, backoff.Permanent(errors.New("the node's URL is malformed"))
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := n.Client.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return nil, withURL.Err
	}
	defer response.Body.Close()
	var reply struct {
		Result json.RawMessage `json:"result"`
		Error  *Refusal        `json:"error"`
	}
	limited := &io.LimitedReader{R: response.Body, N: maxReplySize}
	err = json.NewDecoder(limited).Decode(&reply)
	switch status := response.StatusCode; {
	case status == http.StatusTooManyRequests || status >= http.StatusInternalServerError && reply.Error == nil:
		return nil, fmt.Errorf("the node answered %s", response.Status)
	case reply.Error != nil:
		return nil, backoff.Permanent(reply.Error)
	case status != http.StatusOK:
		return nil, backoff.Permanent(&Refusal{Code: status, Message: response.Status})
	case limited.N == 0:
		return nil, backoff.Permanent(&Refusal{Code: status, Message: "more than 16 MiB"})
	case err != nil || reply.Result == nil:
		return nil, errors.New("the node's answer is not JSON-RPC")
	}
	return reply.Result, nil
}

// Quantity is a number as JSON-RPC spells it.
type Quantity uint64

// MarshalText spells q in hexadecimal.
func (q Quantity) MarshalText() ([]byte, error) {
	return strconv.AppendUint([]byte("0x"), uint64(q), 16), nil
}

// UnmarshalText reads a hexadecimal number of any size. One past 63 bits, as a balance in wei can be, reads as the largest below.
func (q *Quantity) UnmarshalText(text []byte) error {
	digits, prefixed := strings.CutPrefix(string(text), "0x")
	if !prefixed || len(digits) > 2*len(Hash{}) {
		return fmt.Errorf("%.70q is not a quantity", text)
	}
	n, ok := new(big.Int).SetString(digits, 16)
	switch {
	case !ok || n.Sign() < 0:
		return fmt.Errorf("%q is not a quantity", text)
	case n.IsInt64():
		*q = Quantity(n.Uint64())
	default:
		*q = 1<<63 - 1
	}
	return nil
}
