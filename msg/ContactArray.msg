# Everything found on this dive. Each message replaces the one before.

std_msgs/Header header  # That of the latest frame in it.
string folder           # The survey folder that holds it, for `sonar-auv review`.
Contact[] contacts      # Highest score first.
