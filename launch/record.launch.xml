<launch>
  <arg name="bag" description="The bag folder to make."/>
  <arg name="port" default="sonar_image_port" description="The driver's port pings."/>
  <arg name="starboard" default="sonar_image_starboard" description="The driver's starboard pings."/>
  <arg name="odom" default="odom" description="The vehicle's odometry."/>
  <arg name="altitude" default="altitude" description="The altimeter, if there is one."/>

  <!-- Every input, and the small outputs. Frames are left out: a replay makes them again. -->
  <executable output="screen" on_exit="shutdown" cmd="ros2 bag record --output '$(var bag)' --topics
    $(var port) $(var starboard) $(var odom) $(var altitude) fix crs csas/passes teach_repeat/mode
    teach_repeat/match teach_repeat/handover pose path geohazards/detections csas/detections /diagnostics"/>
</launch>
