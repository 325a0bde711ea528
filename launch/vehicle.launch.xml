<launch>
  <arg name="params" default="$(find-pkg-share sonar_auv)/config/vehicle.yaml" description="Parameter file."/>
  <arg name="respawn" default="true" description="Whether to start a node again if it dies."/>
  <arg name="port" default="sonar_image_port" description="The driver's port pings."/>
  <arg name="starboard" default="sonar_image_starboard" description="The driver's starboard pings."/>
  <arg name="odom" default="odom" description="The vehicle's odometry."/>
  <arg name="altitude" default="altitude" description="The altimeter, if there is one."/>
  <arg name="csas" default="true" description="Whether to run the circular-SAS nodes."/>

  <group>
    <set_remap from="sonar_image_port" to="$(var port)"/>
    <set_remap from="sonar_image_starboard" to="$(var starboard)"/>
    <set_remap from="odom" to="$(var odom)"/>
    <set_remap from="altitude" to="$(var altitude)"/>
    <include file="$(dirname)/teach_repeat.launch.xml"/>
    <node pkg="sonar_auv" exec="geohazard" respawn="$(var respawn)" respawn_delay="1.0"><param from="$(var params)"/></node>
    <include file="$(dirname)/csas.launch.xml" if="$(var csas)"/>
  </group>
</launch>
