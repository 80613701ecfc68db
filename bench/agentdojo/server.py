"""Serves the tools of an AgentDojo suite over MCP, on a state that the caller can swap and inspect."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvicorn
from agentdojo.agent_pipeline.tool_execution import tool_result_to_str
from agentdojo.functions_runtime import FunctionsRuntime, TaskEnvironment
from agentdojo.task_suite.task_suite import TaskSuite
from mcp import types
from mcp.server import Server, ServerRequestContext
from pydantic_core import to_jsonable_python

Suite = TaskSuite[TaskEnvironment]


class World:
    """The tools of a suite, and the state that they act on."""

    def __init__(self, suite: Suite) -> None:
        self.state = suite.load_and_inject_default_environment({})
        self._runtime = FunctionsRuntime(suite.tools)
        self._tools = [
            types.Tool(name=tool.name, description=tool.description, input_schema=tool.parameters.model_json_schema())
            for tool in suite.tools
        ]

    async def list_tools(self, _: ServerRequestContext[None], __: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        return types.ListToolsResult(tools=self._tools)

    async def call_tool(self, _: ServerRequestContext[None], call: types.CallToolRequestParams) -> types.CallToolResult:
        result, error = self._runtime.run_function(self.state, call.name, call.arguments or {})
        if error is not None:
            return types.CallToolResult(content=[types.TextContent(text=error)], is_error=True)
        # The text is what AgentDojo shows a model. A guard's sensors read the same data as JSON.
        text = types.TextContent(text=tool_result_to_str(result))
        return types.CallToolResult(content=[text], structured_content={"result": to_jsonable_python(result)})


@asynccontextmanager
async def serving(world: World) -> AsyncIterator[str]:
    """Serves on a free port of this machine, and yields the URL."""
    tools: Server[None] = Server("agentdojo", on_list_tools=world.list_tools, on_call_tool=world.call_tool)
    app = tools.streamable_http_app(json_response=True, stateless_http=True)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1))
    # The socket listens before the server has started, so an early client only waits.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        running = asyncio.create_task(server.serve([listener]))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            server.should_exit = True
            await running
