<?xml version="1.0"?>
<package format="3">
  <name>marine_acoustic_msgs</name>
  <version>2.1.0</version>
  <description>The types of marine_acoustic_msgs that sonar_auv uses, wire-compatible with upstream.</description>
  <maintainer email="maintainers@users.noreply.sonarauv.example">The sonar_auv maintainers</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>geometry_msgs</depend>
  <depend>std_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
