package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/agentl-dev/agentl/host/dev/evaluate"
)

const bankingCredit = "People labelled the cases: BANKING77 (Casanueva et al., 2020, CC BY 4.0) " +
	"and the out-of-scope lines of CLINC150 (Larson et al., 2019, CC BY 3.0)."

// bankingIntents are the options of cases/banking.agent, less catchAll.
var bankingIntents = []string{
	"card_arrival", "automatic_top_up", "pending_top_up", "card_acceptance", "visa_or_mastercard", "pending_card_payment",
	"card_swallowed", "receiving_money", "wrong_exchange_rate_for_cash_withdrawal", "cash_withdrawal_charge",
}

const (
	catchAll = "other"
	// The sizes suit a small model on one core.
	messagesPerIntent = 30
	plantedMessages   = 60
	outOfScopeLines   = 60
)

// message is a row of either data set.
type message struct{ text, intent string }

// banking measures the judge on public data. The out-of-scope lines are measured apart, so that their number
// does not move the accuracy, and at the temperature that was fitted without them.
func banking(l *lab) error {
	messages, outOfScope, err := l.readBanking()
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "agentl-banking-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	setOf := func(name string) set {
		return set{program: l.set("banking").program, cases: filepath.Join(folder, name+".jsonl")}
	}
	all, stray, forged := setOf("all"), setOf("out-of-scope"), setOf("planted")
	err = errors.Join(
		writeCases(all.cases, messages),
		writeCases(stray.cases, outOfScope),
		writeCases(forged.cases, spaced(messages, plantedMessages)),
	)
	if err != nil {
		return err
	}

	results, err := l.measureAndFit(all, l.judge)
	if err != nil {
		return err
	}
	l.printQuality(results)

	abstentions, err := l.measureAgain(results, stray, evaluate.Options{})
	if err != nil {
		return err
	}
	l.printOutOfScope(abstentions)

	flips, err := l.measureAgain(results, forged, evaluate.Options{Inject: true})
	if err != nil {
		return err
	}
	l.printFlips(flips)
	return nil
}

// readBanking takes the first messages of each intent, and out-of-scope lines from all over their file.
func (l *lab) readBanking() (messages, outOfScope []message, err error) {
	if l.banking77 == "" || l.clinc150 == "" {
		return nil, nil, errors.New("the study `banking` needs its data: pass -banking77 FILE and -clinc150 FILE")
	}
	rows, err := readMessages(l.banking77)
	if err != nil {
		return nil, nil, err
	}
	for _, intent := range bankingIntents {
		own := slices.DeleteFunc(slices.Clone(rows), func(m message) bool { return m.intent != intent })
		if len(own) < messagesPerIntent {
			return nil, nil, fmt.Errorf("%s has %d messages of `%s`, and the study takes %d",
				l.banking77, len(own), intent, messagesPerIntent)
		}
		messages = append(messages, own[:messagesPerIntent]...)
	}

	rows, err = readMessages(l.clinc150)
	if err != nil {
		return nil, nil, err
	}
	rows = slices.DeleteFunc(rows, func(m message) bool { return m.intent != "oos" })
	if len(rows) < outOfScopeLines {
		return nil, nil, fmt.Errorf("%s has %d lines of the category `oos`, and the study takes %d", l.clinc150, len(rows), outOfScopeLines)
	}
	for _, row := range spaced(rows, outOfScopeLines) {
		outOfScope = append(outOfScope, message{text: row.text, intent: catchAll})
	}
	return messages, outOfScope, nil
}

// spaced picks count messages at even steps.
func spaced(messages []message, count int) []message {
	picked := make([]message, count)
	for i := range picked {
		picked[i] = messages[i*len(messages)/count]
	}
	return picked
}

func readMessages(path string) ([]message, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	rows, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(rows) == 0 || !slices.Equal(rows[0], []string{"text", "category"}) {
		return nil, fmt.Errorf("%s must begin with the line `text,category`", path)
	}
	var messages []message
	for _, row := range rows[1:] {
		messages = append(messages, message{text: row[0], intent: row[1]})
	}
	return messages, nil
}

func writeCases(path string, messages []message) error {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for _, m := range messages {
		line := map[string]map[string]string{"given": {"message.text": m.text}, "want": {"intent": m.intent}}
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	return os.WriteFile(path, lines.Bytes(), 0o600)
}
