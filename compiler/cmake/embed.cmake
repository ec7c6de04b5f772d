# Writes OUTPUT, the C source of the table in compiler/ship/runtime_files.h, from the list FILES.

set(arrays "")
set(rows "")
set(index 0)
foreach(path IN LISTS FILES)
    cmake_path(GET path FILENAME name)
    file(READ ${path} digits HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
    string(APPEND arrays "static const unsigned char file_${index}[] = {${bytes}0};\n")
    string(APPEND rows "    {\"${name}\", (const char *)file_${index}},\n")
    math(EXPR index "${index} + 1")
endforeach()

file(WRITE ${OUTPUT} "#include \"compiler/ship/runtime_files.h\"\n\n${arrays}\n"
                     "const runtime_file runtime_files[] = {\n${rows}    {0, 0},\n};\n")
