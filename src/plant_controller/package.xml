<?xml version="1.0"?>
<package format="3">
  <name>plant_controller</name>
  <version>0.1.0</version>
  <description>Controllers, the target sequence, scores and the controller node</description>
  <maintainer email="growbox@example.org">growbox maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>plant_core</exec_depend>
  <exec_depend>plant_model</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>

  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
