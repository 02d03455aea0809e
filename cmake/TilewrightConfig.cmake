# find_package(Tilewright) gives:
#   Tilewright::tilewright  the shared library, which compiles and launches kernels
#   Tilewright::runtime     the static library that launches kernels compiled ahead of time
#   Tilewright::command     the `tilewright` executable, for add_custom_command

include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/TilewrightTargets.cmake)
