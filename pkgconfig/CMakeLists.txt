include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/moose)
set(pc_dir ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(TARGETS moose EXPORT moose)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/moose TYPE INCLUDE)

# A file for each kind of library, so that both can be installed in one prefix.
if(BUILD_SHARED_LIBS)
  set(kind shared)
else()
  set(kind static)
endif()
install(EXPORT moose NAMESPACE moose:: FILE moose-${kind}.cmake DESTINATION ${package_dir})
write_basic_package_version_file(moose-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES moose-config.cmake moose-lapack.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/moose-config-version.cmake DESTINATION ${package_dir})

# moose.pc finds the prefix from its own place, which multiarch puts three levels down.
file(RELATIVE_PATH pc_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pc_prefix "\${pcfiledir}/${pc_prefix}")
if(IS_ABSOLUTE ${CMAKE_INSTALL_LIBDIR})
  set(pc_prefix ${CMAKE_INSTALL_PREFIX})
endif()
set(prefix_variable "\${prefix}")
cmake_path(APPEND prefix_variable ${CMAKE_INSTALL_LIBDIR} OUTPUT_VARIABLE pc_libdir)
cmake_path(APPEND prefix_variable ${CMAKE_INSTALL_INCLUDEDIR} OUTPUT_VARIABLE pc_includedir)

set(pc_private ${LAPACK_LINKER_FLAGS})
foreach(library ${LAPACK_LIBRARIES})
  if(library MATCHES "^(.*)/lib([^/]+)\\.(so|a|dylib)$")
    if(NOT CMAKE_MATCH_1 IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
      list(APPEND pc_private -L${CMAKE_MATCH_1})
    endif()
    set(library -l${CMAKE_MATCH_2})
  endif()
  list(APPEND pc_private ${library})
endforeach()
list(REMOVE_DUPLICATES pc_private)
list(JOIN pc_private " " pc_private)

# pkg-config drops -L and -I for a system folder only if it is spelt plainly. Left in, they would
# put that folder ahead of a program's own. The prefix is not final until the install runs.
configure_file(moose.pc.in movable/moose.pc @ONLY)
set(pc_prefix /usr)
configure_file(moose.pc.in system/moose.pc @ONLY)
install(CODE [[
  set(moose_pc movable)
  if(CMAKE_INSTALL_PREFIX STREQUAL "/usr")
    set(moose_pc system)
  endif()
]])
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/\${moose_pc}/moose.pc DESTINATION ${pc_dir})
