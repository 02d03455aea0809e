# Compiles the text of src/prelude into the front end.

file(GLOB prelude_files CONFIGURE_DEPENDS src/prelude/*.py)
set(prelude_source ${PROJECT_BINARY_DIR}/generated/prelude_files.c)
add_custom_command(
  OUTPUT ${prelude_source}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${prelude_source} "-DFILES=${prelude_files}"
          -P cmake/EmbedPrelude.cmake
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  DEPENDS ${prelude_files} cmake/EmbedPrelude.cmake
  VERBATIM)
target_sources(tw_front PRIVATE ${prelude_source})
