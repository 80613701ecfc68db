package input

import "testing"

func TestACurrencyIsFoundInAName(t *testing.T) {
	for name, want := range map[string]string{
		"amount_eur": "EUR", "Amount (JPY)": "JPY", "gbpTotal": "GBP", "priceCAD": "CAD", "Price €": "€", "Total (C$)": "C$",
		"amount_in_yen": "yen", "Amount": "", "Amount ($)": "", "Total (US$)": "", "cad_fee": "", "Net (VAT)": "", "europe_total": "",
		"first_try": "", "Gebühr": "", "cost_per_pen": "", "price_per_try": "", "eur_desk_fee": "", "amount_usd_from_eur": "",
		"amount_try": "TRY", "amount_eur_from_usd": "EUR", "eur_invoice_total": "EUR",
	} {
		if got := currencyInName(name); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestACurrencyIsFoundInATitle(t *testing.T) {
	for title, want := range map[string]string{
		"All amounts in EUR": "EUR", "Currency: CAD": "CAD", "Open bills (jpy)": "jpy", "GBP account 2027": "GBP", "Beträge in €": "€",
		"In thousands of euros": "euros", "Amounts in Canadian dollars": "Canadian dollars", "Amounts in EUR (USD 1.08)": "EUR",
		"Open bills, January 2027": "", "Amounts in USD, at today's EUR rate": "", "CAD Services Ltd": "", "Euro Car Parts": "",
		"Expenses of Bob": "", "Bills above $5 (ALL)": "", "Bills of Yen Nguyen": "",
		"EUR desk": "", "Report (PHP team)": "", "CHF patients": "", "EUR desk, amounts in GBP": "GBP", "Currency: EUR Office: Rome": "EUR",
	} {
		if got := currencyInTitles([]string{title}); got != want {
			t.Errorf("%s: got %q, want %q", title, got, want)
		}
	}
}
