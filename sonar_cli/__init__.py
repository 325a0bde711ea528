"""The sonar-auv command, a file for each subcommand."""
