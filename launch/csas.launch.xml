<launch>
  <arg name="params" default="$(find-pkg-share sonar_auv)/config/vehicle.yaml" description="Parameter file."/>

  <node pkg="sonar_auv" exec="csas_alignment"><param from="$(var params)"/></node>
  <node pkg="sonar_auv" exec="csas_saliency"><param from="$(var params)"/></node>
</launch>
