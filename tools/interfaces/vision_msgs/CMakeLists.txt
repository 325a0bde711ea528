cmake_minimum_required(VERSION 3.20)
project(vision_msgs)
set(dependencies std_msgs geometry_msgs)
include(../interfaces.cmake)
