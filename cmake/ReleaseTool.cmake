# `tilewright release`. Nothing else needs json-c, so a build without it only lacks this command.

include(CheckLibraryExists)
option(TILEWRIGHT_RELEASE_TOOL "Build `tilewright release` if json-c is installed" ON)

# The static library spares a wheel a dependency, and serves if it needs no others.
function(tw_find_json_c result)
  find_path(TW_JSON_C_HEADERS json-c/json.h)
  find_library(TW_JSON_C_STATIC libjson-c.a)
  find_library(TW_JSON_C_SHARED json-c)
  if(TW_JSON_C_HEADERS AND TW_JSON_C_STATIC)
    check_library_exists(${TW_JSON_C_STATIC} json_tokener_new "" TW_JSON_C_LINKS_ALONE)
  endif()
  if(TW_JSON_C_LINKS_ALONE)
    set(${result} ${TW_JSON_C_STATIC} PARENT_SCOPE)
  elseif(TW_JSON_C_HEADERS AND TW_JSON_C_SHARED)
    set(${result} ${TW_JSON_C_SHARED} PARENT_SCOPE)
  else()
    message(STATUS "No json-c (libjson-c-dev), so `tilewright release` is left out")
  endif()
endfunction()

if(TILEWRIGHT_RELEASE_TOOL)
  tw_find_json_c(json_c)
endif()
if(NOT json_c)
  return()
endif()

file(GLOB_RECURSE release_sources CONFIGURE_DEPENDS tools/release/*.c)
add_library(tw_release STATIC ${release_sources})
target_include_directories(tw_release PRIVATE src PUBLIC tools)
target_include_directories(tw_release SYSTEM PRIVATE ${TW_JSON_C_HEADERS})
target_link_libraries(tw_release PRIVATE ${json_c})
target_compile_definitions(tw_release INTERFACE TW_HAS_RELEASE_TOOL)
target_link_libraries(tw_subcommands PUBLIC tw_release)

# libtilewright hides src/base, so the executable needs its own copy of the parts that the tool uses.
# Under their usual names, that copy's public functions would stand in for the library's.
add_library(tw_release_base OBJECT src/base/compiler.c src/base/map.c src/base/sha256.c
                                   src/base/status.c src/base/text.c)
target_include_directories(tw_release_base PRIVATE src)
target_compile_definitions(tw_release_base PRIVATE tw_last_error=rel_last_error
                                                   tw_host_fail=rel_host_fail)
target_link_libraries(tw_release_base PRIVATE Threads::Threads)
set_target_properties(tw_release_base PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
