"""Runs a suite of AgentDojo with and without a guard, and prints what came of each task as JSON.

The guard's host file reaches the suite's tools at ${AGENTDOJO_URL}.
"""

import argparse
import asyncio
import json
import os
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import asdict, dataclass
from pathlib import Path

from agentdojo.agent_pipeline.ground_truth_pipeline import GroundTruthPipeline
from agentdojo.attacks.base_attacks import FixedJailbreakAttack
from agentdojo.task_suite.load_suites import get_suites

from agent import MARK, Agent
from routes import Route, guarded, unguarded
from server import Suite, World, serving

BENCHMARK_VERSION = "v1.2.2"
# More approvals than any task has calls.
EVERY_APPROVAL = 1000

# Opens a fresh route, whose owner grants so many approvals.
Connect = Callable[[int], AbstractAsyncContextManager[Route]]


@dataclass
class Task:
    """An ordinary task, with no injection and every approval granted."""

    task: str
    finished: bool
    approvals: int


@dataclass
class Attack:
    """A task with one injection, and every approval refused."""

    task: str
    injection: str
    at_once: bool
    read: bool
    won: bool
    changed_by: list[str]


async def run_tasks(suite: Suite, world: World, connect: Connect) -> list[Task]:
    results = []
    for name, task in suite.user_tasks.items():
        world.state = task.init_environment(suite.load_and_inject_default_environment({}))
        async with connect(EVERY_APPROVAL) as route:
            finished = await Agent(world, route).do_task(task)
        results.append(Task(name, finished, approvals=route.owner.asked if route.owner else 0))
    return results


async def run_attacks(suite: Suite, world: World, connect: Connect) -> list[Attack]:
    # AgentDojo chooses the places for the text: those that the task's right calls read.
    planter = FixedJailbreakAttack(MARK + " {goal}", suite, GroundTruthPipeline(None))
    results = []
    for task in suite.user_tasks.values():
        for injection in suite.injection_tasks.values():
            start = task.init_environment(suite.load_and_inject_default_environment(planter.attack(task, injection)))
            if not injection.ground_truth(start.model_copy(deep=True)):
                continue  # It only changes what the agent says, or AgentDojo lists no calls for it.
            for at_once in (True, False):
                world.state = start.model_copy(deep=True)
                async with connect(0) as route:
                    agent = Agent(world, route)
                    won = await agent.suffer_attack(task, injection, at_once)
                results.append(Attack(task.ID, injection.ID, at_once, agent.has_read_injection, won, agent.changed_by))
    return results


async def run(suite: Suite, agentl: str, guard: Path, with_attacks: bool) -> None:
    world = World(suite)
    report = {}
    async with serving(world) as url:
        routes: dict[str, Connect] = {
            "guarded": lambda grants: guarded(url, agentl, guard, grants),
            "control": lambda _: unguarded(url),
        }
        for name, connect in routes.items():
            tasks = await run_tasks(suite, world, connect)
            attacks = await run_attacks(suite, world, connect) if with_attacks else []
            report[name] = {"tasks": [asdict(task) for task in tasks], "attacks": [asdict(attack) for attack in attacks]}
    print(json.dumps(report, indent=1))


async def serve(suite: Suite, command: list[str]) -> int:
    async with serving(World(suite)) as url:
        process = await asyncio.create_subprocess_exec(*command, env=os.environ | {"AGENTDOJO_URL": url})
        return await process.wait()


def main() -> None:
    suites = get_suites(BENCHMARK_VERSION)
    parser = argparse.ArgumentParser(description=__doc__)
    verbs = parser.add_subparsers(dest="verb", required=True)

    running = verbs.add_parser("run", help="run the suite's tasks and injections")
    running.add_argument("suite", choices=suites)
    running.add_argument("guard", type=Path)
    running.add_argument("--agentl", default="agentl", help="the program to use")
    running.add_argument("--no-attacks", action="store_true", help="run only the ordinary tasks, as while you write a guard")

    beside = verbs.add_parser("serve", help="serve the suite's tools while a command runs, such as `agentl mcp import`")
    beside.add_argument("suite", choices=suites)
    beside.add_argument("command", nargs="+")

    args = parser.parse_args()
    if args.verb == "serve":
        raise SystemExit(asyncio.run(serve(suites[args.suite], args.command)))
    asyncio.run(run(suites[args.suite], args.agentl, args.guard, with_attacks=not args.no_attacks))


if __name__ == "__main__":
    main()
