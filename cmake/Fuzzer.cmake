# The libFuzzer target for the front end. A build with tests compiles it, so that it cannot fall behind.

add_library(fuzz_front_objects OBJECT tools/fuzz/front.c tests/c/front_support.c)
target_include_directories(fuzz_front_objects PRIVATE tests/c)
target_link_libraries(fuzz_front_objects PUBLIC tw_front)

if(TILEWRIGHT_SANITIZE MATCHES fuzzer)
  add_executable(fuzz_front)
  target_link_libraries(fuzz_front PRIVATE fuzz_front_objects)
  target_link_options(fuzz_front PRIVATE -fsanitize=fuzzer)
endif()
