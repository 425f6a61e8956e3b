# A project from outside the tree. It uses an installed libmoose, or the source in MOOSE_SOURCE.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C CXX)

if(MOOSE_SOURCE)
  add_subdirectory(${MOOSE_SOURCE} moose)
  add_executable(exact exact.c)
  target_link_libraries(exact PRIVATE moose::moose)
else()
  find_package(moose 1.0 REQUIRED)
endif()

set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 11)
configure_file(consumer.c consumer.cpp COPYONLY)
add_executable(consumer_c consumer.c)
add_executable(consumer_cpp ${CMAKE_CURRENT_BINARY_DIR}/consumer.cpp)
target_link_libraries(consumer_c PRIVATE moose::moose)
target_link_libraries(consumer_cpp PRIVATE moose::moose)
