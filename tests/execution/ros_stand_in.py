"""A stand-in for the parts of rclpy that an action client meets. No test runs on ROS itself.

As in rclpy, a future is neither asyncio's nor `concurrent.futures`'; replies and callbacks come on the
executor, which an exception ends; and to cancel a future only loses its reply.
"""

import queue
import threading
from types import SimpleNamespace

EXECUTING, SUCCEEDED, CANCELED, ABORTED = 2, 4, 5, 6


class Executor:
    def __init__(self):
        self.jobs, self.nodes = queue.SimpleQueue(), []

    def add_node(self, node):
        self.nodes.append(node)

    def spin(self):
        while job := self.jobs.get():
            job()

    def shutdown(self):
        self.jobs.put(None)

    def later(self, seconds, job):
        timer = threading.Timer(seconds, self.jobs.put, [job])
        timer.daemon = True
        timer.start()


class Future:
    def __init__(self, executor):
        self._executor, self._lock, self._callbacks = executor, threading.Lock(), []
        self._state, self._result, self._exception = "pending", None, None

    def __await__(self):
        if self._state == "pending":
            yield self
            if self._state == "pending":
                raise RuntimeError("resumed before it was done")
        return self.result()

    def done(self):
        return self._state == "done"

    def cancelled(self):
        return self._state == "cancelled"

    def result(self):
        if self._exception:
            raise self._exception
        return self._result

    def cancel(self):
        self._end("cancelled")

    def set_result(self, result):
        self._end("done", result)

    def set_exception(self, exception):
        self._end("done", exception=exception)

    def add_done_callback(self, callback):
        with self._lock:
            if self._state == "pending":
                self._callbacks.append(callback)
            else:
                self._executor.jobs.put(lambda: callback(self))

    def _end(self, state, result=None, exception=None):
        with self._lock:
            if self._state == "pending":
                self._result, self._exception, self._state = result, exception, state
                for callback in self._callbacks:
                    self._executor.jobs.put(lambda callback=callback: callback(self))


class OlderFuture(Future):
    def __await__(self):
        while not self.done():
            yield
        return self.result()


class Response:
    __slots__ = ("result", "status")

    def __init__(self, status, result=None):
        self.status, self.result = status, result


class GoalHandle:
    """The client's handle, and the server's side of the same goal."""

    def __init__(self, server, request, fate):
        self.request, self.accepted, self.status = request, fate != "reject", 0
        self.fate, self.cancel_requests = fate, 0
        self._server, self._response = server, server.future()
        self.has_ended = threading.Event()
        if not self.accepted:
            self._response.set_result(Response(0))

    def get_result_async(self):
        future = self._server.future()
        self._response.add_done_callback(lambda response: future.set_result(response.result()))
        return future

    def cancel_goal_async(self):
        self.cancel_requests += 1
        server, future = self._server, self._server.future()
        if server.obeys:
            server.executor.later(server.braking, lambda: self.end(CANCELED))
        server.executor.later(
            0, lambda: future.set_result(SimpleNamespace(return_code=int(not server.obeys)))
        )
        return future

    def end(self, status):
        if self.status == EXECUTING:
            if status == SUCCEEDED:
                self._server.on_success(self.request)
            self.status = status
            self._response.set_result(Response(status))
            self.has_ended.set()


class ActionServer:
    """And its client. Goals meet the `fates` in turn: a status, "reject" or "hang". Later ones succeed."""

    def __init__(self, executor, on_success, future_type=Future):
        self.executor, self.on_success, self.future_type = executor, on_success, future_type
        self.fates, self.goals, self.most_at_once = [], [], 0
        self.obeys, self.braking = True, 0.01
        self.on_request = lambda accept: executor.later(0.005, accept)
        self.on_hang = lambda: None

    def future(self):
        return self.future_type(self.executor)

    def wait_for_server(self, timeout_sec=None):
        return True

    @property
    def moving(self):
        return [goal for goal in self.goals if goal.status == EXECUTING]

    def send_goal_async(self, request):
        future = self.future()
        self.goals.append(goal := GoalHandle(self, request, self.fates.pop(0) if self.fates else SUCCEEDED))

        def answer():
            goal.status = EXECUTING if goal.accepted else 0
            self.most_at_once = max(self.most_at_once, len(self.moving))
            future.set_result(goal)
            if goal.fate == "hang":
                self.executor.later(0.03, self.on_hang)
            elif goal.accepted:
                self.executor.later(0.03, lambda: goal.end(goal.fate))

        self.on_request(answer)
        return future


def _pose(x=0.0, y=0.0):
    pose = SimpleNamespace(position=SimpleNamespace(x=x, y=y), orientation=SimpleNamespace(w=1.0))
    return SimpleNamespace(header=SimpleNamespace(frame_id=""), pose=pose)


class Nav2Robot:
    """A robot with a camera, and the `modules` through which a node reaches it."""

    def __init__(self):
        self.executor, self.position, self.photos, self.listeners = Executor(), (0.0, 0.0), [], []
        self.navigator = ActionServer(self.executor, self._arrive)
        self.moving_at_shutdown = None

    def _arrive(self, goal):
        self.position = goal.pose.pose.position.x, goal.pose.pose.position.y
        self._publish()

    def _publish(self):
        for listener in self.listeners:
            listener(SimpleNamespace(pose=_pose(*self.position)))

    def _photograph(self, request):
        self.photos.append(self.position)
        future = Future(self.executor)
        self.executor.later(0, lambda: future.set_result(SimpleNamespace(success=True, message="")))
        return future

    def _shut_down(self):
        self.moving_at_shutdown = self.navigator.moving

    def modules(self):
        robot = self

        class Node:
            def __init__(self, name):
                self.name = name

            def create_client(self, kind, name):
                return SimpleNamespace(
                    call_async=robot._photograph, wait_for_service=lambda timeout_sec: True
                )

            def create_subscription(self, kind, topic, callback, qos):
                robot.listeners.append(callback)
                robot.executor.later(0, robot._publish)

            def destroy_node(self):
                robot.listeners.clear()

        contents = {
            "rclpy": {"init": lambda signal_handler_options: None, "shutdown": self._shut_down},
            "rclpy.action": {"ActionClient": lambda node, kind, name: self.navigator},
            "rclpy.executors": {"SingleThreadedExecutor": lambda: self.executor},
            "rclpy.node": {"Node": Node},
            "rclpy.qos": {"QoSProfile": dict, "DurabilityPolicy": SimpleNamespace(TRANSIENT_LOCAL=1)},
            "rclpy.signals": {"SignalHandlerOptions": SimpleNamespace(NO=0)},
            "geometry_msgs.msg": {"PoseWithCovarianceStamped": SimpleNamespace},
            "nav2_msgs.action": {
                "NavigateToPose": SimpleNamespace(Goal=lambda: SimpleNamespace(pose=_pose()))
            },
            "std_srvs.srv": {"Trigger": SimpleNamespace(Request=SimpleNamespace)},
        }
        return {name: SimpleNamespace(**content) for name, content in contents.items()}
