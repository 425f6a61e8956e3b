find_package(MPI REQUIRED COMPONENTS C)

add_executable(mpi_fit mpi_fit.c)
target_link_libraries(mpi_fit PRIVATE moose_example_support MPI::MPI_C)

add_executable(single_fit single_fit.c)
target_link_libraries(single_fit PRIVATE moose_example_support)

add_test(NAME example_mpi COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${PROJECT_BINARY_DIR}/examples
                                  ${MPIEXEC_EXECUTABLE})
