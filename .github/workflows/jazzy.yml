# This workflow has not been run.
name: Jazzy

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    container: ros:jazzy
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Install the system's packages
        run: |
          apt-get update
          rosdep update --rosdistro jazzy
          rosdep install --from-paths . --ignore-src --rosdistro jazzy -y
      - name: Build and test
        run: |
          source /opt/ros/jazzy/setup.bash
          make test
