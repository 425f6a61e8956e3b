# Installs the library inside the Python package. A wheel holds no links, so the file has the name
# that is loaded. GSL and LAPACK outside the system's folders, as under conda, stay where found.
set_property(TARGET moose PROPERTY VERSION)
set_property(TARGET moose PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS moose LIBRARY DESTINATION libmoose NAMELINK_SKIP RUNTIME DESTINATION libmoose
                      ARCHIVE EXCLUDE_FROM_ALL)

set(MOOSE_BUNDLED_LICENCES "" CACHE PATH "A folder with the licences of what is linked statically")
if(MOOSE_BUNDLED_LICENCES)
  install(DIRECTORY ${MOOSE_BUNDLED_LICENCES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
endif()
