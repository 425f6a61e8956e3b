# Nothing undoes all of -Ofast, which lets the compiler add data races, so here it becomes -O3.
get_directory_property(variables VARIABLES)
list(FILTER variables INCLUDE REGEX "^CMAKE_C_FLAGS")
get_directory_property(inherited COMPILE_OPTIONS)
foreach(variable ${variables} inherited)
  string(REPLACE -Ofast -O3 ${variable} "${${variable}}")
endforeach()
set_property(DIRECTORY PROPERTY COMPILE_OPTIONS "${inherited}")

# The objects are built once, for the library and for the tests, which also reach private symbols.
add_library(moose_objects OBJECT)
set_target_properties(moose_objects PROPERTIES POSITION_INDEPENDENT_CODE ON
                                               C_VISIBILITY_PRESET hidden)
target_include_directories(moose_objects PUBLIC ${PROJECT_SOURCE_DIR}/include
                                                ${CMAKE_CURRENT_SOURCE_DIR} ${GSL_INCLUDE_DIRS})

# Unoptimised, the library is tens of times slower. This holds in this folder only, and comes first
# so that a level that the parent does name wins.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  string(PREPEND CMAKE_C_FLAGS "-O3 ")
endif()

# The added flags let row loops vectorise and change no result.
set(options ${MOOSE_EXACT_MATH} -fno-math-errno -fno-trapping-math)
# Link-time optimisation would inline our code into a program's, under that program's flags.
if(NOT BUILD_SHARED_LIBS)
  list(APPEND options -fno-lto)
endif()

if(WIN32)
  if(NOT MOOSE_X86_64 OR NOT CMAKE_C_COMPILER_ID STREQUAL "GNU")
    message(FATAL_ERROR "On Windows, libmoose needs the GCC of mingw-w64 for x86-64")
  endif()
  # GCC spills wide vectors to a stack that it has not aligned for them.
  list(APPEND options -Wa,-muse-unaligned-vector-move)
  target_compile_definitions(moose_objects PUBLIC fma=moose__fma)
endif()
if(WIN32 AND BUILD_SHARED_LIBS)
  target_compile_definitions(moose_objects PRIVATE MOOSE_BUILDING_DLL)
endif()

# The bare GSL library: the GSL::gsl target would put gslcblas ahead of the system's BLAS.
set(MOOSE_DEPENDENCIES LAPACK::LAPACK ${GSL_LIBRARY} Threads::Threads m)
set(MOOSE_DEPENDENCIES ${MOOSE_DEPENDENCIES} PARENT_SCOPE)
target_link_libraries(moose_objects PUBLIC ${MOOSE_DEPENDENCIES})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
target_sources(moose_objects PRIVATE ${sources})
# A source's options come last, even after those of a parent's link_libraries().
set_property(SOURCE ${sources} PROPERTY COMPILE_OPTIONS ${options})
set_source_files_properties(base/version.c PROPERTIES COMPILE_DEFINITIONS
                                                      MOOSE_VERSION="${PROJECT_VERSION}")

# These two files are empty on other processors, and run only where the processor can.
if(MOOSE_X86_64)
  set_property(SOURCE kernels/avx2.c APPEND PROPERTY COMPILE_OPTIONS -mavx2 -mfma)
  set_property(SOURCE kernels/avx512.c
               APPEND PROPERTY COMPILE_OPTIONS -mavx512f -mavx512dq -mavx512vl -mfma)
endif()

add_library(moose $<TARGET_OBJECTS:moose_objects>)
add_library(moose::moose ALIAS moose)
target_include_directories(moose PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                        $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(moose PRIVATE ${MOOSE_DEPENDENCIES})
set_target_properties(moose PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)
if(BUILD_SHARED_LIBS)
  # As libraries, these too come after a parent's link_libraries().
  target_link_libraries(moose PRIVATE ${MOOSE_EXACT_LINK})
endif()

include(CheckLinkerFlag)
set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/moose.map)
check_linker_flag(C "LINKER:--version-script=${version_script}" MOOSE_HAVE_VERSION_SCRIPT)
if(MOOSE_HAVE_VERSION_SCRIPT AND NOT WIN32)
  target_link_options(moose PRIVATE "LINKER:--version-script=${version_script}")
  set_target_properties(moose PROPERTIES LINK_DEPENDS ${version_script})
endif()
