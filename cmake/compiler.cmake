# Flags and helpers that every part of the project shares.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# A file whose name has an architecture or a C library in it is only built for that one.
set(SELFTRACE_ARCH ${CMAKE_SYSTEM_PROCESSOR})
if(NOT SELFTRACE_ARCH MATCHES "^(x86_64|aarch64)$")
  message(FATAL_ERROR "selftrace runs on x86_64 and aarch64, not on ${SELFTRACE_ARCH}")
endif()
include(CheckSymbolExists)
check_symbol_exists(__GLIBC__ features.h SELFTRACE_HAS_GLIBC)
if(SELFTRACE_HAS_GLIBC)
  set(SELFTRACE_LIBC glibc)
  set(SELFTRACE_LOADER_OPTIONS -ftls-model=initial-exec) # its __tls_get_addr may allocate
else()
  set(SELFTRACE_LIBC musl)
  # Its __tls_get_addr never allocates, and its dlopen would refuse that other model.
  set(SELFTRACE_LOADER_OPTIONS -ftls-model=global-dynamic)
  if(SELFTRACE_ARCH STREQUAL "x86_64")
    # Before 1.2.4, it runs a cancelled thread's destructors on a stack that is not aligned.
    list(APPEND SELFTRACE_LOADER_OPTIONS
      $<IF:$<C_COMPILER_ID:GNU>,-mincoming-stack-boundary=3,-mstackrealign>)
  endif()
endif()

# Takes the files of other platforms out of the list of that name.
function(selftrace_keep_platform list_name)
  set(others x86_64 aarch64 glibc musl)
  list(REMOVE_ITEM others ${SELFTRACE_ARCH} ${SELFTRACE_LIBC})
  list(JOIN others | others)
  list(FILTER ${list_name} EXCLUDE REGEX "_(${others})[_.][^/]*$")
  set(${list_name} ${${list_name}} PARENT_SCOPE)
endfunction()

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE SELFTRACE_VERSION="${PROJECT_VERSION}"
  SELFTRACE_ARCH="${SELFTRACE_ARCH}")
add_compile_options(
  -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wvla -Wundef -Wwrite-strings
  -Wstrict-prototypes -Wmissing-prototypes -ffunction-sections -fdata-sections)

if(SELFTRACE_LIBC STREQUAL "musl")
  # Its ioctl takes a signed request, and its macros for control messages mix signs.
  add_compile_options(-Wno-sign-conversion -Wno-sign-compare -Wno-overflow)
endif()
if(SELFTRACE_ARCH STREQUAL "aarch64")
  add_compile_options(-Wno-type-limits) # sizes are compared with a red zone of 0
endif()
if(SELFTRACE_WERROR)
  add_compile_options(-Werror)
endif()
if(SELFTRACE_SANITIZE OR SELFTRACE_FUZZ)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
if(SELFTRACE_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# A static library of every C file in the given folders.
function(selftrace_library name)
  list(TRANSFORM ARGN APPEND /*.c OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  selftrace_keep_platform(sources)
  add_library(${name} STATIC ${sources})
endfunction()

# Links the system's archive of a library, whose symbols and options then belong to us alone:
# a host that exports the same names, or sets the library's global options, changes nothing.
function(selftrace_private_library name package archive)
  pkg_check_modules(${name} REQUIRED ${package})
  find_library(${name}_ARCHIVE ${archive} HINTS ${${name}_LIBRARY_DIRS} REQUIRED)
  add_library(${name} STATIC IMPORTED GLOBAL)
  set_target_properties(${name} PROPERTIES
    IMPORTED_LOCATION ${${name}_ARCHIVE}
    INTERFACE_INCLUDE_DIRECTORIES "${${name}_INCLUDE_DIRS}")
endfunction()
