<launch>
  <arg name="out" default="out/demo" description="The folder for report.html and summary.json."/>
  <arg name="seed" default="0" description="Picks the seabed and the wreck."/>
  <arg name="params" default="$(find-pkg-share sonar_auv)/config/vehicle.yaml" description="Parameter file, for the simulator too."/>
  <arg name="namespace" default="" description="As in vehicle.launch.xml."/>
  <arg name="nav2" default="false" description="Whether Nav2 steers, in place of path_follower."/>

  <group>
    <!-- The simulator must never talk to a real vehicle. -->
    <set_env name="ROS_AUTOMATIC_DISCOVERY_RANGE" value="LOCALHOST"/>
    <set_parameter name="use_sim_time" value="true"/>
    <include file="$(dirname)/vehicle.launch.xml"><arg name="respawn" value="false"/></include>
    <group scoped="false" unless="$(equals '$(var namespace)' '')">
      <push_ros_namespace namespace="$(var namespace)"/>
      <set_remap from="/tf" to="tf"/>
      <set_remap from="/tf_static" to="tf_static"/>
    </group>
    <node pkg="sonar_auv" exec="path_follower" unless="$(var nav2)"><param from="$(var params)"/></node>
    <node pkg="sonar_auv" exec="supervisor"><param from="$(var params)"/></node>
    <node pkg="sonar_auv" exec="simulator">
      <param name="wreck_scatter_m" value="7.0"/>
      <param from="$(var params)"/>
      <param name="seed" value="$(var seed)"/>
      <remap from="cmd_vel" to="autopilot/cmd_vel"/>
      <remap from="cmd_depth" to="autopilot/depth"/>
    </node>
    <node pkg="sonar_auv" exec="demo_mission" on_exit="shutdown">
      <param name="out" value="$(var out)" type="str"/>
    </node>
  </group>
</launch>
