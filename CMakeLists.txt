cmake_minimum_required(VERSION 3.21)
project(smtl_perception)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB interfaces RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES std_msgs)

# The ROS wheels name include folders of the machine that built them, which CMake refuses.
get_directory_property(targets IMPORTED_TARGETS)
list(FILTER targets INCLUDE REGEX "__rosidl_generator_py$")
foreach(target IN LISTS targets)
  get_property(folders TARGET ${target} PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
  list(FILTER folders EXCLUDE REGEX "^/opt/python/")
  set_property(TARGET ${target} PROPERTY INTERFACE_INCLUDE_DIRECTORIES ${folders})
endforeach()

# setup.py turns this off, since pip installs the Python package itself.
option(SMTL_INSTALL_PYTHON "Install the Python package and the smtl command" ON)
if(SMTL_INSTALL_PYTHON)
  # rosidl has claimed ament_python_install_package for this name, so the code joins its folder.
  ament_get_python_install_dir(python_dir)
  install(DIRECTORY ${PROJECT_NAME}/ DESTINATION ${python_dir}/${PROJECT_NAME}
    PATTERN "__pycache__" EXCLUDE PATTERN "*.pyc" EXCLUDE)
  install(PROGRAMS scripts/smtl DESTINATION bin)
endif()
file(GLOB nodes CONFIGURE_DEPENDS scripts/*_node)
install(PROGRAMS ${nodes} DESTINATION lib/${PROJECT_NAME})
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN "__pycache__" EXCLUDE)

if(BUILD_TESTING)
  # A check of the install. The other tests need the `dev` extra, which their conftest.py imports.
  # No plugins are loaded: anyio's, which pip brings, crashes the pytest of Ubuntu 22.04.
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(installed test/cli/test_installed.py
    ENV PYTEST_ADDOPTS=--noconftest PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
    TIMEOUT 600 WORKING_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
