# Compiler and linker settings that every target shares.

include(CheckLinkerFlag)

function(tw_report_missing what package)
  message(FATAL_ERROR "Tilewright needs ${what}. On Debian or Ubuntu:\n"
                      "    sudo apt-get install ${package}\n" ${ARGN})
endfunction()

# Keeps every other symbol, LLVM's above all, from meeting its namesakes in the process.
function(tw_export_only target pattern)
  set(script ${PROJECT_BINARY_DIR}/${target}.exports)
  file(CONFIGURE OUTPUT ${script} CONTENT "{ global: ${pattern}; local: *; };\n")
  target_link_options(${target} PRIVATE LINKER:--version-script=${script})
  # Worker threads and thread-local destructors outlive a dlclose.
  target_link_options(${target} PRIVATE LINKER:-z,nodelete)
endfunction()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include_directories(include)
add_compile_definitions(_GNU_SOURCE=)
# Constant folding must round as the generated code does, so the compiler may not form fma.
add_compile_options(-Wall -Wextra -ffp-contract=off -ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)

if(TILEWRIGHT_WERROR)
  add_compile_options(-Werror)
endif()

if(TILEWRIGHT_SANITIZE)
  add_compile_options(-fsanitize=${TILEWRIGHT_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TILEWRIGHT_SANITIZE})
endif()
if(TILEWRIGHT_SANITIZE MATCHES address)
  add_compile_definitions(TW_SANITIZE_ADDRESS)
endif()

# lld links LLVM's static libraries several times as fast as GNU ld.
check_linker_flag(C -fuse-ld=lld TW_HAVE_LLD)
if(TW_HAVE_LLD)
  add_link_options(-fuse-ld=lld)
endif()

find_package(Threads REQUIRED)
