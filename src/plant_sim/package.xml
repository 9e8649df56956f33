<?xml version="1.0"?>
<package format="3">
  <name>plant_sim</name>
  <version>0.1.0</version>
  <description>Fitted plant models, the virtual bean and the sim node</description>
  <maintainer email="growbox@example.org">growbox maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>plant_controller</exec_depend>
  <exec_depend>plant_core</exec_depend>
  <exec_depend>plant_model</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>python3-joblib</exec_depend>
  <exec_depend>python3-numba</exec_depend>
  <!-- rosdep cannot supply gymnasium: see docs/ros.md. -->
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-scipy</exec_depend>

  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
