//go:build integration && linux

package main

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// These run the Node that PATH names, whatever its version.

const fetchingAgent = `AGENT fetcher {
  TOOL get { INPUT { url: String } OUTPUT { got: String } RISK LOW }
  TOOL keep { INPUT { got } RISK LOW }
  LOOP MAX 1 { get(%q) keep(get.got) }
}`

const fetchingScript = `import { readFileSync } from "node:fs";
const { url } = JSON.parse(readFileSync(0));
const first = await (await fetch(url, { method: "POST", body: "one" })).text();
const second = await (await fetch(new Request(url, { method: "POST", body: "two" }))).text();
console.log(JSON.stringify({ got: first + second + process.title }));`

func TestNodesFetchGoesThroughTheProxy(t *testing.T) {
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })
	plain, secure := httptest.NewServer(echo), httptest.NewTLSServer(echo)
	defer plain.Close()
	defer secure.Close()
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))
	const aroundTheProxy = `import { connect } from "node:net"; import { readFileSync } from "node:fs";
connect(new URL(JSON.parse(readFileSync(0)).url).port, "127.0.0.1");`

	for name, c := range map[string]struct{ url, listed, script, trusted, want string }{
		"http":      {plain.URL, plain.URL, fetchingScript, "", `"got":"onetwoown"`},
		"https":     {secure.URL, secure.URL, fetchingScript, certificate, `"got":"onetwoown"`},
		"untrusted": {secure.URL, secure.URL, fetchingScript, "", "SELF_SIGNED"},
		"unlisted":  {plain.URL, secure.URL, fetchingScript, "", "none of its connections was made"},
		"a socket":  {plain.URL, plain.URL, aroundTheProxy, "", "can connect only through the proxy"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			_, listed, _ := strings.Cut(c.listed, "://")
			mustWrite(t, filepath.Join(dir, "fetcher.agent"), fmt.Sprintf(fetchingAgent, c.url))
			mustWrite(t, filepath.Join(dir, "get.mjs"), c.script)
			mustWrite(t, filepath.Join(dir, "ca.pem"), c.trusted)
			mustWrite(t, filepath.Join(dir, "fetcher.host.toml"), fmt.Sprintf(`tools.keep.append = "kept.jsonl"
[tools.get]
command = ["node", "get.mjs"]
env = { NODE_EXTRA_CA_CERTS = "ca.pem", NODE_OPTIONS = "--title=own" }
reads = ["ca.pem"]
network = [%q]`, listed))
			t.Setenv("AGENTL_STATE", filepath.Join(dir, ".state"))
			t.Setenv("AGENTL_OWNER_KEY", filepath.Join(dir, ".owner"))
			if got := agentlIn(t, dir, "run", "fetcher.agent", "--format", "json"); !strings.Contains(got.stdout, c.want) {
				t.Errorf("got %s%s", got.stdout, got.stderr)
			}
		})
	}
}

const typeScriptServer = `import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const server = new McpServer({ name: "shop", version: "1" });
const inputSchema = {
  total: z.number().multipleOf(0.01),
  dollars: z.number().int(),
  tip: z.union([z.literal("none"), z.number()]),
  fee: z.number().nullable(),
  prices: z.array(z.number()),
  note: z.string().optional(),
};
server.registerTool("charge", { inputSchema }, (args) => ({ content: [{ type: "text", text: "got " + JSON.stringify(args) }] }));
server.experimental.tasks.registerToolTask("slow", { execution: { taskSupport: "required" } }, { createTask() {} });
await server.connect(new StdioServerTransport());`

func TestAServerMadeWithTheTypeScriptSDK(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink(sdkModules(t), filepath.Join(dir, "node_modules")); err != nil {
		t.Fatal(err)
	}
	mustWrite(t, filepath.Join(dir, "shop.mjs"), typeScriptServer)
	mustWrite(t, filepath.Join(dir, "till.host.toml"), `[mcp.shop]
command = ["node", "shop.mjs"]
[tools]
keep = { append = "kept.jsonl" }
`)
	mustWrite(t, filepath.Join(dir, "till.agent"), `AGENT till {
  TOOL charge { INPUT { total: Money, dollars: Money, tip: Money, prices: List, fee: Money?, note: String? } OUTPUT { text } RISK LOW }
  TOOL keep { INPUT { got } RISK LOW }
  LOOP MAX 1 { charge($19.99, $12, $0.50, [$1.25]) keep(charge.text) }
}`)
	said := mustRun(t, dir, 0, "mcp", "import", "till.agent", "shop", "charge", "slow")
	if !strings.Contains(said, "skipped slow: the server runs it only as a task") {
		t.Errorf("got %s", said)
	}
	report := strings.ReplaceAll(mustRun(t, dir, 0, "run", "till.agent", "--format", "json"), `\"`, "")
	if !strings.Contains(report, "got {total:19.99,dollars:12,tip:0.5,fee:null,prices:[1.25]}") {
		t.Errorf("got %s", report)
	}
}
