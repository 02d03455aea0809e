# A script. Writes OUTPUT, a C file that names this build by the version of LLVM and a hash of the
# sources that the file LIST names.

file(READ ${LIST} inputs)
string(STRIP "${inputs}" inputs)
foreach(input ${inputs})
  file(SHA256 ${input} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA256 digest "${digests}")
file(WRITE ${OUTPUT} "const char tw_build_identity[] = \"${digest} LLVM ${LLVM}\";\n")
