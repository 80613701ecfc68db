package measure

import "math"

// atMost is the chance of k or fewer successes in n tries that each succeed with the chance p.
func atMost(k, n int, p float64) float64 {
	switch {
	case k < 0:
		return 0
	case k >= n || p <= 0:
		return 1
	case p >= 1:
		return 0
	case float64(k) > float64(n)*p:
		return 1 - lowerTail(n-k-1, n, 1-p)
	}
	return lowerTail(k, n, p)
}

// lowerTail adds up from k downwards. With k at or under the mean the terms only shrink, so it can stop early.
func lowerTail(k, n int, p float64) float64 {
	logWays := logFactorial(n) - logFactorial(k) - logFactorial(n-k)
	term := math.Exp(logWays + float64(k)*math.Log(p) + float64(n-k)*math.Log1p(-p))
	sum := 0.0
	for i := k; i >= 0 && term > sum*1e-15; i-- {
		sum += term
		term *= float64(i) / float64(n-i+1) * (1 - p) / p
	}
	return sum
}

func logFactorial(n int) float64 {
	log, _ := math.Lgamma(float64(n + 1))
	return log
}

// upperBound is the exact (Clopper-Pearson) bound on a rate that was seen as k in n. It is too low with the chance risk.
func upperBound(k, n int, risk float64) float64 {
	low, high := 0.0, 1.0
	for range 40 {
		if middle := (low + high) / 2; atMost(k, n, middle) > risk {
			low = middle
		} else {
			high = middle
		}
	}
	return high
}

// Rate is a share, with its exact 95% interval.
type Rate struct {
	Count int     `json:"count"`
	Of    int     `json:"of"`
	Share float64 `json:"share"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

func rateOf(count, of int) Rate {
	return Rate{
		Count: count,
		Of:    of,
		Share: share(count, of),
		Low:   1 - upperBound(of-count, of, risk/2),
		High:  upperBound(count, of, risk/2),
	}
}

func share(count, of int) float64 { return float64(count) / float64(max(of, 1)) }
