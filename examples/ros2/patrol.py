"""A ROS 2 node that photographs places, and drives between them with Nav2. Ctrl-C cancels the drive.

This file has been run only against a stand-in for rclpy (tests/execution/ros_stand_in.py), and never on a
ROS installation. Try it in a simulator before a robot.

It expects Nav2's `navigate_to_pose` action and `amcl_pose` topic, and a `take_photo` service of the type
`std_srvs/Trigger`. Put your map's coordinates in `PLACES`.
"""

import math
import signal
import sys
import threading
from pathlib import Path

import rclpy
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

import nsplan

HERE = Path(__file__).parent
PLACES = {"dock": (0.0, 0.0), "gate": (4.0, 0.0), "store": (4.0, 3.0)}
NEAR_METRES = 0.75
STARTUP_SECONDS = 10.0


class Patrol(Node):
    def __init__(self):
        super().__init__("patrol")
        self.navigator = ActionClient(self, NavigateToPose, "navigate_to_pose")
        self.camera = self.create_client(Trigger, "take_photo")
        self.position, self.is_located = None, threading.Event()
        # AMCL publishes only when the robot moves, so ask for its last pose too.
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(PoseWithCovarianceStamped, "amcl_pose", self.on_pose, latched)

    def on_pose(self, message):
        point = message.pose.pose.position
        self.position = point.x, point.y
        self.is_located.set()

    def is_ready(self):
        return (
            self.navigator.wait_for_server(timeout_sec=STARTUP_SECONDS)
            and self.camera.wait_for_service(timeout_sec=STARTUP_SECONDS)
            and self.is_located.wait(STARTUP_SECONDS)
        )

    def observe(self):
        near = [name for name, point in PLACES.items() if math.dist(point, self.position) < NEAR_METRES]
        return nsplan.Observation([f"(robot-at {name})" for name in near], sensed=["robot-at"])

    def go(self, place):
        goal = NavigateToPose.Goal()
        goal.pose.header.frame_id = "map"
        goal.pose.pose.position.x, goal.pose.pose.position.y = PLACES[place]
        goal.pose.pose.orientation.w = 1.0
        return self.navigator.send_goal_async(goal)

    def photograph(self, place):
        return self.camera.call_async(Trigger.Request())


def main():
    problem = nsplan.load(HERE / "domain.pddl", HERE / "problem.pddl")
    # On Ctrl-C, rclpy's own handler would shut ROS down before the goal could be cancelled.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node, executor, stop = Patrol(), SingleThreadedExecutor(), threading.Event()
    executor.add_node(node)
    spinning = threading.Thread(target=executor.spin, daemon=True)
    spinning.start()
    try:
        if not node.is_ready():
            sys.exit("navigate_to_pose, take_photo or amcl_pose is not there")
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        world = nsplan.Skills({"go": node.go, "photograph": node.photograph}, observe=node.observe)
        episode = nsplan.execute(problem, world, stop=stop)
        print(episode)
        return episode
    finally:
        executor.shutdown()
        spinning.join()
        node.destroy_node()
        rclpy.shutdown()


if __name__ == "__main__":
    sys.exit(not main().success)
