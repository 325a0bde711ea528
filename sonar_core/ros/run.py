"""A node's main function."""

import signal
import sys

import cv2
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from threadpoolctl import threadpool_limits

from sonar_core.ros.node import SonarNode

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SPIN_S = 0.25
"""The longest that a request to stop goes unnoticed."""


def run(node_class: type[SonarNode]) -> None:
    cv2.setNumThreads(1)
    threadpool_limits(1)
    # rclpy's own handlers end the context at once, which would leave a goal running uncancelled.
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # It names the parameter file and its line.
        sys.exit(f"error: {str(error).partition(', at ')[0]}")
    node, executor = node_class(), SingleThreadedExecutor()

    def stop(*_: object) -> None:
        node.exit_status = node.exit_status or 0

    for number in _STOP_SIGNALS:
        signal.signal(number, stop)
    executor.add_node(node)
    if node.get_parameter("autostart").value is not False:
        node.trigger_configure()
        if not node.configured:
            sys.exit(1)
        node.trigger_activate()
    while node.exit_status is None:
        executor.spin_once(_SPIN_S)
    for number in _STOP_SIGNALS:  # Launch repeats its request to a node that is slow to end.
        signal.signal(number, signal.SIG_IGN)
    node.on_cleanup(None)
    node.destroy_node()
    rclpy.shutdown()
    sys.exit(node.exit_status)
