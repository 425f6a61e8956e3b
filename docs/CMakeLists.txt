# The API reference, as HTML and as man pages, from the comments in the public headers.
find_package(Doxygen REQUIRED)

set(DOXYGEN_PROJECT_NAME libmoose)
set(DOXYGEN_OPTIMIZE_OUTPUT_FOR_C YES)
set(DOXYGEN_JAVADOC_AUTOBRIEF YES)
set(DOXYGEN_EXTRACT_STATIC YES)
set(DOXYGEN_SORT_MEMBER_DOCS NO)
set(DOXYGEN_MACRO_EXPANSION YES)
set(DOXYGEN_PREDEFINED MOOSE_API=)
set(DOXYGEN_STRIP_FROM_PATH ${PROJECT_SOURCE_DIR}/include)
set(DOXYGEN_STRIP_FROM_INC_PATH ${PROJECT_SOURCE_DIR}/include)
set(DOXYGEN_SHOW_INCLUDE_FILES NO)
set(DOXYGEN_HAVE_DOT NO)
set(DOXYGEN_QUIET YES)
if(CMAKE_COMPILE_WARNING_AS_ERROR)
  set(DOXYGEN_WARN_AS_ERROR FAIL_ON_WARNINGS)
endif()

# A page for each header, and a link to it for each name. The suffix keeps fit.h and its like apart
# from other libraries' pages.
set(DOXYGEN_GENERATE_MAN YES)
set(DOXYGEN_MAN_LINKS YES)
set(DOXYGEN_MAN_EXTENSION .3moose)
set(DOXYGEN_MAN_SUBDIR man3)

file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/moose/*.h)
doxygen_add_docs(moose_reference ${headers} ALL USE_STAMP_FILE)

if(MOOSE_INSTALL)
  install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/html TYPE DOC)
  # The pattern leaves out the links for struct fields, such as `data`, and the pages of folders.
  install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/man/man3 TYPE MAN
          FILES_MATCHING REGEX "/(moose_[a-z0-9_]+|[a-z]+\\.h)\\.3moose$")
endif()
