# Each C file here is a program, linked to the shared object and to the helpers in support/.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
file(GLOB example_sources CONFIGURE_DEPENDS *.c)
foreach(source ${example_sources})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source} ${support_sources})
  target_link_libraries(${name} PRIVATE moose::moose m)
endforeach()
