import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parent.parent / "examples"


def test_the_greenhouse_robot_recovers_twice():
    example = runpy.run_path(EXAMPLES / "greenhouse" / "robot.py")
    assert example["episode"].success
    assert "(watered fern)" in example["world"].observe().facts
    assert {"retry", "repair"} <= {event.stage for event in example["episode"].events}
