# Compiles the text of the tile-language files into the layers that use them.

function(tw_embed target table folder)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/*.py)
  set(source ${PROJECT_BINARY_DIR}/generated/${table}.c)
  add_custom_command(
    OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${source} -DTABLE=${table} "-DFILES=${files}"
            -P cmake/Embed.cmake
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    DEPENDS ${files} cmake/Embed.cmake
    VERBATIM)
  target_sources(${target} PRIVATE ${source})
endfunction()

tw_embed(tw_front tw_prelude_files src/prelude)
tw_embed(tw_runtime tw_self_check_files src/runtime/paths)
tw_embed(tw_array tw_library_files src/array/kernels)
tw_embed(tw_runtime tw_derivative_files src/runtime/derive/kernels)
