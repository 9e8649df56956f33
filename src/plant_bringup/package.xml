<?xml version="1.0"?>
<package format="3">
  <name>plant_bringup</name>
  <version>0.1.0</version>
  <description>The node graph, the recorder, launch files and the growbox command</description>
  <maintainer email="growbox@example.org">growbox maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- rosdep cannot supply mcap: see docs/ros.md. -->
  <exec_depend>plant_camera</exec_depend>
  <exec_depend>plant_controller</exec_depend>
  <exec_depend>plant_core</exec_depend>
  <exec_depend>plant_model</exec_depend>
  <exec_depend>plant_detector</exec_depend>
  <exec_depend>plant_evolve</exec_depend>
  <exec_depend>plant_lights</exec_depend>
  <exec_depend>plant_report</exec_depend>
  <exec_depend>plant_sim</exec_depend>
  <exec_depend>cv_bridge</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rmw_fastrtps_cpp</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>python3-joblib</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-rich</exec_depend>
  <exec_depend>python3-rosbags-pip</exec_depend>
  <exec_depend>python3-ruamel.yaml</exec_depend>
  <exec_depend>python3-typer</exec_depend>

  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend>python3-yaml</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
