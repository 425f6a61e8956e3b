find_path(CSV_INCLUDE_DIR csv.h REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(moose_example_support STATIC ${support_sources})
target_include_directories(moose_example_support PRIVATE ${CSV_INCLUDE_DIR})
target_compile_definitions(moose_example_support
                           PUBLIC EXAMPLE_DATA="${PROJECT_SOURCE_DIR}/tests/data")
target_link_libraries(moose_example_support PUBLIC moose::moose m PRIVATE ${CSV_LIBRARY})

# Each C file here is a program, linked to the shared object and to the helpers in support/.
file(GLOB example_sources CONFIGURE_DEPENDS *.c)
foreach(source ${example_sources})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE moose_example_support)
endforeach()

if(MOOSE_BUILD_MPI_EXAMPLE)
  add_subdirectory(mpi)
endif()
