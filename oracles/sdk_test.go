//go:build integration

package oracles_test

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles"
	"github.com/agentl-dev/agentl/oracles/internal/wire"
	"github.com/agentl-dev/agentl/oracles/oracletest"
)

// sdk names, for each object of a request and of its reply, the type that stands for it in the vendor's Go SDK.
type sdk struct {
	provider, module string
	files            []string
	request, reply   map[string]string
	literals         []string // what those files must spell: variables, addresses, headers, constants
}

var sdks = []sdk{
	{
		"gemini", "google.golang.org/genai@v1.79.1", []string{"types.go", "models.go", "client.go", "api_client.go", "base_url.go"},
		map[string]string{"systemInstruction": "Content", "contents": "Content", "contents.parts": "Part",
			"generationConfig": "GenerationConfig"},
		map[string]string{"": "GenerateContentResponse", "candidates": "Candidate",
			"candidates.content.parts": "Part", "usageMetadata": "GenerateContentResponseUsageMetadata"},
		[]string{`"x-goog-api-key"`, `:generateContent"`, `"systemInstruction"`, `"contents"`, `"generationConfig"`,
			`"blockReason,`, `"STOP"`,
			"https://generativelanguage.googleapis.com", "GEMINI_API_KEY", "GOOGLE_API_KEY",
			"GOOGLE_GEMINI_BASE_URL", "GOOGLE_GENAI_API_VERSION"},
	},
	{
		"openai", "github.com/openai/openai-go/v3@v3.105.0",
		[]string{"chatcompletion.go", "completion.go", "client.go", "shared/shared.go", "option/requestoption.go"},
		map[string]string{"": "ChatCompletionNewParams", "messages": "ChatCompletionSystemMessageParam",
			"response_format": "ResponseFormatJSONSchemaParam", "response_format.json_schema": "ResponseFormatJSONSchemaJSONSchemaParam"},
		map[string]string{"": "ChatCompletion", "choices": "ChatCompletionChoice",
			"choices.message": "ChatCompletionMessage", "usage": "CompletionUsage"},
		[]string{`"chat/completions"`, "https://api.openai.com/v1", "OPENAI_API_KEY", "OPENAI_BASE_URL", `"gpt-5.4-mini"`},
	},
	{
		"anthropic", "github.com/anthropics/anthropic-sdk-go/v2@v2.19.0",
		[]string{"message.go", "client.go", "option/requestoption.go", "internal/requestconfig/requestconfig.go"},
		map[string]string{"": "MessageNewParams", "system": "TextBlockParam", "messages": "UserMessageParam",
			"messages.content": "TextBlockParam",
			"output_config":    "OutputConfigParam", "output_config.format": "JSONOutputFormatParam"},
		map[string]string{"": "Message", "content": "ContentBlockUnion", "usage": "Usage"},
		[]string{`"v1/messages"`, `"anthropic-version", "2026-10-21"`, `"Bearer %s", r.APIKey`, "https://api.anthropic.com",
			"ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", `"end_turn"`, `"refusal"`, `"claude-haiku-5-5"`},
	},
}

// TestShapesMatchTheVendorsSDKs reads the SDKs' source, which it downloads and never links.
func TestShapesMatchTheVendorsSDKs(t *testing.T) {
	for _, sdk := range sdks {
		t.Run(sdk.provider, func(t *testing.T) {
			text, types := sdk.read(t)
			for _, literal := range sdk.literals {
				expect(t, "the SDK spells "+literal, strings.Contains(text, literal), true)
			}
			request, reply := exchangeWith(t, sdk.provider)
			for path, name := range sdk.request {
				object := conform(t, request, path, name, types[name])
				for member, required := range types[name] {
					if required && !object.Field(member).Defined() {
						t.Errorf("%s requires %q", name, member)
					}
				}
			}
			for path, name := range sdk.reply {
				conform(t, reply, path, name, types[name])
			}
		})
	}
}

func conform(t *testing.T, document value.Value, path, name string, members map[string]bool) value.Value {
	object := wire.At(document, strings.FieldsFunc(path, func(r rune) bool { return r == '.' })...)
	if items := object.Items(); len(items) > 0 {
		object = items[0]
	}
	if len(object.Fields()) == 0 {
		t.Errorf("there is no object at %q", path)
	}
	for _, member := range object.Fields() {
		if _, known := members[member.Name]; !known {
			t.Errorf("%s has no member %q", name, member.Name)
		}
	}
	return object
}

// read returns the files' text, and for each struct its JSON members and whether they are required.
func (s sdk) read(t *testing.T) (string, map[string]map[string]bool) {
	download := exec.Command("go", "mod", "download", "-json", s.module)
	download.Dir = t.TempDir()
	output, err := download.Output()
	var module struct{ Dir string }
	if err != nil || json.Unmarshal(output, &module) != nil {
		t.Fatalf("downloading %s: %v\n%s", s.module, err, output)
	}
	var text strings.Builder
	types := map[string]map[string]bool{}
	for _, name := range s.files {
		code, err := os.ReadFile(filepath.Join(module.Dir, name))
		if err != nil {
			t.Fatal(err)
		}
		text.Write(code)
		file, err := parser.ParseFile(token.NewFileSet(), name, code, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok {
				if declared, ok := spec.Type.(*ast.StructType); ok {
					types[spec.Name.Name] = jsonMembers(declared)
				}
			}
		}
	}
	return text.String(), types
}

func jsonMembers(declared *ast.StructType) map[string]bool {
	members := map[string]bool{}
	for _, field := range declared.Fields.List {
		if field.Tag != nil {
			tag := reflect.StructTag(strings.Trim(field.Tag.Value, "`"))
			name, _, _ := strings.Cut(tag.Get("json"), ",")
			members[name] = tag.Get("api") == "required"
		}
	}
	return members
}

func exchangeWith(t *testing.T, provider string) (request, reply value.Value) {
	server := start(t, provider, oracletest.Options{})
	client := &http.Client{Transport: transport(func(r *http.Request) (*http.Response, error) {
		response, err := new(http.Transport).RoundTrip(r)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		response.Body = io.NopCloser(bytes.NewReader(body))
		reply, err = value.ParseJSON(body)
		return response, err
	})}
	oracle := open(t, oracles.Config{Name: provider, Client: client}, server)
	expect(t, "answers", len(consult(t, oracle, judgment()).Reply.Answers), 3)
	return server.Requests()[0].Body, reply
}
