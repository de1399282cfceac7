import gzip
import json
from functools import cache

from nsplan.pddl import load, parse, parse_domain, validate


def test_competition_tasks_load_and_survive_writing(data_folder):
    folders = [folder for folder in sorted((data_folder / "ipc-first").iterdir()) if folder.is_dir()]
    assert len(folders) == 147
    for folder in folders:
        domain, task = sorted(folder.glob("*.pddl"), key=lambda file: "domain" not in file.name)
        problem = load(domain, task)
        assert parse(str(problem.domain), str(problem)) == problem, folder.name


def test_planbench_verdicts(data_folder):
    texts = json.loads(gzip.decompress((data_folder / "planbench/pddl.json.gz").read_bytes()))
    domain = cache(lambda name: parse_domain(texts[name]))
    problem = cache(lambda domain_name, name: parse(domain(domain_name), texts[name]))
    with gzip.open(data_folder / "planbench/plans.jsonl.gz") as lines:
        agreed = sum(
            validate(problem(row["domain"], row["problem"]), row["plan"]).valid == row["recorded_valid"]
            for row in map(json.loads, lines)
        )
    assert agreed >= 17_977
