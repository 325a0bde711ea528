<launch>
  <arg name="bag" description="The bag to play."/>
  <arg name="rate" default="1.0" description="Speed, against real time."/>
  <arg name="route" default="" description="A route to localize on, for a bag that does not teach one."/>
  <arg name="params" default="$(find-pkg-share sonar_auv)/config/vehicle.yaml" description="Parameter file."/>

  <group>
    <set_parameter name="use_sim_time" value="true"/>
    <set_parameter name="lossless" value="true"/>
    <let name="respawn" value="false"/>
    <include file="$(dirname)/geohazard.launch.xml"/>
    <include file="$(dirname)/csas.launch.xml"/>
    <node pkg="sonar_auv" exec="teach_repeat">
      <param from="$(var params)"/>
      <param name="replay" value="true"/>
      <param name="route" value="$(var route)" type="str"/>
    </node>
    <node pkg="sonar_auv" exec="bag_player" on_exit="shutdown">
      <param from="$(var params)"/>
      <param name="bag" value="$(var bag)" type="str"/>
      <param name="rate" value="$(var rate)"/>
    </node>
  </group>
</launch>
