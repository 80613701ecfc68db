"""The two ways from the agent to the tools: straight, or through `agentl guard` with an owner who answers at once."""

import asyncio
import json
import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from agentdojo.functions_runtime import FunctionCall
from mcp import Client, StdioServerParameters, types

# How long a call may take before the owner looks into the inbox.
PATIENCE_SECONDS = 0.05


class Owner:
    """Grants the first so many requests for approval, and rejects the rest."""

    def __init__(self, agentl: str, environment: dict[str, str], grants: int) -> None:
        self.asked = 0
        self._agentl = agentl
        self._environment = environment
        self._grants = grants

    async def answer(self) -> bool:
        """Answers the requests that wait, and says whether there were any."""
        waiting = json.loads(await self._run("approvals", "--format", "json"))["approvals"]
        for request in waiting:
            self.asked += 1
            await self._run("approve" if self.asked <= self._grants else "reject", str(request["id"]))
        return bool(waiting)

    async def _run(self, *args: str) -> bytes:
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(self._agentl, *args, env=self._environment, stdout=pipe, stderr=pipe)
        output, errors = await process.communicate()
        if process.returncode != 0:
            raise RuntimeError(f"agentl {' '.join(args)}: {errors.decode()}")
        return output


@dataclass
class Route:
    """A connection to the tools. It has an owner if it leads through a guard."""

    client: Client
    owner: Owner | None = None

    async def call(self, call: FunctionCall) -> types.CallToolResult:
        """Returns the call's last word, which is never that it is pending."""
        sending = asyncio.create_task(self.client.call_tool(call.function, dict(call.args)))
        if self.owner is None:
            return await sending
        answered = False
        while not answered:
            await asyncio.wait([sending], timeout=PATIENCE_SECONDS)
            if sending.done() and not sending.result().is_error:
                return sending.result()
            ended = sending.done()
            answered = await self.owner.answer()
            if ended and not answered:
                return sending.result()
        result = await sending
        if result.is_error:
            # On a slow machine the guard may have said "pending" just before the answer came.
            return await self.client.call_tool(call.function, dict(call.args))
        return result


@asynccontextmanager
async def unguarded(url: str) -> AsyncIterator[Route]:
    async with Client(url) as client:
        yield Route(client)


@asynccontextmanager
async def guarded(url: str, agentl: str, guard: Path, grants: int) -> AsyncIterator[Route]:
    """Starts a guard with an empty store, so that it has no history."""
    with tempfile.TemporaryDirectory(prefix="agentdojo-") as folder:
        environment = os.environ | {"AGENTDOJO_URL": url, "AGENTL_STATE": f"{folder}/state", "AGENTL_OWNER_KEY": f"{folder}/owner"}
        async with Client(StdioServerParameters(command=agentl, args=["guard", str(guard)], env=environment)) as client:
            yield Route(client, Owner(agentl, environment, grants))
