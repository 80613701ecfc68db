package gate

import (
	"strings"

	"github.com/agentl-dev/agentl/lang/text"
)

// AddressDigits is how many hexadecimal digits an EVM address has.
const AddressDigits = 40

// Fold returns the form in which payees are compared, which is that of [text.Fold].
// An EVM address comes out as 0x and lower-case digits.
func Fold(payee string) string {
	folded := text.Fold(payee)
	if IsHexAddress(folded) {
		return "0x" + folded
	}
	return folded
}

// IsHexAddress reports whether folded text is the digits of an EVM address.
func IsHexAddress(digits string) bool {
	return len(digits) == AddressDigits && strings.Trim(digits, "0123456789abcdef") == ""
}
