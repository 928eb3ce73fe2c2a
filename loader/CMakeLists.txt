selftrace_library(st_loader .)
# libc declares some pointers as never NULL that hosts do pass as NULL. A call from one hook to
# another must stay inside the library.
target_compile_options(st_loader PRIVATE
  -fno-delete-null-pointer-checks -fno-semantic-interposition -fno-plt
  ${SELFTRACE_LOADER_OPTIONS})

add_library(selftrace-loader SHARED $<TARGET_OBJECTS:st_loader>)
set_target_properties(selftrace-loader PROPERTIES OUTPUT_NAME selftrace)
# The libraries that every target links are no concern of a project that finds this one.
set_target_properties(selftrace-loader PROPERTIES INTERFACE_LINK_LIBRARIES "")
target_link_options(selftrace-loader PRIVATE
  LINKER:-z,now,-z,nodelete,-Bsymbolic-functions,--gc-sections,--as-needed
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_dependencies(selftrace-loader selftrace-agent)
target_include_directories(selftrace-loader INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
