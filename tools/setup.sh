#!/usr/bin/env bash
# Builds .venv and install/. `demo` leaves out torch and the test tools; `all` adds them.
set -eo pipefail
cd "$(dirname "$0")/.."
PYTHON=${PYTHON:-python3}

# Runs a step unless it last succeeded on the same files.
step() {
  local name=$1 digest
  shift
  digest=$(cat tools/setup.sh "$@" | cksum)
  [[ -f .venv/$name.done && $(<".venv/$name.done") == "$digest" ]] && return
  echo "set-up: $name"
  "install_$name"
  echo "$digest" >".venv/$name.done"
}

# A sourced ROS was built against the system's NumPy, so that and its companions stay.
pip_install() {
  local keep='^$' pair
  if [[ $ros == /* ]]; then
    for pair in numpy:numpy scipy:scipy cv2:opencv; do
      "$PYTHON" -c "import ${pair%:*}" 2>/dev/null && keep+="|^${pair#*:}"
    done
  fi
  grep -Ev "$keep" "$1" >.venv/requirements.txt
  .venv/bin/pip install --quiet --no-deps "${@:2}" -r .venv/requirements.txt
}

install_run() { pip_install requirements/run.txt; }

install_dev() {
  pip_install requirements/dev.txt --no-compile
  .venv/bin/pip install --quiet --no-compile torch==2.13.0
}

install_wheels() {
  pip_install requirements/ros.txt
  # The wheels' CMake exports name the include folders of the machine that built them.
  local python numpy
  python=$(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_path("include"))')
  numpy=$(.venv/bin/python -c 'import numpy; print(numpy.get_include())')
  sed -i -E -e "s#/opt/python/[^;\"]*/include/python3[.0-9]*#$python#g" \
    -e "s#/opt/python/[^;\"]*/numpy/_?core/include#$numpy#g" .venv/share/*/cmake/*Export.cmake
}

install_package() (
  for tool in cmake c++; do
    command -v $tool >/dev/null || { echo "set-up needs $tool: install it first" >&2; exit 1; }
  done
  rm -rf build/sonar_auv install/sonar_auv install/local_setup.bash
  . tools/env.sh
  local paths=(.) folder
  for folder in tools/interfaces/*/; do
    [[ $ros == /* && -d $ros/share/$(basename "$folder") ]] || paths+=("$folder")
  done
  python -m colcon --log-base build/log build --symlink-install --paths "${paths[@]}" \
    --cmake-args --no-warn-unused-cli -Wno-dev -DPython3_EXECUTABLE="$PWD/.venv/bin/python" \
    >.venv/colcon.log 2>&1 || { cat .venv/colcon.log >&2; exit 1; }
)

if [[ -n ${ROS_DISTRO:-} ]]; then
  ros=$("$PYTHON" -c 'from ament_index_python import get_package_prefix as p; print(p("rclpy"))')
elif [[ -f .venv/ros ]]; then
  ros=$(<.venv/ros)
elif [[ $("$PYTHON" -c 'import platform as p; print(p.system(), p.machine(), p.python_version())') == \
  "Linux x86_64 3.1"[12].* ]]; then
  ros=wheels
else
  ros=none
fi
[[ $ros == "$PWD/.venv" ]] && ros=wheels

if [[ ! -f .venv/ros || $(<.venv/ros) != "$ros" ]]; then
  rm -rf .venv build install
  options=()
  [[ $ros == /* ]] && options=(--system-site-packages)
  "$PYTHON" -m venv "${options[@]}" .venv
  echo "$ros" >.venv/ros
fi

step run requirements/run.txt
[[ $1 == all ]] && step dev requirements/dev.txt
[[ $ros == wheels ]] && step wheels requirements/ros.txt
if [[ $ros == none ]]; then
  echo "No ROS is sourced, and its wheels need Linux x86-64 with Python 3.11 or 3.12:" \
    "installing the commands without the nodes."
  .venv/bin/pip install --quiet --no-deps --editable .
else
  [[ -f install/local_setup.bash ]] || rm -f .venv/package.done
  step package CMakeLists.txt package.xml tools/executable.in msg/* srv/* action/* \
    $(find tools/interfaces sonar_core/definitions -type f | sort) <(ls launch config)
fi
# A node starts twice as fast from bytecode, and may be unable to write its own.
.venv/bin/python -m compileall -q sonar_* $([[ $ros == none ]] || echo install/*/lib/python*)
