# A script: writes the FILES to OUTPUT as the table that src/front/prelude.h declares.

set(rows "")
foreach(path ${FILES})
  get_filename_component(name ${path} NAME)
  file(READ ${path} digits HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
  string(REPLACE "0x0a," "0x0a,\n" bytes "${bytes}")
  string(APPEND rows "{\"${name}\", (const unsigned char[]){\n${bytes}0}},\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"front/prelude.h\"\n\n"
                     "const tw_prelude_file tw_prelude_files[] = {\n${rows}{0}};\n")
