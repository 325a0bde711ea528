<launch>
  <arg name="params" default="$(find-pkg-share sonar_auv)/config/vehicle.yaml" description="Parameter file."/>
  <arg name="respawn" default="true" description="Whether to start a node again if it dies."/>

  <node pkg="sonar_auv" exec="frame_builder" respawn="$(var respawn)" respawn_delay="1.0"><param from="$(var params)"/></node>
  <node pkg="sonar_auv" exec="teach_repeat" respawn="$(var respawn)" respawn_delay="1.0"><param from="$(var params)"/></node>
</launch>
