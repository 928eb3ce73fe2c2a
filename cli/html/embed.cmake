# cmake -DOUTPUT=FILE -P embed.cmake
# Writes the page as C: the text before the data, and the text after it.
cmake_minimum_required(VERSION 3.18)
set(folder ${CMAKE_CURRENT_LIST_DIR})

# The modules become one inline script, so each comes after those that it imports.
foreach(module data format dom profile frames flame lanes timeline table heading page)
  file(READ ${folder}/${module}.js text)
  string(REGEX REPLACE "\nimport [^\n]*" "" text "${text}")
  string(APPEND SCRIPT "${text}")
endforeach()
file(READ ${folder}/page.css STYLE)
file(READ ${folder}/page.html page)

string(FIND "${page}" "@DATA@" data_start)
string(SUBSTRING "${page}" 0 ${data_start} before_data)
math(EXPR data_end "${data_start} + 6")
string(SUBSTRING "${page}" ${data_end} -1 after_data)

set(source "#include \"cli/html/template.h\"\n")
foreach(part before_data after_data)
  string(CONFIGURE "${${part}}" text @ONLY)
  string(HEX "${text}" bytes)
  string(REGEX REPLACE ".." "0x\\0," bytes "${bytes}")
  string(APPEND source "const unsigned char template_${part}[] = {${bytes}0};\n")
endforeach()
file(WRITE ${OUTPUT} "${source}")
