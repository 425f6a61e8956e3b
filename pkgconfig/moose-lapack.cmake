# libmoose passes 32-bit integers to BLAS and LAPACK. A build of them with 64-bit integers has the
# same symbols, so it would link, and then crash.

# Projects that link libmoose.a run this too, whatever their policies and version of CMake.
cmake_policy(VERSION 3.15...3.25)

# Flattens LAPACK::LAPACK, since try_run cannot link a target that a parent project builds.
function(_moose_lapack_link_items result)
  set(pending LAPACK::LAPACK)
  set(seen "")
  set(items "")
  while(NOT pending STREQUAL "")
    list(POP_FRONT pending item)
    string(REGEX REPLACE "^\\$<(LINK_ONLY|BUILD_INTERFACE):(.*)>$" "\\2" item "${item}")
    if(NOT TARGET "${item}")
      if(NOT item MATCHES "[<>]|::")
        list(APPEND items ${item})
      endif()
    elseif(NOT item IN_LIST seen)
      list(APPEND seen ${item})
      get_property(imported TARGET ${item} PROPERTY IMPORTED)
      get_property(type TARGET ${item} PROPERTY TYPE)
      get_property(folders TARGET ${item} PROPERTY INTERFACE_LINK_DIRECTORIES)
      get_property(links TARGET ${item} PROPERTY INTERFACE_LINK_LIBRARIES)
      set(file "")
      if(imported AND NOT type STREQUAL "INTERFACE_LIBRARY")
        get_property(file TARGET ${item} PROPERTY LOCATION)
      endif()
      list(TRANSFORM folders PREPEND -L)
      list(PREPEND pending ${file} ${folders} ${links})
    endif()
  endwhile()
  set(${result} "${items}" PARENT_SCOPE)
endfunction()

# Sets `result` to the reason why LAPACK::LAPACK cannot be used, or to nothing.
function(_moose_check_lapack result)
  _moose_lapack_link_items(items)
  set(probe [[
    #include <stdint.h>
    #include <stdio.h>
    #ifdef __cplusplus
    extern "C" {
    #endif
    void ilaver_(void *, void *, void *);
    double dasum_(const int64_t *, const double *, const int64_t *);
    #ifdef __cplusplus
    }
    #endif
    int main(void)
    {
        int64_t major = -1, minor = -1, patch = -1;
        ilaver_(&major, &minor, &patch);
        const int wide_lapack = major >= 0 && major < INT32_MAX;
        /* Whatever the byte order, only a reader of 64 bits sees 1 and a negative count. */
        const int64_t one = 1, negative = 1 - ((int64_t)1 << 32);
        const double x = 1;
        const int wide_blas = dasum_(&one, &x, &one) > dasum_(&negative, &x, &one);
        return printf("integers of %d bits\n", wide_lapack || wide_blas ? 64 : 32) < 0;
    }
  ]])
  set(source probe.cpp)
  if(CMAKE_C_COMPILER_LOADED)
    set(source probe.c)
  endif()
  set(output "")
  if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.25 AND
     (NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR))
    try_run(status built SOURCE_FROM_VAR ${source} probe NO_CACHE LINK_LIBRARIES ${items}
            RUN_OUTPUT_VARIABLE output)
  endif()
  # Where the probe cannot run, the libraries' names are all the evidence.
  if(NOT output MATCHES "integers of" AND
     "${items};" MATCHES "((blas|lapack|blis|flame)[op_]?64|ilp64)[^/;]*;")
    set(output "integers of 64 bits")
  endif()

  set(${result} "" PARENT_SCOPE)
  if(output MATCHES "integers of 64 bits")
    list(JOIN items " " items)
    set(${result} "libmoose needs BLAS and LAPACK with 32-bit integers, but LAPACK::LAPACK has \
64-bit integers (ILP64). It links: ${items}" PARENT_SCOPE)
  endif()
endfunction()
