# What the executable and the Python extension share: the subcommands of `tilewright`, and the static
# runtime for the objects that they write.

file(GLOB command_sources CONFIGURE_DEPENDS tools/cli/*.c)
list(FILTER command_sources EXCLUDE REGEX "/main\\.c$")
add_library(tw_subcommands OBJECT ${command_sources})
target_include_directories(tw_subcommands INTERFACE tools)

# The build folder is laid out as an installation is, so the command finds its files in either.
set(TW_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
file(RELATIVE_PATH TW_BIN_TO_LIB ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH TW_BIN_TO_INCLUDE ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
get_filename_component(TW_LIB_DIR ${TW_BIN_DIR}/${TW_BIN_TO_LIB} ABSOLUTE)
cmake_path(IS_PREFIX PROJECT_BINARY_DIR ${TW_LIB_DIR} is_inside)
if(NOT is_inside)
  set(TW_LIB_DIR ${PROJECT_BINARY_DIR}/lib)
endif()
if(NOT EXISTS ${PROJECT_BINARY_DIR}/include)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)
endif()

add_library(tilewright_runtime STATIC $<TARGET_OBJECTS:tw_device> $<TARGET_OBJECTS:tw_base>)
target_link_libraries(tilewright_runtime INTERFACE m Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(tilewright_runtime PROPERTIES LINKER_LANGUAGE C
                                                    ARCHIVE_OUTPUT_DIRECTORY ${TW_LIB_DIR})

function(tw_add_subcommands target to_headers to_libraries)
  target_link_libraries(${target} PRIVATE tw_subcommands)
  target_compile_definitions(${target} PRIVATE TW_TO_HEADERS="${to_headers}"
                                               TW_TO_LIBRARIES="${to_libraries}")
  add_dependencies(${target} tilewright_runtime)
endfunction()
