# A script, run from the project's root: writes OUTPUT, a C file that names this build by a hash of
# its sources and by the version of LLVM.

file(GLOB_RECURSE inputs include/*.h src/*.c src/*.h src/*.py)
foreach(input ${inputs})
  file(SHA256 ${input} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA256 digest "${digests}")
file(WRITE ${OUTPUT} "const char tw_build_identity[] = \"${digest} LLVM ${LLVM}\";\n")
