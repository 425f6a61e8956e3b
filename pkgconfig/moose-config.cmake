# Defines moose::moose: the shared library, unless only the static one is installed or
# moose_USE_STATIC_LIBS is set.
if(EXISTS ${CMAKE_CURRENT_LIST_DIR}/moose-shared.cmake AND NOT moose_USE_STATIC_LIBS)
  include(${CMAKE_CURRENT_LIST_DIR}/moose-shared.cmake)
elseif(EXISTS ${CMAKE_CURRENT_LIST_DIR}/moose-static.cmake)
  include(CMakeFindDependencyMacro)
  find_dependency(Threads)
  find_dependency(LAPACK)
  include(${CMAKE_CURRENT_LIST_DIR}/moose-static.cmake)
else()
  set(moose_FOUND FALSE)
  set(moose_NOT_FOUND_MESSAGE "moose_USE_STATIC_LIBS is set, but libmoose.a is not installed")
endif()
