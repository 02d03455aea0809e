cmake_minimum_required(VERSION 3.20)
project(precompiled LANGUAGES C)

if(NOT TARGET Tilewright::runtime)
  find_package(Tilewright REQUIRED)
endif()

add_custom_command(
  OUTPUT axpy.o axpy.h
  COMMAND Tilewright::command compile ${CMAKE_CURRENT_SOURCE_DIR}/kernels.py --kernel axpy
          --signature "*fp32, *fp32, fp32, i32, BLOCK=1024"
  DEPENDS kernels.py Tilewright::command
  VERBATIM)

add_executable(precompiled main.c axpy.o axpy.h)
target_include_directories(precompiled PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(precompiled PRIVATE Tilewright::runtime)
