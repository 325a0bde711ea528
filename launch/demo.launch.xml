<launch>
  <arg name="out" default="out/demo" description="The folder for report.html."/>
  <arg name="seed" default="0" description="Picks the seabed."/>

  <group>
    <!-- The simulator must never talk to a real vehicle. -->
    <set_env name="ROS_AUTOMATIC_DISCOVERY_RANGE" value="LOCALHOST"/>
    <set_parameter name="use_sim_time" value="true"/>
    <include file="$(dirname)/vehicle.launch.xml"><arg name="respawn" value="false"/></include>
    <node pkg="sonar_auv" exec="simulator"><param name="seed" value="$(var seed)"/></node>
    <node pkg="sonar_auv" exec="path_follower"/>
    <node pkg="sonar_auv" exec="demo_mission" on_exit="shutdown">
      <param name="out" value="$(var out)" type="str"/>
    </node>
  </group>
</launch>
