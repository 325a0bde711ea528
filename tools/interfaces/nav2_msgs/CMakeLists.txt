cmake_minimum_required(VERSION 3.20)
project(nav2_msgs)
set(dependencies std_msgs nav_msgs action_msgs)
include(../interfaces.cmake)
