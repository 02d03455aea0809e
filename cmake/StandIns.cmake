# Each folder of tests/stand_ins is a library that takes the place of NVIDIA's of that name.

add_custom_target(stand_ins)
file(GLOB sources CONFIGURE_DEPENDS tests/stand_ins/*/*.c)
foreach(source ${sources})
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME name)
  set(target stand_in_${name})
  if(NOT TARGET ${target})
    add_library(${target} MODULE tests/stand_ins/support.c)
    target_include_directories(${target} PRIVATE src tests/stand_ins)
    target_link_libraries(${target} PRIVATE tw_base ${CMAKE_DL_LIBS})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.0
                                               LIBRARY_OUTPUT_DIRECTORY stand-ins)
    tw_export_only(${target} "cu*; CU*; nvtx*; stand_in_*")
    add_dependencies(stand_ins ${target})
  endif()
  target_sources(${target} PRIVATE ${source})
endforeach()
