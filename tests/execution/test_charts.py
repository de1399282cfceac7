from dataclasses import replace
from xml.etree import ElementTree

import pytest

import nsplan
from nsplan.errors import InputError
from nsplan.evaluation.suites.concurrent.places import Lab
from nsplan.evaluation.suites.concurrent.shift import problem_of
from nsplan.execution import Ending


@pytest.fixture(scope="module")
def episode():
    lab = Lab(0, False)
    lab.happen_at(4, {"door-shut": False})
    return nsplan.execute(problem_of(lab, "(measured item1)"), lab, concurrent=True)


def bars(chart):
    return [rect for rect in ElementTree.fromstring(chart).findall("{*}rect") if len(rect)]


def test_each_step_that_took_time_has_a_bar_and_a_cancelled_one_is_marked(episode):
    drawn = bars(episode.gantt())
    assert [bar[0].text.split()[0] for bar in drawn] == ["(dose", "(incubate", "(incubate", "(measure"]
    assert ["stroke-dasharray" in bar.attrib for bar in drawn] == [False, True, False, False]
    assert "2 to 4, planned 2" in drawn[1][0].text
    assert "data:image/svg+xml" in episode._repr_html_()


def test_a_failure_is_marked_and_its_message_stays_text(episode):
    failed = nsplan.Outcome(False, "<script>&\x1b[0m")
    bar = bars(replace(episode, outcomes=(failed, *episode.outcomes[1:])).gantt())[0]
    assert bar.get("stroke") == "#c00" and "<script>&" in bar[0].text


def test_only_a_chart_of_nsplans_is_replaced(episode, tmp_path):
    problem = nsplan.generators.generate("delivery", 2).problem
    for charted in (episode, nsplan.solve(problem, race=False).schedule):
        (path := tmp_path / "mine.svg").write_text("<svg/>")
        with pytest.raises(InputError, match="not a chart of nsplan's"):
            charted.gantt(path)
        assert path.read_text() == "<svg/>"
        charted.gantt(path, overwrite=True)
        assert charted.gantt(path) == path.read_text()


def test_an_episode_without_times_has_no_chart():
    with pytest.raises(InputError, match="no step of this episode took time"):
        nsplan.Episode(Ending.SUCCESS).gantt()
