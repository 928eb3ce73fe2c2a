pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf libdw)
pkg_check_modules(LIBMD REQUIRED IMPORTED_TARGET libmd)
find_package(ZLIB REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
find_library(IBERTY_LIBRARY iberty REQUIRED)
find_path(IBERTY_INCLUDE_DIR demangle.h PATH_SUFFIXES libiberty REQUIRED)

file(GLOB page_files CONFIGURE_DEPENDS html/*.js html/*.css html/*.html html/embed.cmake)
add_custom_command(OUTPUT template.c DEPENDS ${page_files} VERBATIM COMMAND ${CMAKE_COMMAND}
  -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/template.c -P ${CMAKE_CURRENT_SOURCE_DIR}/html/embed.cmake)

# Everything but the two programs' own files is a library, so that the tests can link it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/cli/(main|base/memory|push/(main|http|endpoint))\\.c$")
add_library(st_cli STATIC ${sources} template.c)
target_include_directories(st_cli SYSTEM PRIVATE ${IBERTY_INCLUDE_DIR})
target_link_libraries(st_cli PUBLIC
  st_config st_lib lz4 PkgConfig::JANSSON ZLIB::ZLIB PkgConfig::LIBELF ${IBERTY_LIBRARY}
  PkgConfig::LIBMD ${CSV_LIBRARY} m)

# See base/memory.c.
set(link_options LINKER:--gc-sections,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup,--wrap=strndup)

add_executable(selftrace main.c base/memory.c)
target_link_libraries(selftrace PRIVATE st_cli)
target_link_options(selftrace PRIVATE ${link_options})

set(SELFTRACE_CA_FILES "" CACHE STRING "Where to look for authorities, for a libcurl from elsewhere")
mark_as_advanced(SELFTRACE_CA_FILES)
set_source_files_properties(base/authorities.c PROPERTIES
  COMPILE_DEFINITIONS SELFTRACE_CA_FILES="${SELFTRACE_CA_FILES}")
pkg_check_modules(HTTP IMPORTED_TARGET libcurl>=7.66 libmicrohttpd)
if(HTTP_FOUND)
  add_executable(selftrace-push push/main.c push/http.c push/endpoint.c base/memory.c)
  target_link_libraries(selftrace-push PRIVATE st_cli PkgConfig::HTTP)
  target_link_options(selftrace-push PRIVATE ${link_options})
  set_target_properties(selftrace-push PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  install(TARGETS selftrace-push RUNTIME DESTINATION lib)
else()
  message(WARNING "Without libcurl and libmicrohttpd, this build has no `selftrace push`.")
endif()
