<launch>
  <arg name="params" default="$(find-pkg-share sonar_auv)/config/vehicle.yaml" description="Parameter file."/>

  <node pkg="sonar_auv" exec="frame_builder"><param from="$(var params)"/></node>
  <node pkg="sonar_auv" exec="teach_repeat"><param from="$(var params)"/></node>
</launch>
