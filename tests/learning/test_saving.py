from dataclasses import replace

import pytest

from nsplan.domains import bundled, open_domain
from nsplan.learning.result import DomainResult


@pytest.mark.parametrize("name", bundled())
def test_a_saved_folder_opens_whole(name, tmp_path):
    folder = replace(open_domain(name), time_unit="minute")
    DomainResult(folder).save(tmp_path)
    assert open_domain(tmp_path) == folder


def test_a_replaced_example_leaves_no_plan_behind(tmp_path):
    folder = open_domain("blocksworld")
    DomainResult(folder).save(tmp_path)
    bare = replace(folder, examples=(replace(folder.examples[0], plan=None, subgoals=()),))
    DomainResult(bare).save(tmp_path, overwrite=True)
    assert open_domain(tmp_path) == bare


def test_a_plan_that_the_new_domain_refuses_is_not_saved(tmp_path):
    folder = open_domain("blocksworld")
    actions = {name: action for name, action in folder.domain.actions.items() if name != "stack"}
    changed = replace(folder, domain=replace(folder.domain, actions=actions), action_phrases={})
    DomainResult(changed).save(tmp_path)
    assert [example.plan for example in open_domain(tmp_path).examples] == [None]
