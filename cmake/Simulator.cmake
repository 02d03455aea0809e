# The PTX simulator, which stands in for libcuda.

file(GLOB_RECURSE simulator_sources CONFIGURE_DEPENDS tools/sim/*.c)
add_library(tilewright_sim SHARED ${simulator_sources})
target_include_directories(tilewright_sim PRIVATE tools/sim)
target_link_libraries(tilewright_sim PRIVATE tw_base ${CMAKE_DL_LIBS})
set_target_properties(tilewright_sim PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${TW_LIB_DIR})
# Its speed comes from loops over a warp's lanes becoming vector code.
target_compile_options(tilewright_sim PRIVATE -ftree-vectorize -fno-math-errno -fno-trapping-math
                                              -fno-strict-aliasing)
# A row of the instruction table leaves out the needs that it does not have.
target_compile_options(tilewright_sim PRIVATE -Wno-missing-field-initializers)
tw_export_only(tilewright_sim "cu*; tw_sim_*")
# Its calls to itself must not reach a real driver in the same process.
target_link_options(tilewright_sim PRIVATE LINKER:-Bsymbolic)
