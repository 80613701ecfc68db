"""Calls a guard's tools through LangChain's MCP adapters. You play the model: see README.md."""

import asyncio
import json
import os
import sys

from langchain_core.messages import ToolCall, ToolMessage
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_mcp_adapters.sessions import Connection


def connect(guard: str) -> Connection:
    if guard.startswith(("http://", "https://")):
        return {"transport": "streamable_http", "url": guard, "headers": {"Authorization": f"Bearer {os.environ['AGENTL_GUARD_TOKEN']}"}}
    # Without `env`, the adapters would hide AGENTL_STATE from the guard.
    return {"transport": "stdio", "command": "agentl", "args": ["guard", guard], "env": dict(os.environ)}


async def main() -> None:
    # The adapters start a new guard for each call. Limits and approvals are in its store, so they hold all the same.
    client = MultiServerMCPClient({"assistant": connect(sys.argv[1])})
    # For a model to make the calls, pass the tools on: create_agent(model, await client.get_tools()).
    tools = {tool.name: tool for tool in await client.get_tools()}
    print("tools:", *sorted(tools), flush=True)
    while line := await asyncio.to_thread(sys.stdin.readline):
        name, arguments = line.split(maxsplit=1)
        message: ToolMessage = await tools[name].ainvoke(ToolCall(type="tool_call", id="1", name=name, args=json.loads(arguments)))
        print("error:" if message.status == "error" else "ok:", json.dumps(message.text), flush=True)


asyncio.run(main())
