# add_test_programs(PREFIX) builds each X.c or X.cpp of the current folder as the program PREFIXX,
# and each libX.c as a shared library. In a source, a line "// flags: ..." adds compiler flags and
# "// link: ..." adds libraries or linker flags.
include_guard()

function(read_directive source name out_words)
  file(STRINGS ${source} lines REGEX "^// ${name}: ")
  string(REPLACE "// ${name}: " "" lines "${lines}")
  string(REPLACE " " ";" words "${lines}")
  set(${out_words} ${words} PARENT_SCOPE)
endfunction()

function(add_test_programs prefix)
  # These stand for other people's programs, and a sanitizer would forbid preloading into them.
  foreach(property COMPILE_OPTIONS LINK_OPTIONS)
    get_directory_property(options ${property})
    list(FILTER options EXCLUDE REGEX "sanitize")
    list(TRANSFORM options REPLACE "^-W.*-prototypes$" "$<$<COMPILE_LANGUAGE:C>:\\0>")
    set_directory_properties(PROPERTIES ${property} "${options}")
  endforeach()

  file(GLOB sources CONFIGURE_DEPENDS *.c *.cpp)
  selftrace_keep_platform(sources)
  foreach(source ${sources})
    get_filename_component(target ${source} NAME_WE)
    if(target MATCHES "^lib")
      add_library(${target} SHARED ${source})
      set_target_properties(${target} PROPERTIES
        PREFIX "" C_VISIBILITY_PRESET default CXX_VISIBILITY_PRESET default)
    else()
      set(target ${prefix}${target})
      add_executable(${target} ${source})
    endif()
    read_directive(${source} flags flags)
    read_directive(${source} link libraries)
    target_compile_options(${target} PRIVATE ${flags})
    target_link_libraries(${target} PRIVATE ${libraries} Threads::Threads ${CMAKE_DL_LIBS})
    set_target_properties(${target} PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
    if(NOT "-static" IN_LIST libraries)
      set_target_properties(${target} PROPERTIES BUILD_RPATH $ORIGIN) # for dlopen by name
    endif()
  endforeach()
endfunction()
