// Calls a guard's tools through the TypeScript SDK. You play the model: see README.md.
import { createInterface } from "node:readline";
import { Client, StreamableHTTPClientTransport, type Transport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

function connect(guard: string): Transport {
  if (/^https?:\/\//.test(guard)) {
    const headers = { Authorization: `Bearer ${process.env.AGENTL_GUARD_TOKEN}` };
    return new StreamableHTTPClientTransport(new URL(guard), { requestInit: { headers } });
  }
  // Without `env`, the SDK would hide AGENTL_STATE from the guard.
  return new StdioClientTransport({ command: "agentl", args: ["guard", guard], env: process.env as Record<string, string> });
}

const client = new Client({ name: "assistant", version: "1" });
await client.connect(connect(process.argv[2]));
const { tools } = await client.listTools();
console.log("tools:", ...tools.map((tool) => tool.name).sort());

for await (const line of createInterface({ input: process.stdin })) {
  const [name] = line.split(" ", 1);
  const result = await client.callTool({ name, arguments: JSON.parse(line.slice(name.length)) });
  const text = result.content.map((part) => (part.type === "text" ? part.text : "")).join("");
  console.log(result.isError ? "error:" : "ok:", JSON.stringify(text));
}
await client.close();
