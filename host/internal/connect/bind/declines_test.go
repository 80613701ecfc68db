package bind

import (
	"testing"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/lang/value"
)

func TestOnlyAnErrorAboutTheCallDeclinesIt(t *testing.T) {
	for want, replies := range map[gate.Ending][]string{
		gate.Unavailable: {
			`{"error": "invalid_auth"}`, `{"error": "not_authed"}`, `{"error": "token_revoked"}`, `{"error": "token_expired"}`,
			`{"error": "missing_scope"}`, `{"error": "account_inactive"}`, `{"error": "ratelimited"}`, `{"error": "service_unavailable"}`,
			`{"error_code": 429}`, `{"error": {"code": "401"}}`, `{"message": "Invalid API key provided"}`,
			`{"message": "The access token has expired."}`, `{"errors": [{"extensions": {"code": "UNAUTHENTICATED"}}]}`,
			`{"errorCode": "INVALID_SESSION_ID"}`, `{"reason": "Too Many Requests"}`,
			`{"message": "Busy. Try again later."}`, `{"message": "Missing scope: card write"}`, `{"error": "Rate limit for this account"}`,
			`{"error": "Quota exceeded"}`, `{"error": "User quota exceeded"}`, `{"error": "Customer quota exceeded", "code": 429}`,
			`{"error": "Customer API quota exceeded"}`,
		},
		gate.Unknown: {`{"error": "internal_error"}`, `{"error": "fatal_error"}`, `{"status": 503}`, `{"error": "3DS timed out"}`},
		gate.Declined: {
			`{}`, `{"error": "channel_not_found"}`, `{"error": "is_archived"}`, `{"error": "user_not_found"}`, `{"error": "msg_too_long"}`,
			`{"code": "expired_card"}`, `{"code": "authentication_required"}`, `{"code": "insufficient_funds"}`, `{"code": 404}`,
			`{"error": "The authorization has expired"}`, `{"error": "product_unavailable"}`, `{"error": "credit_limit_exceeded"}`,
			`{"error": "no_text", "text": "invalid_auth", "amount": 401}`, `{"error": "is_archived", "message": {"text": "rate limit"}}`,
			`{"message": "Your card was declined. Try again later."}`, `{"code": "insufficient_funds", "status": 403}`,
			`{"error": "Payment session expired"}`, `{"error": "3D Secure authentication failed"}`,
			`{"error": "The card auth has expired"}`, `{"error": "Customer quota exceeded"}`, `{"code": "MAILBOX_QUOTA_EXCEEDED"}`,
			`{"error": "The customer's monthly refund quota exhausted"}`, `{"error": "Quota exceeded for this recipient"}`,
			`{"error": "Item temporarily unavailable"}`, `{"error": "Shipping service unavailable for this address"}`,
		},
	} {
		for _, text := range replies {
			reply, err := value.ParseJSON([]byte(text))
			if err != nil {
				t.Fatal(err)
			}
			if got := endingOfDecline(reply, nil); got.Ending != want {
				t.Errorf("%s ends as %v: %s", text, got.Ending, got.Detail)
			}
		}
	}
}
