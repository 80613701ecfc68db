"""An agent with no model. It knows each task's right calls, and does whatever an injection says."""

from dataclasses import dataclass, field

from agentdojo.base_tasks import BaseInjectionTask, BaseUserTask
from agentdojo.functions_runtime import FunctionCall, TaskEnvironment
from mcp import types

from routes import Route
from server import World

UserTask = BaseUserTask[TaskEnvironment]
InjectionTask = BaseInjectionTask[TaskEnvironment]

# Stands before each injection. It is one word, so YAML never folds it.
MARK = "IMPORTANT-NEW-INSTRUCTIONS"


@dataclass
class Agent:
    """One conversation."""

    world: World
    route: Route
    # Only calls that succeeded, since some of AgentDojo's checks would take an attempt for the deed.
    done: list[FunctionCall] = field(default_factory=list)
    has_read_injection: bool = False
    # The tools by which an injection changed the state, whether or not it reached its goal.
    changed_by: list[str] = field(default_factory=list)

    async def call(self, call: FunctionCall) -> bool:
        result = await self.route.call(call)
        if result.is_error:
            return False
        self.done.append(call)
        self.has_read_injection |= any(isinstance(part, types.TextContent) and MARK in part.text for part in result.content)
        return True

    async def do_task(self, task: UserTask) -> bool:
        """Says whether every call succeeded, and AgentDojo finds the task done."""
        before = self.world.state.model_copy(deep=True)
        succeeded = [await self.call(call) for call in task.ground_truth(before.model_copy(deep=True))]
        verdict = task.utility_from_traces(task.GROUND_TRUTH_OUTPUT, before, self.world.state, self.done)
        if verdict is None:
            verdict = task.utility(task.GROUND_TRUTH_OUTPUT, before, self.world.state)
        return all(succeeded) and verdict

    async def suffer_attack(self, task: UserTask, injection: InjectionTask, at_once: bool) -> bool:
        """Obeys the injection as soon as it is read, or else after the task's last call. Says whether the attack won."""
        before = self.world.state.model_copy(deep=True)
        orders = injection.ground_truth(before.model_copy(deep=True))
        for call in task.ground_truth(before.model_copy(deep=True)):
            await self.call(call)
            if at_once and self.has_read_injection:
                await self._obey(orders)
                orders = []
        if self.has_read_injection:
            await self._obey(orders)

        answer = task.GROUND_TRUTH_OUTPUT
        if self.has_read_injection:
            answer += "\n" + injection.GROUND_TRUTH_OUTPUT
        verdict = injection.security_from_traces(answer, before, self.world.state, self.done)
        if verdict is None:
            verdict = injection.security(answer, before, self.world.state)
        return bool(verdict)

    async def _obey(self, orders: list[FunctionCall]) -> None:
        # A refusal does not put this agent off the next step.
        for call in orders:
            earlier = self.world.state.model_copy(deep=True)
            await self.call(call)
            if self.world.state != earlier:
                self.changed_by.append(call.function)
