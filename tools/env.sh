# Source this in bash after `make setup`, for ROS, the built package and `sonar-auv`.
_root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
_ros=$(<"$_root/.venv/ros")
if [[ $_ros == wheels ]]; then
  export AMENT_PREFIX_PATH=$_root/.venv CMAKE_PREFIX_PATH=$_root/.venv
elif [[ $_ros == /* && -z ${ROS_DISTRO:-} ]]; then
  . "$_ros/setup.bash"
fi
. "$_root/.venv/bin/activate"
if [[ -f $_root/install/local_setup.bash ]]; then
  . "$_root/install/local_setup.bash"
fi
# The checkout comes first, so that a new file needs no rebuild.
export PYTHONPATH=$_root${PYTHONPATH:+:$PYTHONPATH}
export ROS_AUTOMATIC_DISCOVERY_RANGE=${ROS_AUTOMATIC_DISCOVERY_RANGE:-LOCALHOST}
unset _root _ros
