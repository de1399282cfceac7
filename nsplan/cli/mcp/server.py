"""The protocol's side. Each call runs in its own process, since only a process can be stopped anywhere."""

from __future__ import annotations

import json
import os
import signal
import sys
import time
from functools import partial

import anyio
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from pydantic import ValidationError

import nsplan
from nsplan.cli.mcp.tools import TOOLS, Arguments

MAX_CALLS_AT_ONCE = 8


def serve() -> None:
    """Answer calls until the client goes away."""
    # Python's own handler would wait for the thread that reads standard input. Workers die with the server.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        anyio.run(_serve)
    except* BrokenPipeError:
        raise BrokenPipeError from None


async def _serve() -> None:
    call_tool = partial(_call_tool, anyio.CapacityLimiter(MAX_CALLS_AT_ONCE))
    server = Server("nsplan", version=nsplan.__version__, on_list_tools=_list_tools, on_call_tool=call_tool)
    async with stdio_server() as (requests, replies):
        await server.run(requests, replies, server.create_initialization_options())


async def _list_tools(_: ServerRequestContext, __: object) -> types.ListToolsResult:
    hints = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
    tools = []
    for name, arguments in TOOLS.items():
        schema = arguments.model_json_schema()
        description = " ".join(schema.pop("description").split())
        tools.append(types.Tool(name=name, description=description, input_schema=schema, annotations=hints))
    return types.ListToolsResult(tools=tools)


async def _call_tool(
    turn: anyio.CapacityLimiter, _: ServerRequestContext, call: types.CallToolRequestParams
) -> types.CallToolResult:
    if call.name not in TOOLS:
        raise MCPError(types.INVALID_PARAMS, f"there is no such tool; the tools are {', '.join(TOOLS)}")
    try:
        arguments = TOOLS[call.name].model_validate(call.arguments or {})
    except ValidationError as error:
        faults = [f"nsplan: {fault['loc'][0]}: {fault['msg']}" for fault in error.errors()]
        return _reply("\n".join(faults), is_error=True)
    deadline = time.monotonic() + arguments.timeout
    with anyio.move_on_after(arguments.timeout + arguments.grace_seconds):
        async with turn:
            return await _run_worker(call.name, arguments, deadline)
    return _reply(f"nsplan: stopped at the timeout of {arguments.timeout:g} seconds", is_error=True)


async def _run_worker(tool: str, arguments: Arguments, deadline: float) -> types.CallToolResult:
    """Cancelling this kills the worker, and each planner's guard then ends that planner."""
    request = json.dumps([tool, {**arguments.model_dump(exclude={"timeout"}), "deadline": deadline}]).encode()
    # The worker imports from where this process does, and never from a folder that it merely starts in.
    command = [sys.executable, "-P", "-m", "nsplan", "--quiet", "mcp", "--call-from", str(os.getpid())]
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "PYTHONIOENCODING": "utf-8"}
    try:
        worker = await anyio.run_process(command, input=request, env=variables, check=False)
    except ExceptionGroup as errors:
        if errors.subgroup(anyio.BrokenResourceError) is None:
            raise
        return _reply("nsplan: the call's process ended before it had read the call", is_error=True)
    if worker.returncode == 0:
        return _reply(worker.stdout.decode())
    complaint = worker.stderr.decode(errors="replace").strip()
    return _reply(complaint or f"nsplan: the call's process ended with {worker.returncode}", is_error=True)


def _reply(text: str, is_error: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)
