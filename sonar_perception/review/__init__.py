"""`sonar-auv review`: a page on this machine for judging the contacts of a survey."""
