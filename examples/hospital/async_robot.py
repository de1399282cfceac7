"""The hospital robot under asyncio: it is cancelled on its way, and then goes on."""

import asyncio
from pathlib import Path

import nsplan
from nsplan.worlds import SymbolicWorld

here = Path(__file__).parent
problem = nsplan.load(here / "domain.pddl", here / "problem.pddl")


class Robot:
    """A simulation stands in for the motors and sensors."""

    def __init__(self) -> None:
        self.body = SymbolicWorld(problem, drain=1.5)
        self.is_loading = asyncio.Event()

    async def observe(self) -> nsplan.Observation:
        return self.body.observe()

    async def step(self, step: nsplan.Step) -> nsplan.Outcome:
        if step.name == "load":
            self.is_loading.set()
        try:
            await asyncio.sleep(0.1)
        except asyncio.CancelledError:
            print("brakes on during", step)
            raise
        return self.body.step(step)


async def main() -> nsplan.Episode:
    robot = Robot()
    delivery = asyncio.create_task(nsplan.execute_async(problem, robot, on_event=print))
    await robot.is_loading.wait()
    delivery.cancel()  # A nurse steps in the way.
    try:
        return await delivery
    except asyncio.CancelledError as cancelled:
        return await nsplan.execute_async(problem, robot, resume=cancelled.episode, on_event=print)


episode = asyncio.run(main())
print(f"{episode.elapsed:g} minutes, battery at {episode.values['(battery)']:g}")
