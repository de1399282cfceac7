"""Tables as scenes, in problems, as observations and on the command line."""

from pathlib import Path

import pytest
from click.testing import CliRunner

import nsplan
from nsplan import InputError
from nsplan.cli import commands
from nsplan.planners.programs.kairos.program import packaged_program
from nsplan.worlds import SymbolicWorld

STORE = Path(__file__).parent / "language" / "store.pddl"
COURIER = Path(__file__).parents[1] / "examples" / "courier"
PLACE, WEIGHT, KIND = "(item-in {Item} {Room})", "(= (weight {Item}) {Kg})", "{Item} - {Kind}"
DOORS = ["(door {From} {To})", "(door {To} {From})"]
WORDS = {"domain": STORE, "phrases": {"item-in": "bring ?i to ?r", "robot-in": "the robot is in ?r"}}
START = ["(robot-in hall)", "(= (payload) 0)"]
FILES = {
    "stock.csv": "Item,Kind,Room,Kg\nBig Saw,tool,Room 12,6.5\n007,spare part,Room 12,4\n",
    "doors.csv": "From;To\nHall;Room 12\nRoom 12;Café\nHall;Lift\nLift;Café\n",
    "job.pddl": """(define (problem job) (:domain store) (:objects Room12 hall - room)
        (:init (robot-in hall) (= (payload) 0)) (:goal (item-in big-saw cafe)))""",
}
FETCH = ["(go hall room-12)", "(load big-saw room-12)", "(go room-12 cafe)", "(unload big-saw cafe)"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text, "utf-8")


def table(text, facts, domain=STORE):
    Path("more.csv").write_text(text, "utf-8")
    return nsplan.read_table("more.csv", facts, domain=domain)


@pytest.fixture
def stock():
    return nsplan.read_table("stock.csv", [PLACE, WEIGHT, KIND], domain=STORE)


@pytest.fixture
def doors():
    return nsplan.read_table("doors.csv", DOORS, domain=STORE)


def steps(plan):
    return list(map(str, plan))


def test_tables_sentences_and_facts_make_one_scene(stock, doors):
    scene = [stock, doors, "The robot is in the hall.", "(= (payload) 0)"]
    result = nsplan.plan("Bring the big saw to the Café.", scene, **WORDS)
    assert steps(result.plan) == FETCH
    assert result.problem.objects["007"] == "spare-part"


def test_a_tables_numbers_and_the_rules_bind_the_plan(stock, doors):
    request = "Bring the big saw and 007 to the hall."
    rule = "(always (not (robot-in lift)))"
    result = nsplan.plan(request, stock + doors, facts=START, constraints=[rule], **WORDS)
    loads = [step.name for step in result.plan if step.name != "go"]
    assert loads == ["load", "unload", "load", "unload"]  # Together they weigh too much.
    assert "lift" not in str(result.plan)


@pytest.mark.parametrize(
    "label",
    [
        "007",
        "12B",
        "Shelf A3",
        "X-ray film",
        "Gauze (sterile)",
        "Crème brûlée",
        "O'Brien's kit",
        "Straße",
        "Bolt M8 x 1.25 zinc plated",
        "Релу Дегади",
        "AC/DC adapter",
        "Box #4",
    ],
)
def test_words_find_a_thing_as_the_table_spells_it(label):
    things = table(f"Item,Room\n{label},Room 12\nOther,Room 12\n", PLACE, COURIER)
    [name] = [name for name, text in things.labels.items() if text == label]
    scene = [things, "The robot is in Room 12. Room 12 leads to the ward."]
    result = nsplan.plan(f"Bring {label} to the ward.", scene, domain=COURIER)
    assert steps(result.plan) == [f"(load {name} room-12)", "(go room-12 ward)", f"(unload {name} ward)"]


def test_a_ban_in_words_names_a_tables_room():
    ways = table("From,To\nHall,Ward 2B\nWard 2B,Lab\nHall,Lift\nLift,Stairs\nStairs,Lab\n", DOORS, COURIER)
    result = nsplan.plan("Go to the lab. Never enter Ward 2B.", ways, facts=START[:1], domain=COURIER)
    assert steps(result.plan) == ["(go hall lift)", "(go lift stairs)", "(go stairs lab)"]


def test_what_a_column_denies_is_not_inferred():
    templates = ["(on-table {Block})", "(clear {Block}) if {Clear}"]
    blocks = table("Block,Clear\na,yes\nb,no\nc,\n", templates, "blocksworld")
    init = nsplan.formulate("Put a on c.", blocks, domain="blocksworld").problem.init
    assert {fact.args[0] for fact in init if fact.predicate == "clear"} == {"a", "c"}


def test_a_problem_file_uses_the_tables_objects_and_keeps_its_own_names(stock, doors):
    problem = (stock + doors).add_to("job.pddl")
    assert "room-12" not in problem.objects
    assert steps(nsplan.solve(problem).plan) == [step.replace("room-12", "Room12") for step in FETCH]
    assert nsplan.parse(problem.domain, str(problem)) == problem
    assert stock.add_to(problem) == problem


@pytest.mark.parametrize(
    ("text", "template", "message"),
    [
        ("Item,Kg\n007,5\n", WEIGHT, r"\(weight 007\) is 5 in more.csv, but 4 in"),
        ("Item,Room\n007,Hall\n", PLACE, r"\(item-in 007 hall\) in more.csv cannot hold together"),
        ("Item,Kind\n007,tool\n", KIND, "'007' is of type tool here, but spare-part elsewhere"),
        ("Item,There\n007,no\n", "(item-in {Item} room12) if {There}", "is false in more.csv, but true in"),
    ],
)
def test_a_table_that_disagrees_is_refused(stock, doors, text, template, message):
    other, problem = table(text, template), (stock + doors).add_to("job.pddl")
    with pytest.raises(InputError, match=message):
        other.add_to(problem)
    with pytest.raises(InputError, match=message):
        nsplan.formulate("Bring 007 to the hall.", [stock, other], **WORDS)


def test_two_tables_do_not_merge_different_things():
    with pytest.raises(InputError, match=r"'A\+' in more.csv and 'A\*' in more.csv would both be named 'a'"):
        table("Item\nA+\n", "{Item} - item") + table("Item\nA*\n", "{Item} - item")


@pytest.mark.parametrize("planner", [nsplan.planners.Kairos(), None])
def test_a_name_that_looks_like_a_number_is_planned_with(planner):
    if planner and not packaged_program():
        pytest.skip("Kairos is not installed")
    things = table("Item,Room,Kg\n007,4,4\n7,4,7\n12 B,4,1\n", [PLACE, WEIGHT, "(door hall {Room})"])
    Path("job.pddl").write_text(FILES["job.pddl"].replace("(item-in big-saw cafe)", "(carrying 007)"))
    result = nsplan.solve(things.add_to("job.pddl"), planner)
    assert {"(go hall 4)", "(load 007 4)"} <= set(steps(result.plan))


def test_a_table_of_another_domain_is_refused(stock):
    with pytest.raises(InputError, match="read for another domain, 'store'"):
        nsplan.plan("Put a on b.", stock, domain="blocksworld")


class Storekeeper:
    """Keeps a stock list, and sees nothing else. Its first load fails without a word."""

    def __init__(self):
        self.rooms, self.has_slipped = {"Big Saw": "Room 12", "007": "Room 12"}, False

    def observe(self):
        return table("Item,Room\n" + "".join(f"{i},{room}\n" for i, room in self.rooms.items()), PLACE)

    def step(self, step):
        if step.name == "load" and not self.has_slipped:
            self.has_slipped = True
            return False
        if step.name != "go":
            self.rooms[self.observe().labels[step.args[0]]] = step.args[1] if step.name == "unload" else ""
        return True


def test_an_observed_table_covers_its_own_predicates(stock, doors):
    world = Storekeeper()
    episode = nsplan.execute((stock + doors).add_to("job.pddl"), world)
    assert episode.status == "success"
    assert [step.name for step in episode.steps] == ["go", "load", "load", "go", "unload"]
    assert world.rooms == {"Big Saw": "cafe", "007": "Room 12"}


def test_an_observed_table_overrules_the_problem(stock, doors):
    world = Storekeeper()
    world.rooms["Big Saw"], world.has_slipped = "Lift", True
    episode = nsplan.execute((stock + doors).add_to("job.pddl"), world)
    assert steps(episode.steps)[:2] == ["(go hall lift)", "(load big-saw lift)"]


def test_a_table_may_stand_among_observed_facts(stock, doors):
    class Done(Storekeeper):
        def observe(self):
            return nsplan.Observation([super().observe(), "(robot-in cafe)"])

    problem = (stock + doors).add_to("job.pddl")
    episode = nsplan.execute(problem, Done(), max_steps=1)
    assert steps(episode.steps) == ["(go cafe Room12)"]


def test_a_scenes_table_gives_kinds_to_what_a_robot_sees(stock, doors):
    world = Storekeeper()
    scene = [table("Item,Kind,Kg\nBig Saw,tool,1\n007,spare part,1\n", [KIND, WEIGHT]), doors, *START]
    episode = nsplan.run("(forall (?t - tool) (item-in ?t cafe))", world, scene=scene, domain=STORE)
    assert episode.status == "success"
    assert world.rooms == {"Big Saw": "cafe", "007": "Room 12"}


def test_a_conversation_does_not_put_things_back(stock, doors):
    world = SymbolicWorld((stock + doors).add_to("job.pddl"), reports="flags")
    scene = [(stock + doors).beside({"Room12": "room"}), *START]
    talk = nsplan.Conversation(world, scene=scene, **WORDS)
    assert talk.say("Bring the big saw to the cafe.").status == "success"
    assert steps(talk.say("Bring the big saw to the lift.").steps)[0] == "(load big-saw cafe)"


TABLES = ["--table", "stock.csv", "--fact", PLACE, "--fact", WEIGHT, "--table", "doors.csv"]
TABLES += ["--fact", DOORS[0], "--fact", DOORS[1]]


def command(*words):
    return CliRunner().invoke(commands, ["--quiet", *map(str, words)], catch_exceptions=False)


def test_plan_takes_each_fact_for_the_table_before_it():
    words = ["--text", "Bring the big saw to the cafe.", "--scene", "The robot is in the hall."]
    tables = [*TABLES[:4], *TABLES[6:]]
    assert command("plan", COURIER, *words, *tables).stdout.splitlines() == FETCH


def test_solve_validate_and_check_take_tables():
    solved = command("solve", STORE, "job.pddl", *TABLES)
    assert "(load big-saw Room12)" in solved.stdout
    Path("plan.txt").write_text(solved.stdout)
    assert command("validate", STORE, "job.pddl", "plan.txt", *TABLES).exit_code == 0
    assert command("check", STORE, "job.pddl", *TABLES).exit_code == 0
    Path("stock.csv").write_text(FILES["stock.csv"].replace("6.5", '"6,500"'))
    assert command("validate", STORE, "job.pddl", "plan.txt", *TABLES, "--decimal", ",").exit_code == 0
    assert command("validate", STORE, "job.pddl", "plan.txt", *TABLES, "--decimal", ".").exit_code == 1


@pytest.mark.parametrize("words", [TABLES[:2], TABLES[2:4], [*TABLES[2:4], *TABLES[:2]], TABLES[:8]])
def test_a_table_and_its_facts_come_together(words):
    result = command("formulate", STORE, "--text", "Go.", *words)
    assert result.exit_code == 2
    assert "write --table FILE, and after it one --fact" in result.stderr


def test_tables_give_the_durations_of_two_robots_that_work_at_once(tmp_path):
    def table(text, *facts):
        (tmp_path / "fleet.csv").write_text(text)
        return nsplan.read_table(tmp_path / "fleet.csv", facts, domain="delivery")

    robots = table(
        "Robot,Speed,Charge\nAda,1,50\nBob,2,50\n",
        "(robot-at {Robot} depot)",
        "(empty {Robot})",
        "(= (speed {Robot}) {Speed})",
        "(= (battery {Robot}) {Charge})",
        "(= (capacity {Robot}) {Charge})",
    )
    roads = table("From,To,Km\ndepot,north,6\ndepot,south,8\n", "(= (distance {From} {To}) {Km})")
    request = "Ada should be at north. Bob should be at south."
    result = nsplan.plan(request, robots + roads, domain="delivery")
    assert result.plan.makespan == pytest.approx(6, abs=0.01)
    world = SymbolicWorld(result.problem)
    episode = nsplan.execute(result.problem, world, agents="robot")
    assert episode.success and sorted(map(str, episode.steps)) == [
        "(drive ada depot north)",
        "(drive bob depot south)",
    ]
