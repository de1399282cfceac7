import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest

import nsplan
from nsplan import Atom, InputError
from nsplan.language.tables.sheets import MAX_ROWS

STORE = nsplan.pddl.load_domain(Path(__file__).with_name("store.pddl"))
PLACE, WEIGHT = "(item-in {Item} {Room})", "(= (weight {Item}) {Weight kg})"
FRAGILE, KIND = "(fragile {Item}) if {Fragile}", "{Item} - {Kind}"
ALL = [PLACE, WEIGHT, FRAGILE, KIND]
HEADER = "Item,Kind,Room,Weight kg,Fragile\n"
ROWS = "Big Saw,tool,Room 12,1.5,no\n007,Spare parts,Café,1250,yes\nFuse,,Room 12,0.25,\n"
CLEAN = HEADER + ROWS
READ = """big-saw - tool
room-12 - room
007 - spare-part
cafe - room
fuse - item
(item-in big-saw room-12)
(item-in 007 cafe)
(item-in fuse room-12)
(fragile 007)
(= (weight big-saw) 1.5)
(= (weight 007) 1250)
(= (weight fuse) 0.25)"""


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(text, facts=ALL, domain=STORE, **options):
        Path("stock.csv").write_bytes(text.encode())
        return nsplan.read_table("stock.csv", facts, domain=domain, **options)

    return read


def refusal(call, *args, **options):
    with pytest.raises(InputError) as caught:
        call(*args, **options)
    return str(caught.value)


AS_SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("0.25", '"0,25"'),
    "a separator line": "sep=;\r\n" + CLEAN.replace(",", ";"),
    "a title": "Stock, by room\nItem\n\n" + CLEAN,
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,,\n"),
    "a byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "header case and spacing": " ITEM , kind,Room\u00a0,weight_KG,fragile\n" + ROWS,
    "padded cells": CLEAN.replace(",", " , "),
    "trailing empty columns": CLEAN.replace("\n", ",,\n"),
    "trailing delimiters": HEADER + ROWS.replace("\n", ",\n"),
    "a short row": CLEAN.replace("0.25,", "0.25"),
    "a total": CLEAN + "Total,,,1251.75,\n",
    "a total with no label": CLEAN + ",,,1251.75,\n",
    "repeated rows and header": CLEAN + CLEAN,
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "spaced thousands": CLEAN.replace("1250", "1\u202f250"),
    "grouped thousands": CLEAN.replace("1250", '"1,250.00"'),
    "an exponent": CLEAN.replace("1250", "1.250E+03"),
    "other truths": CLEAN.replace("yes", "TRUE").replace("no", "0"),
}


@pytest.mark.parametrize("text", AS_SAVED.values(), ids=AS_SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, text):
    assert str(read(text)) == READ


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("1250", '"1,250"'), "row 3, column 'Weight kg': '1,250' may mean 1.25 or 1250"),
        (HEADER + "Saw,,Lab,1.250,\n", "row 2, column 'Weight kg': '1.250' may mean 1.25 or 1250"),
        (CLEAN.replace("1.5", "1,5"), "row 2: it has more cells than the header's 5"),
        (CLEAN.replace("0.25", "0,25"), "row 4: it has more cells than the header's 5"),
        (CLEAN.replace("1.5", "1.5 kg"), "row 2, column 'Weight kg': expected a number with no unit"),
        (CLEAN.replace("1.5", "inf"), "expected a number"),
        (CLEAN.replace("1.5", "1e999"), "past the limit"),
        (CLEAN.replace("yes", "maybe"), "row 3, column 'Fragile': expected yes or no"),
        (CLEAN.replace("tool", "toll"), "row 2, column 'Kind': unknown type 'toll'; did you mean 'tool'?"),
        (CLEAN.replace("Room,", "Rooom,"), "unknown column 'Room'; did you mean 'Rooom'?"),
        (CLEAN.replace("Kind", "room"), "columns 2 and 3 are both called 'Room'"),
        (CLEAN + "Total,,,99,\n", "row 5: 'Total' looks like a summary"),
        (CLEAN + "Subtotal,,,1251.75,\nAxe,,Lab,1,\n", "row 5: 'Subtotal' looks like a summary"),
        (CLEAN + "\nCounted in May,,,,\n", "row 6: 'Counted in May' stands alone"),
        (CLEAN + "Source: the May count,,,,\n", "row 5: 'Source: the May count' stands alone"),
        (CLEAN.replace("Fuse", '"Fuse'), "row 4: unexpected end of data; is a quotation mark missing"),
        (CLEAN.replace("Café", "#REF!"), "row 3, column 'Room': '#REF!' is a formula, an error"),
        (CLEAN.replace("007", "1.23E+11"), "row 3, column 'Item': '1.23E+11' is a formula, an error or a"),
        (CLEAN.replace("Café", "None"), "'None' may be a name or stand for no value"),
        (CLEAN.replace("Café", "???"), "'???' has no letter or digit"),
        (CLEAN.replace("Café", "\x1b[32mLab"), "has a control character"),
        (CLEAN + "Axe,,Cafe,,\n", "row 5, column 'Room': 'Cafe' and 'Café' in row 3 would both be named"),
        (CLEAN + "Axe,,Room12,,\n", "'Room12' and 'Room 12' in row 2 would both be named 'room-12'"),
        (CLEAN + "Fuse,,,3,\n", "(weight fuse) is 3 here, but 0.25 in row 4"),
        (CLEAN + "007,,,,no\n", "(fragile 007) is false here, but true in row 3"),
        (CLEAN + "007,tool,,,\n", "'007' is of type tool here, but spare-part in row 3"),
        (CLEAN + "Axe,,007,,\n", "'007' is of type room here, but item in row 3"),
        (CLEAN + "Fuse,,Lab,,\n", "(item-in fuse lab) cannot hold together with (item-in fuse room-12) in"),
        ("\n\n", "is empty"),
    ],
)
def test_a_doubt_or_fault_is_named_with_its_place(read, text, message):
    said = refusal(read, text)
    assert said.startswith("stock.csv")
    assert message in said


@pytest.mark.parametrize(
    ("cells", "decimal", "value"),
    [
        (["1,234"], ",", 1.234),
        (["1,234"], ".", 1234),
        (["1,234", "2,5"], None, 1.234),
        (["1,234", "1,000,000"], None, 1234),
        (["1.234", "2.5"], None, 1.234),
        (["1.234", "2.000,5"], None, 1234),
        (["0,125"], None, 0.125),
        (["\u22123"], None, -3),
    ],
)
def test_the_caller_or_other_cells_settle_the_decimal_mark(read, cells, decimal, value):
    text = "Item;Weight kg\n" + "".join(f"i{n};{cell}\n" for n, cell in enumerate(cells))
    assert read(text, WEIGHT, decimal=decimal).values[Atom("weight", ("i0",))] == value


def test_a_number_must_fit_the_stated_decimal_mark(read):
    assert "'1.5' is not a number with ',' as its decimal mark" in refusal(read, CLEAN, decimal=",")


@pytest.mark.parametrize("empty", ["", "NaN", "n/a", "#N/A", "-"])
def test_an_empty_cell_gives_no_fact_and_the_object_stays(read, empty):
    assert str(read(HEADER + ",".join(["Saw", *[empty] * 4]))) == "saw - item"


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("(item-inn {Item} {Room})", "unknown predicate 'item-inn'; did you mean 'item-in'?"),
        ("(= (wieght {Item}) {Weight kg})", "unknown function 'wieght'; did you mean 'weight'?"),
        ("(item-in {Item})", "'item-in' takes 2 arguments"),
        ("(item-in {Item} {Rom})", "unknown column 'Rom'; did you mean 'Room'?"),
        ("{Item} - toll", "unknown type 'toll'; did you mean 'tool'?"),
        ("({Kind} {Item})", "expected a form such as"),
        ("(item-in {Item} {Room}", "expected a form such as"),
        ("(item-in Item Room)", "no template names a column"),
    ],
)
def test_a_faulty_template_is_named(read, template, message):
    assert message in refusal(read, CLEAN, template)


def test_templates_may_hold_fixed_words_and_conditions(read):
    templates = [
        "(item-in part-{No} room-{Room})",
        "(fragile part-{No}) if not {Tough}",
        "(sharp part-{No}) if {Sharp}",
        "part-{No} - spare-part if not {Sharp}",
        "(robot-in room1)",
        "(= (payload) 0)",
    ]
    assert str(read("No,Room,Tough,Sharp\n1,1,x,x\n2,1,,no\n", templates)).splitlines() == [
        "part-1 - tool",
        "room-1 - room",
        "part-2 - spare-part",
        "(item-in part-1 room-1)",
        "(item-in part-2 room-1)",
        "(fragile part-2)",
        "(sharp part-1)",
        "(robot-in room-1)",
        "(= (payload) 0)",
    ]


def test_a_cell_never_becomes_syntax(read):
    table = read('Item,Room\n"a) (fragile ?b ; {Room}",- either\n', PLACE)
    assert list(table) == [Atom("item-in", ("a-fragile-b-room", "either"))]
    assert table.labels["a-fragile-b-room"] == "a) (fragile ?b ; {Room}"


def test_many_things_may_share_a_place_that_they_only_leave(read):
    domain = nsplan.pddl.parse_domain(
        """(define (domain d) (:predicates (item-in ?i ?r) (visited ?r))
        (:action take :parameters (?i ?r) :precondition (item-in ?i ?r)
          :effect (and (not (item-in ?i ?r)) (visited ?r))))"""
    )
    assert len(read(CLEAN, PLACE, domain).facts) == 3


def test_a_large_table_is_read_and_a_larger_one_refused(read):
    rows = "".join(f"Part {n},Room {n % 50}\n" for n in range(100_000))
    assert len(read(f"Item,Room\n{rows}", PLACE).facts) == 100_000
    assert f"limit of {MAX_ROWS} rows" in refusal(read, "Item,Room\n" + "a,b\n" * (MAX_ROWS + 1), PLACE)


def test_a_workbook_is_refused_with_advice():
    assert "save the sheet as CSV" in refusal(nsplan.read_table, "stock.xlsx", PLACE, domain=STORE)


def test_a_file_is_read_without_pandas(read):
    read(CLEAN)
    code = "import sys, nsplan; nsplan.read_table('stock.csv', '(clear {Item})', domain='blocksworld')"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'pandas' not in sys.modules"], check=True)


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame,
        lambda frame: frame.set_index("Item"),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.astype({"Weight kg": "float32", "Room": "category"}),
        lambda frame: frame.assign(a=1, b=2).rename(columns={"b": "a"}),
    ],
)
def test_a_data_frame_reads_as_its_file(read, change):
    pandas = pytest.importorskip("pandas")
    read(CLEAN)
    assert str(nsplan.read_table(change(pandas.read_csv("stock.csv")), ALL, domain=STORE)) == READ


def test_a_data_frames_gaps_and_floats():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(
        {
            "Item": ["a", "b", "c"],
            "Room": [12, None, 7],
            "Weight kg": [1.234, float("nan"), Decimal("2.125")],
            "Fragile": [1, None, 0],
        }
    )
    assert list(map(str, nsplan.read_table(frame, [PLACE, WEIGHT, FRAGILE], domain=STORE))) == [
        "(item-in a 12)",
        "(item-in c 7)",
        "(fragile a)",
        "(= (weight a) 1.234)",
        "(= (weight c) 2.125)",
    ]
    said = refusal(nsplan.read_table, frame.assign(Room=[1, 2.0**60, 3]), PLACE, domain=STORE)
    assert said.startswith("the data frame, row 1, column 'Room'")
