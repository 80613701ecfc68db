"""Calls a guard's tools through the OpenAI Agents SDK. You play the model: see README.md."""

import asyncio
import json
import os
import sys

from agents import set_tracing_disabled
from agents.mcp import MCPServerStdio, MCPServerStreamableHttp
from mcp.types import TextContent


def connect(guard: str) -> MCPServerStdio | MCPServerStreamableHttp:
    if guard.startswith(("http://", "https://")):
        return MCPServerStreamableHttp({"url": guard, "headers": {"Authorization": f"Bearer {os.environ['AGENTL_GUARD_TOKEN']}"}})
    # Without `env`, the SDK would hide AGENTL_STATE from the guard.
    return MCPServerStdio({"command": "agentl", "args": ["guard", guard], "env": dict(os.environ)})


async def main() -> None:
    set_tracing_disabled(True)  # The SDK otherwise sends traces to OpenAI.
    # For a model to make the calls, pass the server on: Agent(name="assistant", mcp_servers=[server]).
    async with connect(sys.argv[1]) as server:
        print("tools:", *sorted(tool.name for tool in await server.list_tools()), flush=True)
        while line := await asyncio.to_thread(sys.stdin.readline):
            name, arguments = line.split(maxsplit=1)
            result = await server.call_tool(name, json.loads(arguments))
            text = "".join(part.text for part in result.content if isinstance(part, TextContent))
            print("error:" if result.is_error else "ok:", json.dumps(text), flush=True)


asyncio.run(main())
