# One static library for each folder of src/, linked to the layers that it may use.

function(tw_add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.c)
  add_library(tw_${name} STATIC ${sources})
  target_include_directories(tw_${name} PUBLIC src)
  target_link_libraries(tw_${name} PUBLIC ${ARGN})
  set(TW_LAYERS tw_${name} ${TW_LAYERS} PARENT_SCOPE)
endfunction()

tw_add_layer(base m Threads::Threads)
tw_add_layer(device tw_base ${CMAKE_DL_LIBS})
# For the header of the simulator, which the device opens as it does NVIDIA's driver.
target_include_directories(tw_device PUBLIC tools)
tw_add_layer(ir tw_base)
tw_add_layer(front tw_ir)
tw_add_layer(pass tw_ir)
tw_add_layer(derive tw_pass)
tw_add_layer(nvidia tw_pass)
if(TILEWRIGHT_CPU)
  include(cmake/LLVM.cmake)
  tw_add_layer(cpu tw_pass)
  target_link_libraries(tw_cpu PRIVATE tw_llvm)
  tw_add_layer(compile tw_front tw_cpu tw_nvidia tw_device)
  target_compile_definitions(tw_compile PUBLIC TW_HAS_CPU_BACK_END)
else()
  tw_add_layer(compile tw_front tw_nvidia tw_device)
endif()
tw_add_layer(runtime tw_compile tw_derive)
tw_add_layer(array tw_runtime)

include(cmake/TileSources.cmake)

# A package's version may have a suffix; see packages/version_rule.py.
if(SKBUILD)
  set(TILEWRIGHT_BUILD_VERSION ${SKBUILD_PROJECT_VERSION_FULL})
elseif(NOT TILEWRIGHT_BUILD_VERSION)
  set(TILEWRIGHT_BUILD_VERSION ${PROJECT_VERSION})
endif()
set_property(SOURCE src/base/version.c
             PROPERTY COMPILE_DEFINITIONS TW_VERSION="${TILEWRIGHT_BUILD_VERSION}")
target_compile_definitions(tw_base PRIVATE $<$<CONFIG:Debug>:TW_ALWAYS_VERIFY>)

# Cached code is only valid for the compiler that made it.
file(GLOB_RECURSE identity_inputs CONFIGURE_DEPENDS include/*.h src/*.c src/*.h src/*.inc src/*.py)
set(identity_list ${PROJECT_BINARY_DIR}/generated/identity_inputs.txt)
set(identity_source ${PROJECT_BINARY_DIR}/generated/build_identity.c)
file(CONFIGURE OUTPUT ${identity_list} CONTENT "@identity_inputs@" @ONLY)
add_custom_command(
  OUTPUT ${identity_source}
  COMMAND ${CMAKE_COMMAND} -DLIST=${identity_list} -DOUTPUT=${identity_source}
          -DLLVM=${TW_LLVM_VERSION} -P ${PROJECT_SOURCE_DIR}/cmake/WriteIdentity.cmake
  DEPENDS ${identity_inputs} ${identity_list} cmake/WriteIdentity.cmake
  VERBATIM)
target_sources(tw_compile PRIVATE ${identity_source})
