find_package(MPI REQUIRED COMPONENTS C)

add_executable(mpi_fit mpi_fit.c)
target_link_libraries(mpi_fit PRIVATE moose_example_support MPI::MPI_C)

add_executable(mpi_fit_no_threads mpi_fit.c no_threads.c)
target_link_libraries(mpi_fit_no_threads PRIVATE moose_example_support MPI::MPI_C ${CMAKE_DL_LIBS})

add_executable(single_fit single_fit.c)
target_link_libraries(single_fit PRIVATE moose_example_support)

add_test(NAME example_mpi COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${PROJECT_BINARY_DIR}/examples
                                  ${MPIEXEC_EXECUTABLE})
