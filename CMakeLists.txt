cmake_minimum_required(VERSION 3.18)
project(selftrace VERSION 0.1.0 LANGUAGES C)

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
if(SELFTRACE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
