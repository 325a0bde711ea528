"""Settings that only the teach_repeat node has."""

from dataclasses import dataclass

from sonar_core.settings import Settings, setting


@dataclass(frozen=True)
class TeachRepeatConfig(Settings):
    route: str = setting("", "A route file to load at the start.")
    route_folder: str = setting(
        "~/.ros/routes", "Where unnamed routes go, and the note for a respawned node."
    )
    route_frame: str = setting("route", "The frame that a route is in.")
    transform: str = setting(
        "route_to_odom",
        "What goes on /tf. Use odom_to_route where odom has a parent already.",
        choices=("route_to_odom", "odom_to_route", "none"),
    )
    course_frame: str = setting(
        "base_course", "The frame for Nav2 to steer: level, along the course. Empty sends none."
    )
    odom_ned: bool = setting(
        False, "Odometry is north-east-down. Implied by a frame_id that ends in _ned."
    )
    replay: bool = setting(False, "Take orders from a bag's mode topic, and send no goals.")
