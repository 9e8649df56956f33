<?xml version="1.0"?>
<package format="3">
  <name>plant_report</name>
  <version>0.1.0</version>
  <description>Reports and the live page</description>
  <maintainer email="growbox@example.org">growbox maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- rosdep cannot supply starlette: see docs/ros.md. -->
  <exec_depend>plant_controller</exec_depend>
  <exec_depend>plant_core</exec_depend>
  <exec_depend>plant_model</exec_depend>
  <exec_depend>plant_evolve</exec_depend>
  <exec_depend>plant_sim</exec_depend>
  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-uvicorn</exec_depend>

  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
