find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c support/operations/*.c)
add_library(moose_test_support STATIC ${support_sources} $<TARGET_OBJECTS:moose_objects>)
target_include_directories(moose_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(moose_test_support PUBLIC TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
target_link_libraries(moose_test_support PUBLIC moose_objects PkgConfig::CMOCKA)

set(system posix)
if(WIN32)
  set(system windows)
  target_compile_options(moose_test_support PUBLIC -Wno-format) # CMocka declares a printf without %zu
endif()
file(GLOB test_sources CONFIGURE_DEPENDS test_*.c ${system}/test_*.c)
foreach(source ${test_sources})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE moose_test_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# The library has no hooks for failures: these tests take over its calls at link time.
target_link_options(test_failures PRIVATE
                    LINKER:--wrap=malloc,--wrap=free,--wrap=pthread_create)
set_tests_properties(test_blocks test_threads PROPERTIES LABELS threads)
if(WIN32)
  # libgcc allocates the thread-local variables here. In a DLL it is beyond the wrappers.
  target_link_options(test_failures PRIVATE -shared-libgcc)
  target_link_options(test_files PRIVATE LINKER:--wrap=__imp_FlushFileBuffers)
else()
  target_link_options(test_files PRIVATE LINKER:--wrap=fsync)
  target_link_options(test_workers PRIVATE LINKER:--wrap=pthread_create)
  set_tests_properties(test_workers PROPERTIES LABELS threads)
  add_test(NAME imports COMMAND_EXPAND_LISTS
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/imports ${CMAKE_NM} ${PROJECT_SOURCE_DIR}/lib
                   $<TARGET_FILE:moose> $<TARGET_OBJECTS:moose_objects>)
endif()

if(TARGET moose_command)
  add_subdirectory(command)
endif()

if(CMAKE_C_COMPILER_ID STREQUAL "Clang")
  add_executable(fuzz_loaders EXCLUDE_FROM_ALL fuzz/loaders.c)
  target_link_libraries(fuzz_loaders PRIVATE moose_test_support -fsanitize=fuzzer)
endif()
