set(command ${PROJECT_SOURCE_DIR}/examples/moose)
add_executable(test_cells test_cells.c ${command}/numbers.c ${command}/times.c)
target_include_directories(test_cells PRIVATE ${command})
target_link_libraries(test_cells PRIVATE PkgConfig::CMOCKA m)
add_test(NAME test_cells COMMAND test_cells)

foreach(script figures reading writing)
  add_test(NAME command_${script} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script}
                                          $<TARGET_FILE:moose_command>)
endforeach()
