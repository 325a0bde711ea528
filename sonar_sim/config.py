"""Settings of the simulated seabed, sonars and vehicle."""

from dataclasses import dataclass

from sonar_core.settings import Settings, setting


@dataclass(frozen=True)
class SeabedConfig(Settings):
    seed: int = setting(0, "Picks the world.", low=0, high=2**31)
    mud: float = setting(0.4, "Share of the sediment that is mud, not sand.", low=0, high=1)
    ripples: float = setting(0.35, "Share of the sand that is rippled.", low=0, high=1)
    ripple_length_m: float = setting(1.0, "Crest to crest.", low=0.1, high=10)
    rock: float = setting(0.03, "Share of the seabed that is outcrop.", low=0, high=1)
    rubble: float = setting(0.01, "Share of the seabed that is loose stones.", low=0, high=1)
    stone_size_m: float = setting(0.3, "Size of those stones.", low=0.03, high=2)
    rock_scale_m: float = setting(1.5, "Size of an outcrop's blocks.", low=0.2, high=10)
    roughness: float = setting(1.0, "Scales the sediment's relief.", low=0, high=5)
    mottling: float = setting(1.0, "Scales the sediment's patchiness.", low=0, high=5)
    boulders_ha: float = setting(25.0, "Boulders a hectare, in clusters.", low=0, high=20_000)
    boulder_size_m: float = setting(0.7, "Median length of a boulder.", low=0.1, high=5)
    trawls_ha: float = setting(1.5, "Trawl passes a hectare; they mark mud.", low=0, high=50)
    scours_ha: float = setting(3.0, "Pits and furrows a hectare.", low=0, high=5000)
    scour_size_m: float = setting(3.0, "Median width of a pit.", low=0.1, high=20)
    targets_ha: float = setting(0.05, "Man-made targets a hectare.", low=0, high=100)
    slope_deg: float = setting(0.0, "Tilt of the whole seabed.", low=0, high=40)
    uphill_deg: float = setting(90.0, "The direction that it rises in, anticlockwise from east.")


@dataclass(frozen=True)
class SonarConfig(Settings):
    range_m: float = setting(40.0, "Slant range on each side.", low=5, high=500)
    step_m: float = setting(0.08, "Slant range a sample.", low=0.01, high=1)
    beam_width_deg: float = setting(0.4, "Along-track beam width.", low=0, high=5)
    looks: int = setting(2, "Speckle patterns averaged into a sample.", low=1, high=16)
    noise_db: float = setting(-14.0, "Noise at full range, against the seabed's echo there.")
    shadow_db: float = setting(-18.0, "Multipath in shadows, against the seabed round them.")
    lambert: float = setting(1.5, "Exponent of the grazing angle's sine.", low=0.5, high=2)
    stripes: float = setting(1.0, "Scales ping-to-ping gain, dropouts and crosstalk.", low=0)
    mount_x_m: float = setting(0.0, "The sonar ahead of the odometry's origin.")
    mount_y_m: float = setting(0.0, "The sonar to port of the odometry's origin.")
    mount_yaw_deg: float = setting(0.0, "Mounting angle, anticlockwise.", low=-45, high=45)
    stamp_delay_s: float = setting(0.0, "How late the pings are stamped.", low=0, high=60)
    sound_speed_error: float = setting(
        0.0, "The share by which the sonar overstates each range.", low=-0.2, high=0.2
    )
    pinger_period: float = setting(
        0.0, "Pings from one pulse of another pinger to the next. 0 is no pinger.", low=0
    )
    dead: str = setting(
        "none", "The sides that send no pings.", choices=("none", "port", "starboard", "both")
    )


@dataclass(frozen=True)
class VehicleConfig(Settings):
    speed_m_s: float = setting(1.8, "Cruising speed through the water.", low=0.1, high=10)
    min_speed_m_s: float = setting(0.8, "Slower than this it cannot steer.", low=0, high=10)
    turn_radius_m: float = setting(8.0, "Tightest turn, through the water.", low=0.5, high=200)
    altitude_m: float = setting(6.0, "Height over the mean seabed.", low=2, high=100)
    depth_m: float = setting(22.0, "Depth below the surface, at the origin.", low=0, high=11_000)
    current_x_m_s: float = setting(0.1, "Current, eastward.")
    current_y_m_s: float = setting(-0.2, "Current, northward.")
    dvl: bool = setting(True, "Odometry is over the ground. If not, it is blind to the current.")
    wave_deg: float = setting(0.0, "Roll and pitch in waves, at their peaks.", low=0, high=20)
    scale_error: float = setting(0.01, "Odometry's error in distance.", low=-0.2, high=0.2)
    heading_drift_deg_h: float = setting(15.0, "Odometry's steady heading drift.")
    heading_walk_deg: float = setting(0.01, "Heading random walk, a root second.", low=0)
    position_walk_m: float = setting(0.01, "Position random walk, a root second.", low=0)


@dataclass(frozen=True)
class SimulatorConfig(Settings):
    rate: float = setting(10.0, "Speed, against real time, at most.", low=0.01, high=100)
    wreck_x_m: float = setting(245.0, "Where a wrecked aircraft lies.")
    wreck_y_m: float = setting(72.0, "Where a wrecked aircraft lies.")
