"""`nsplan mcp`, through the official client and real pipes."""

import json
import os
import signal
import subprocess
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio
import psutil
import pytest
from mcp import Client, MCPError, StdioServerParameters, stdio_client

import nsplan
from nsplan.cli.mcp.tools import MAX_CHARACTERS, MAX_SECONDS

pytestmark = pytest.mark.anyio

NSPLAN = [sys.executable, "-P", "-m", "nsplan"]
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(Path(nsplan.__file__).parents[1])}
PATIENCE = 120

GO = """(:action go :parameters (?a ?b) :precondition (and (at ?a) (road ?a ?b) {})
  :effect (and (not (at ?a)) (at ?b) {}))"""
DRIVE = """(:durative-action go :parameters (?a ?b) :duration (= ?duration 2.5)
  :condition (and (at start (at ?a)) (over all (road ?a ?b)))
  :effect (and (at start (not (at ?a))) (at end (at ?b))))"""


def roads(action=None, functions="", init="", rules="", goal="ward"):
    """From the hall to the ward, directly or through the yard. No road leads to the roof."""
    return {
        "domain": f"""(define (domain roads) (:requirements :adl :fluents :durative-actions :constraints)
          (:predicates (at ?a) (road ?a ?b)) {functions} {action or GO.format("", "")})""",
        "problem": f"""(define (problem trip) (:domain roads) (:objects hall yard ward roof)
          (:init (at hall) (road hall ward) (road hall yard) (road yard ward) {init})
          (:goal (at {goal})) {rules})""",
    }


def fuelled(fuel):
    action = GO.format("(>= (fuel) 2)", "(decrease (fuel) 2)")
    return roads(action, "(:functions (fuel))", f"(= (fuel) {fuel})")


def names(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


DIRECT, DETOUR = ["(go hall ward)"], ["(go hall yard)", "(go yard ward)"]
# No search ends on 21 pigeons in 20 holes.
PIGEONS = {
    "domain": """(define (domain pigeons) (:predicates (out ?p) (free ?h) (in ?p))
      (:action put :parameters (?p ?h) :precondition (and (out ?p) (free ?h))
        :effect (and (in ?p) (not (out ?p)) (not (free ?h)))))""",
    "problem": f"""(define (problem many) (:domain pigeons)
      (:objects {" ".join(names("p", 21) + names("h", 20))})
      (:init (out {") (out ".join(names("p", 21))}) (free {") (free ".join(names("h", 20))}))
      (:goal (and (in {") (in ".join(names("p", 21))}))))""",
}
# Each step has a million cases to look at, and `validate` has no timeout of its own.
ENDLESS_REPLAY = {
    "domain": """(define (domain slow) (:requirements :adl :fluents) (:predicates (done)) (:functions (f ?a))
      (:action look :parameters ()
        :precondition (forall (?a ?b ?c) (>= (+ (f ?a) (f ?b)) (f ?c))) :effect (done)))""",
    "problem": f"""(define (problem slow) (:domain slow) (:objects {" ".join(names("o", 90))})
      (:init {" ".join(f"(= (f {name}) 1)" for name in names("o", 90))}) (:goal (done)))""",
    "plan": "(look)\n" * 10_000,
}


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@asynccontextmanager
async def connected(folder, **options):
    server = StdioServerParameters(command=NSPLAN[0], args=[*NSPLAN[1:], "mcp"], env=ENVIRONMENT, cwd=folder)
    with (folder / "errors.log").open("w") as log:
        async with Client(stdio_client(server, log), **options) as client:
            yield client
    assert (folder / "errors.log").read_text() == ""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("server")


@pytest.fixture(scope="module")
async def client(folder):
    async with connected(folder) as client:
        yield client


@pytest.fixture
def server(client, folder):
    (process,) = [p for p in filter(is_alive, psutil.Process().children()) if p.cwd() == str(folder)]
    return process


async def answer(client, tool, **arguments):
    reply = await client.call_tool(tool, arguments)
    assert not reply.is_error, reply.content
    return json.loads(reply.content[0].text)


async def refusal(client, tool, **arguments):
    reply = await client.call_tool(tool, arguments)
    assert reply.is_error, reply.content
    return reply.content[0].text


def printed(folder, command, texts):
    """What `--json` gives for files that are named as the server names its texts."""
    for role, text in texts.items():
        (folder / f"<{role}>").write_text(text)
    line = [*NSPLAN, command, *(f"<{role}>" for role in texts), "--json"]
    return json.loads(subprocess.run(line, cwd=folder, env=ENVIRONMENT, capture_output=True).stdout)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


async def busy(server, depth):
    """Every process under the server, once one that far down has worked for a second."""
    with anyio.fail_after(PATIENCE):
        while True:
            with suppress(psutil.NoSuchProcess):
                below = server.children(recursive=True)
                if any(p.cpu_times().user > 1 and server in p.parents()[depth - 1 :] for p in below):
                    return below
            await anyio.sleep(0.1)


async def ended(processes):
    with anyio.fail_after(20):
        while any(map(is_alive, processes)):
            await anyio.sleep(0.05)


async def test_the_tools_state_their_arguments_and_limits(client):
    tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert {name: tool.input_schema["required"] for name, tool in tools.items()} == {
        "check": ["domain"],
        "solve": ["domain", "problem"],
        "validate": ["domain", "problem", "plan"],
        "why_not": ["domain", "problem", "step"],
    }
    for tool in tools.values():
        stated = tool.input_schema["properties"]
        assert (stated["domain"]["maxLength"], stated["timeout"]["maximum"]) == (MAX_CHARACTERS, MAX_SECONDS)
        assert "JSON" in tool.description and tool.annotations.read_only_hint


@pytest.mark.parametrize(
    ("task", "plan", "cost"),
    [
        (roads(), DIRECT, 1),
        (fuelled(2), DIRECT, 1),
        (roads(DRIVE), DIRECT, 2.5),
        (roads(rules="(:constraints (sometime (at yard)))"), DETOUR, 2),
    ],
    ids=["classical", "numeric", "timed", "rule"],
)
async def test_a_plan_from_solve_passes_validate(client, task, plan, cost):
    result = await answer(client, "solve", **task)
    assert (result["status"], result["plan"]) == ("solved", plan)
    verdict = await answer(client, "validate", **task, plan=result["timed_plan"] or "\n".join(plan))
    assert (verdict["valid"], verdict["cost"]) == (True, cost)


@pytest.mark.parametrize(
    "task",
    [
        roads(goal="roof"),
        fuelled(1),
        roads(DRIVE, goal="roof"),
        roads(rules="(:constraints (always (not (at ward))))"),
    ],
    ids=["classical", "numeric", "timed", "rule"],
)
async def test_no_plan_is_an_answer(client, task):
    result = await answer(client, "solve", **task)
    assert (result["status"], result["plan"]) == ("unsolvable", None)
    assert result["conflict"]["goals"]


@pytest.mark.parametrize(
    ("tool", "texts"),
    [
        ("check", roads(goal="roof")),
        ("check", roads(goal="wärd")),
        ("check", {"domain": roads(GO.format("(open ?b)", ""))["domain"]}),
        ("solve", roads(goal="roof")),
        ("validate", {**fuelled(2), "plan": "\n".join(DETOUR)}),
    ],
)
async def test_the_answer_is_that_of_the_command(client, tmp_path, tool, texts):
    served, expected = await answer(client, tool, **texts), printed(tmp_path, tool, texts)
    if tool == "solve":
        del served["events"], expected["events"]  # They hold times.
    assert served and served == expected


async def test_why_not_gives_the_cost_or_the_obstacle(client):
    timed = await answer(client, "why_not", **roads(DRIVE), step=DETOUR[0])
    assert (timed["plan"], timed["usual_cost"]) == (DETOUR, 2.5) and "[2.500]" in timed["timed_plan"]
    task = roads(rules="(:constraints (always (not (at yard))))")
    assert (await answer(client, "why_not", **task, step="(at yard)"))["rules"] == [
        "(always (not (at yard)))"
    ]
    blocked = await answer(client, "why_not", **roads(), step="(go hall roof)")
    assert (blocked["status"], blocked["unmet"]) == ("unsolvable", ["(road hall roof)"])


async def test_why_not_compares_with_the_given_plan_if_it_is_valid(client):
    other = await answer(client, "why_not", **roads(), step=DIRECT[0], plan="\n".join(DETOUR))
    assert (other["cost"], other["usual_cost"]) == (1, 2)
    message = await refusal(client, "why_not", **roads(), step=DIRECT[0], plan=DETOUR[1])
    assert "the plan to compare with is invalid" in message


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("solve", roads(goal="wärd"), "<problem>:3:22: error: "),
        ("solve", {**roads(), "domain": "(" * 100_000}, "nested deeper"),
        ("solve", {**roads(), "domain": " " * (MAX_CHARACTERS + 1)}, f"at most {MAX_CHARACTERS} characters"),
        ("solve", {**roads(), "timeout": MAX_SECONDS + 1}, "timeout: "),
        ("solve", {**roads(), "constraints": ["(sometime (at yard))"]}, "constraints: "),
        ("solve", {"domain": 3}, "problem: "),
        ("validate", {**roads(), "plan": " "}, "the plan is empty"),
        ("why_not", {**roads(), "step": "(go hall wart)"}, "ward"),
    ],
)
async def test_bad_input_is_named(client, tool, arguments, message):
    text = await refusal(client, tool, **arguments)
    assert message in text and "Traceback" not in text and len(text) < 500


async def test_an_unknown_tool_is_refused(client):
    with pytest.raises(MCPError, match="the tools are check, solve"):
        await client.call_tool("execute", {})


async def test_no_file_is_read(client, folder):
    (folder / "click.py").write_text("raise SystemExit('a module in the working folder was run')")
    texts = {**roads(), "plan": DIRECT[0]}
    for role, text in texts.items():
        (folder / f"{role}.pddl").write_text(text)
    for role in ("domain", "problem"):
        message = await refusal(client, "validate", **{**texts, role: str(folder / f"{role}.pddl")})
        assert message.startswith(f"<{role}>:1:1: error")
    assert "<plan>" in await refusal(client, "validate", **{**texts, "plan": "plan.pddl"})
    assert (await answer(client, "check", domain="blocksworld"))[0]["severity"] == "error"


async def test_a_search_that_runs_out_of_time_has_that_status(client):
    assert (await answer(client, "solve", **PIGEONS, timeout=2))["status"] == "timeout"


async def test_work_with_no_timeout_of_its_own_is_stopped(client, server):
    assert "timeout of 2 seconds" in await refusal(client, "validate", **ENDLESS_REPLAY, timeout=2)
    assert server.children() == []


LONG_CALLS = pytest.mark.parametrize(
    ("tool", "texts", "depth"),
    [
        pytest.param("solve", PIGEONS, 2, marks=pytest.mark.needs("up_fast_downward"), id="planner"),
        pytest.param("validate", ENDLESS_REPLAY, 1, id="replay"),
    ],
)


@LONG_CALLS
async def test_a_long_call_holds_up_no_other_and_can_be_cancelled(client, server, tool, texts, depth):
    async with anyio.create_task_group() as calls:
        calls.start_soon(client.call_tool, tool, {**texts, "timeout": MAX_SECONDS})
        working = await busy(server, depth)
        assert (await answer(client, "solve", **roads()))["solved"]
        assert is_alive(working[0])
        calls.cancel_scope.cancel()
    await ended(working)
    assert (await answer(client, "solve", **roads()))["solved"]


async def test_the_server_outlives_a_worker_that_is_killed(client, server):
    async def kill():
        (await busy(server, 1))[0].kill()

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(kill)
        assert "process ended" in await refusal(client, "validate", **ENDLESS_REPLAY)
    assert (await answer(client, "solve", **roads()))["solved"]


async def test_a_client_with_the_earlier_handshake_is_served(tmp_path):
    async with connected(tmp_path, mode="legacy") as client:
        assert (await answer(client, "solve", **roads()))["plan"] == DIRECT


@pytest.mark.needs("up_fast_downward")
@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGKILL], ids=["pipes", "interrupt", "kill"])
async def test_nothing_is_left_when_the_client_goes_away(tmp_path, ending):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
    call = {"name": "solve", "arguments": {**PIGEONS, "timeout": MAX_SECONDS}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": call},
    ]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with psutil.Popen([*NSPLAN, "mcp"], env={**ENVIRONMENT, "TMPDIR": str(tmp_path)}, **pipes) as server:
        for message in messages:
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        server.stdin.flush()
        assert json.loads(server.stdout.readline())["result"]["serverInfo"]["name"] == "nsplan"
        working = await busy(server, 2)
        if ending:
            server.send_signal(ending)
        else:
            server.stdout.close()
            server.stdin.close()
        await ended([server, *working])
        assert server.stderr.read() == b""
    assert list(tmp_path.iterdir()) == []


def main_after(code, *arguments):
    line = [sys.executable, "-c", f"import sys; {code}; from nsplan.cli import main; main()", *arguments]
    return subprocess.run(line, env=ENVIRONMENT, capture_output=True, text=True, stdin=subprocess.DEVNULL)


def test_without_the_extra_the_command_says_how_to_install_it():
    done = main_after("sys.modules['mcp'] = None", "mcp")
    assert (done.returncode, done.stdout) == (3, "") and "pip install '.[mcp]'" in done.stderr


def test_help_does_not_load_the_package():
    done = main_after("import atexit; atexit.register(lambda: print('mcp' in sys.modules))", "--help")
    assert "  mcp " in done.stdout and done.stdout.endswith("False\n")
