# Installs the command, the headers, both libraries and the simulator, with files for pkg-config and
# for CMake's find_package.
# All find each other by relative paths, so the installation can be moved.

include(CMakePackageConfigHelpers)

set_target_properties(tilewright_runtime PROPERTIES EXPORT_NAME runtime)
set_target_properties(tilewright_command PROPERTIES EXPORT_NAME command
                                                    INSTALL_RPATH $ORIGIN/${TW_BIN_TO_LIB})
install(TARGETS tilewright tilewright_runtime tilewright_command EXPORT tilewright
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
# Nothing links it: libtilewright opens it from its own folder.
install(TARGETS tilewright_sim)
install(DIRECTORY include/tilewright TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(DIRECTORY licenses TYPE DOC)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Tilewright)
set(version_file ${PROJECT_BINARY_DIR}/generated/TilewrightConfigVersion.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY SameMajorVersion)
install(EXPORT tilewright NAMESPACE Tilewright:: FILE TilewrightTargets.cmake
        DESTINATION ${package_dir})
install(FILES cmake/TilewrightConfig.cmake ${version_file} DESTINATION ${package_dir})

function(tw_install_pkg_config name description libraries)
  file(RELATIVE_PATH to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/tilewright.pc.in generated/${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/generated/${name}.pc
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

tw_install_pkg_config(tilewright "Compiles and launches Triton kernels" -ltilewright)
tw_install_pkg_config(tilewright-runtime "Launches Triton kernels that were compiled ahead of time"
                      "-ltilewright_runtime -lm -ldl -pthread")
