cmake_minimum_required(VERSION 3.19)
project(selftrace VERSION 0.1.0 LANGUAGES C
  DESCRIPTION "Tracer that runs inside .NET and native programs")

option(SELFTRACE_TESTS "Build the tests, which need cmocka" OFF)
option(SELFTRACE_WERROR "Treat warnings as errors" OFF)
option(SELFTRACE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(SELFTRACE_FUZZ "Link the fuzz targets with libFuzzer, which needs clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

include(cmake/compiler.cmake)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

set(CMAKE_REQUIRED_DEFINITIONS -D_GNU_SOURCE)
check_symbol_exists(gettid unistd.h SELFTRACE_HAS_GETTID)
if(NOT SELFTRACE_HAS_GETTID)
  add_compile_options("$<$<COMPILE_LANGUAGE:C>:SHELL:-include packaging/old_glibc.h>")
endif()
# Before 2.34, glibc has these functions in libraries of their own.
link_libraries(Threads::Threads ${CMAKE_DL_LIBS} rt)

# The folders below the current one that hold C files.
function(selftrace_source_folders out_folders)
  file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.c)
  list(TRANSFORM folders REPLACE "/.*" "")
  list(REMOVE_DUPLICATES folders)
  set(${out_folders} ${folders} PARENT_SCOPE)
endfunction()

foreach(part lib config loader agent cli samples)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${part}/CMakeLists.txt)
    add_subdirectory(${part})
  endif()
endforeach()
if(TARGET selftrace)
  add_subdirectory(packaging)
endif()
if(SELFTRACE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
