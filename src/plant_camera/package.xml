<?xml version="1.0"?>
<package format="3">
  <name>plant_camera</name>
  <version>0.1.0</version>
  <description>Frame sources and the camera node</description>
  <maintainer email="growbox@example.org">growbox maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- rosdep cannot supply Picamera2, which comes with Raspberry Pi OS: see docs/ros.md. -->
  <exec_depend>plant_core</exec_depend>
  <exec_depend>cv_bridge</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pil</exec_depend>

  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
