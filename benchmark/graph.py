"""Talks to real node processes over DDS."""

import os
import tempfile
import time

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter

from sonar_cli.processes import Nodes


class Graph(Nodes):
    def __init__(self):
        super().__init__()
        os.environ |= self.environment
        self._home = tempfile.TemporaryDirectory()
        self.environment["HOME"] = self._home.name  # Nodes keep routes and surveys under it.
        self._context = rclpy.Context()
        rclpy.init(context=self._context, signal_handler_options=rclpy.SignalHandlerOptions.NO)
        self.node = rclpy.create_node("test", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._statuses = {}
        self.node.create_subscription(
            DiagnosticArray,
            "/diagnostics",
            lambda message: self._statuses.update({each.name: each for each in message.status}),
            100,
        )

    def __exit__(self, *error):
        super().__exit__(*error)
        for each in list(self.node.waitables):
            each.destroy()
        self.node.destroy_node()
        self._context.shutdown()
        self._home.cleanup()

    def listen(self, kind, topic, qos=1000):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, qos)
        return heard

    def talk(self, kind, topic, qos=1000):
        publisher = self.node.create_publisher(kind, topic, qos)
        self.until(publisher.get_subscription_count)
        return publisher

    def until(self, condition, limit_s=60):
        deadline = time.monotonic() + limit_s
        while not (result := condition()):
            assert time.monotonic() < deadline, "timed out"
            self._executor.spin_once(0.02)
        return result

    def within(self, duration_s, condition):
        """Waits for something that may not happen."""
        end = time.monotonic() + duration_s
        self.until(lambda: condition() or time.monotonic() > end, duration_s + 30)

    def spin(self, duration_s):
        self.within(duration_s, lambda: False)

    def call(self, kind, name, **fields):
        client = self.node.create_client(kind, name)
        self.until(client.service_is_ready)
        future = client.call_async(kind.Request(**fields))
        self.until(future.done)
        self.node.destroy_client(client)
        return future.result()

    def until_active(self, name):
        def is_active():
            state = self.call(GetState, f"{name}/get_state").current_state
            return state.id == State.PRIMARY_STATE_ACTIVE

        self.until(is_active)

    def set(self, name, setting, value):
        """As `ros2 param set`. Gives why the node refused it, or nothing."""
        change = Parameter(setting, value=value).to_parameter_msg()
        (result,) = self.call(SetParameters, f"{name}/set_parameters", parameters=[change]).results
        return result.reason

    def status(self, name):
        """The node's latest diagnostics, once it has sent any."""
        found = self.until(lambda: self._statuses.get(f"/{name}"))
        return {"message": found.message} | {each.key: each.value for each in found.values}
