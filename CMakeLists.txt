cmake_minimum_required(VERSION 3.25)
project(moose VERSION 1.1.0 LANGUAGES C
        DESCRIPTION "How well a linear regression will predict on data it has not seen")

include(GNUInstallDirs)

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_SHARED_LIBS "Build a shared library, not a static one" ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
endif()
option(MOOSE_BUILD_TESTS "Build the tests (needs CMocka)" OFF)
option(MOOSE_BUILD_COMMAND "Build the moose command, if libcsv is found" ${PROJECT_IS_TOP_LEVEL})
option(MOOSE_BUILD_EXAMPLES "Build the examples (needs libcsv)" OFF)
option(MOOSE_BUILD_MPI_EXAMPLE "Build the MPI example with the others (needs MPI)" OFF)
option(MOOSE_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(MOOSE_BUILD_DOCS "Build the API reference and man pages (needs Doxygen)" OFF)
option(MOOSE_INSTALL "Add install rules" ${PROJECT_IS_TOP_LEVEL})
option(MOOSE_PYTHON_PACKAGE "Install the library inside the Python package, as pip does" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
add_compile_definitions(_GNU_SOURCE)
# -fopenmp-simd lets row loops vectorise, and links no runtime.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes
                    -Wmissing-prototypes -fopenmp-simd)
if(MINGW)
  add_compile_options(-Wno-float-conversion) # which its own isnan sets off
endif()

# Our code needs NaN and exact rounding, so these undo what it may inherit. Clang would warn of
# that, under a name that varies. SHELL keeps CMake from dropping an option as a repeat.
set(MOOSE_EXACT_MATH -fno-fast-math -ffp-contract=off)
if(CMAKE_C_COMPILER_ID MATCHES Clang)
  list(APPEND MOOSE_EXACT_MATH -Wno-unknown-warning-option -Wno-overriding-option
                               -Wno-overriding-t-option)
endif()
# The x87, which is the default on 32-bit x86, keeps extra bits for as long as it pleases.
include(CheckSymbolExists)
check_symbol_exists(__i386__ stddef.h MOOSE_I386)
check_symbol_exists(__x86_64__ stddef.h MOOSE_X86_64)
if(MOOSE_I386 OR MOOSE_X86_64)
  list(APPEND MOOSE_EXACT_MATH -msse2 -mfpmath=sse)
endif()
if(MOOSE_I386 AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
  list(APPEND MOOSE_EXACT_MATH -fcx-fortran-rules) # libgcc's complex arithmetic is on the x87
endif()
# Linking with fast math adds crtfastmath.o, which makes the whole process flush tiny numbers to
# zero. Only a later -O cancels -Ofast there.
set(MOOSE_EXACT_LINK -fno-fast-math -fno-unsafe-math-optimizations -O3)
add_compile_options("SHELL:$<JOIN:${MOOSE_EXACT_MATH}, >")
add_link_options("SHELL:$<JOIN:${MOOSE_EXACT_LINK}, >")

find_package(Threads REQUIRED)
find_package(GSL 2.7)
if(BLA_SIZEOF_INTEGER EQUAL 8)
  message(FATAL_ERROR "libmoose needs BLAS and LAPACK with 32-bit integers, but "
                      "BLA_SIZEOF_INTEGER=8 asks for 64-bit integers (ILP64)")
endif()
find_package(LAPACK)
if(NOT GSL_FOUND OR NOT LAPACK_FOUND)
  message(FATAL_ERROR "libmoose needs the development files of GSL 2.7 or later, BLAS and LAPACK. "
                      "On Debian and Ubuntu: apt-get install libgsl-dev libopenblas-dev")
endif()
include(pkgconfig/moose-lapack.cmake)
_moose_check_lapack(lapack_problem)
if(lapack_problem)
  message(FATAL_ERROR "${lapack_problem}")
endif()

if(MOOSE_BUILD_TESTS)
  enable_testing()
endif()

add_subdirectory(lib)
if(MOOSE_PYTHON_PACKAGE)
  include(pkgconfig/python.cmake)
elseif(MOOSE_INSTALL)
  add_subdirectory(pkgconfig)
endif()
if(MOOSE_BUILD_COMMAND AND NOT MOOSE_PYTHON_PACKAGE AND NOT WIN32)
  find_path(CSV_INCLUDE_DIR csv.h)
  find_library(CSV_LIBRARY csv)
  if(CSV_INCLUDE_DIR AND CSV_LIBRARY)
    add_subdirectory(examples/moose)
  else()
    message(STATUS "The moose command is left out: it needs libcsv (libcsv-dev on Debian)")
  endif()
endif()
if(MOOSE_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(MOOSE_BUILD_TESTS)
  add_subdirectory(tests)
endif()
if(MOOSE_BUILD_BENCHMARKS)
  add_subdirectory(tests/bench)
endif()
if(MOOSE_BUILD_DOCS)
  add_subdirectory(docs)
endif()
