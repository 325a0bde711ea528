cmake_minimum_required(VERSION 3.20)
project(sonar_auv)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(nav_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces}
  DEPENDENCIES builtin_interfaces geometry_msgs nav_msgs sensor_msgs std_msgs)
# CMake refuses to export NumPy's include folder from a venv inside this checkout.
set_property(TARGET ${PROJECT_NAME}__rosidl_generator_py PROPERTY INTERFACE_INCLUDE_DIRECTORIES "")

# Each folder goes in whole, with its models, templates and message definitions.
foreach(package sonar_core sonar_perception sonar_nav_tr sonar_sim sonar_train sonar_cli)
  ament_python_install_package(${package})
endforeach()

# The first line of each script names the interpreter of this build, venv included.
function(install_executable name module destination)
  configure_file(tools/executable.in executables/${name} @ONLY)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/executables/${name} DESTINATION ${destination})
endfunction()

install_executable(sonar-auv sonar_cli.main bin)
foreach(module
    sonar_core.nodes.frame_builder
    sonar_core.nodes.bag_player
    sonar_perception.nodes.geohazard
    sonar_perception.nodes.csas_passes
    sonar_perception.nodes.csas_alignment
    sonar_perception.nodes.csas_saliency
    sonar_nav_tr.nodes.teach_repeat
    sonar_sim.nodes.simulator
    sonar_sim.nodes.path_follower
    sonar_cli.nodes.supervisor
    sonar_cli.nodes.demo_mission)
  string(REGEX MATCH "[^.]+$" name ${module})
  install_executable(${name} ${module} lib/${PROJECT_NAME})
endforeach()

install(DIRECTORY launch config DESTINATION share/${PROJECT_NAME})

ament_export_dependencies(rosidl_default_runtime)
ament_package()
