<launch>
  <arg name="params" default="$(find-pkg-share sonar_auv)/config/vehicle.yaml" description="Parameter file."/>
  <arg name="respawn" default="true" description="Whether to start a node again if it dies."/>
  <arg name="port" default="sonar_image_port" description="The driver's port pings."/>
  <arg name="starboard" default="sonar_image_starboard" description="The driver's starboard pings."/>
  <arg name="odom" default="odom" description="The vehicle's odometry."/>
  <arg name="altitude" default="altitude" description="The altimeter, if there is one."/>
  <arg name="csas" default="true" description="Whether to run the circular-SAS nodes, and so `inspect`."/>
  <arg name="namespace" default="" description="For every node and topic, /tf and /tf_static included."/>
  <arg name="use_sim_time" default="false" description="Whether time comes from /clock."/>
  <arg name="nav2" default="false" description="Whether to start Nav2's controller server."/>
  <arg name="nav2_params" default="$(find-pkg-share sonar_auv)/config/nav2.yaml" description="Its parameter file."/>

  <group>
    <group scoped="false" unless="$(equals '$(var namespace)' '')">
      <push_ros_namespace namespace="$(var namespace)"/>
      <set_remap from="/tf" to="tf"/>
      <set_remap from="/tf_static" to="tf_static"/>
    </group>
    <set_parameter name="use_sim_time" value="true" if="$(var use_sim_time)"/>
    <set_remap from="sonar_image_port" to="$(var port)"/>
    <set_remap from="sonar_image_starboard" to="$(var starboard)"/>
    <set_remap from="odom" to="$(var odom)"/>
    <set_remap from="altitude" to="$(var altitude)"/>
    <include file="$(dirname)/teach_repeat.launch.xml"/>
    <node pkg="sonar_auv" exec="geohazard" respawn="$(var respawn)" respawn_delay="1.0"><param from="$(var params)"/></node>
    <include file="$(dirname)/csas.launch.xml" if="$(var csas)"/>
    <group if="$(var nav2)">
      <node pkg="nav2_controller" exec="controller_server" respawn="$(var respawn)" respawn_delay="1.0"><param from="$(var nav2_params)"/></node>
      <node pkg="nav2_lifecycle_manager" exec="lifecycle_manager"><param from="$(var nav2_params)"/></node>
    </group>
  </group>
</launch>
