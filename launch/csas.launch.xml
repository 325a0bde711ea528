<launch>
  <arg name="params" default="$(find-pkg-share sonar_auv)/config/vehicle.yaml" description="Parameter file."/>
  <arg name="respawn" default="true" description="Whether to start a node again if it dies."/>

  <node pkg="sonar_auv" exec="csas_passes" respawn="$(var respawn)" respawn_delay="1.0"><param from="$(var params)"/></node>
  <node pkg="sonar_auv" exec="csas_alignment" respawn="$(var respawn)" respawn_delay="1.0"><param from="$(var params)"/></node>
  <node pkg="sonar_auv" exec="csas_saliency" respawn="$(var respawn)" respawn_delay="1.0"><param from="$(var params)"/></node>
</launch>
