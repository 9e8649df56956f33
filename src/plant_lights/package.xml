<?xml version="1.0"?>
<package format="3">
  <name>plant_lights</name>
  <version>0.1.0</version>
  <description>Strip and flash drivers, and the lights node</description>
  <maintainer email="growbox@example.org">growbox maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- rosdep cannot supply rpi_ws281x, or pi5neo on a Pi 5: see docs/ros.md. -->
  <exec_depend>plant_core</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>python3-gpiozero</exec_depend>

  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
