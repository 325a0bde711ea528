<launch>
  <arg name="bag" description="The bag folder to make."/>
  <arg name="port" default="sonar_image_port" description="The driver's port pings."/>
  <arg name="starboard" default="sonar_image_starboard" description="The driver's starboard pings."/>
  <arg name="odom" default="odom" description="The vehicle's odometry."/>
  <arg name="altitude" default="altitude" description="The altimeter, if there is one."/>

  <!-- Every input, and the small outputs. Frames are left out: a replay makes them again.
       It is a pattern because the recorder silently skips a topic whose name is relative. -->
  <let name="inputs" value="$(var port)|$(var starboard)|$(var odom)|$(var altitude)|fix|crs|tf_static|csas/passes"/>
  <let name="outputs" value="teach_repeat/(mode|match|handover|outcome)|pose|path|(geohazards|csas)/detections|diagnostics"/>
  <let name="topics" value="^(.*/)?($(var inputs)|$(var outputs))(?!.)"/>
  <executable cmd="ros2 bag record --output $(var bag) --regex $(var topics)" output="screen" on_exit="shutdown"/>
</launch>
