"""The example supervisor, as a process."""

import math

import pytest
from pytest import approx

from support import HAS_ROS, NO_ROS

if not HAS_ROS:
    pytest.skip(NO_ROS, allow_module_level=True)

from geometry_msgs.msg import Twist, Vector3
from std_msgs.msg import Float64

from sonar_auv.msg import RouteOutcome
from sonar_core.ros.node import LATCHED

HARD_TO_PORT = Twist(linear=Vector3(x=2.0), angular=Vector3(z=1.0))


def test_it_clamps_times_out_and_surfaces(graph):
    given = graph.listen(Twist, "autopilot/cmd_vel")
    depths = graph.listen(Float64, "autopilot/depth")
    graph.start("sonar_cli.nodes.supervisor")
    commands = graph.talk(Twist, "cmd_vel")
    outcomes = graph.talk(RouteOutcome, "teach_repeat/outcome", LATCHED)
    graph.talk(Float64, "teach_repeat/depth_setpoint", LATCHED).publish(Float64(data=80.0))
    graph.status("supervisor")

    def drive_until(depth_m):
        def has_depth():
            commands.publish(HARD_TO_PORT)
            graph.spin(0.1)
            return depths and depths[-1].data == depth_m

        depths.clear()
        graph.until(has_depth)

    for code in (RouteOutcome.PENDING, RouteOutcome.NO_FIX):
        outcomes.publish(RouteOutcome(order="return_home", code=code))
        given.clear()
        drive_until(80)
        driven = graph.until(lambda: [each for each in given if each.linear.x])
        assert (driven[0].linear.x, driven[0].angular.z) == approx((2, 2 / 8))

    given.clear()
    commands.publish(Twist(linear=Vector3(x=2.0), angular=Vector3(z=math.nan)))
    # The commands have stopped.
    graph.until(lambda: given and given[-1] == Twist() and depths[-1].data == 0)
    assert all(math.isfinite(each.angular.z) for each in given)

    outcomes.publish(RouteOutcome(order="return_home", code=RouteOutcome.PENDING))
    drive_until(80)
    outcomes.publish(RouteOutcome(order="return_home", code=RouteOutcome.ARRIVED))
    drive_until(0)
    graph.spin(0.5)
    given.clear()
    drive_until(0)
    assert graph.until(lambda: given) == [Twist()] * len(given)
