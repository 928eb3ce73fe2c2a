# The tarball renames the libraries that it brings into a host, and their symbols.
set(SELFTRACE_PRIVATE_PREFIX "" CACHE STRING "What goes before the names of private libraries")
mark_as_advanced(SELFTRACE_PRIVATE_PREFIX)

pkg_check_modules(URCU REQUIRED IMPORTED_TARGET GLOBAL liburcu-mb)
pkg_check_modules(UNWIND REQUIRED libunwind-generic)

selftrace_source_folders(folders)
selftrace_library(st_agent ${folders})
target_include_directories(st_agent PRIVATE ${UNWIND_INCLUDE_DIRS})
target_compile_definitions(st_agent PRIVATE SELFTRACE_PRIVATE_PREFIX="${SELFTRACE_PRIVATE_PREFIX}")
# With its pointer macros inline, the agent needs only liburcu-common: one library less to load.
target_compile_definitions(st_agent PRIVATE URCU_INLINE_SMALL_FUNCTIONS)
# A jump table or a PLT entry would be one more page for a sample to wait for.
target_compile_options(st_agent PRIVATE -fno-jump-tables -fno-plt)
# Its hook for dlsym must end in a jump.
set_source_files_properties(native/hooks.c PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")
target_link_libraries(st_agent PUBLIC
  st_config st_lib lz4 PkgConfig::URCU Threads::Threads ${CMAKE_DL_LIBS})

# Bound at once, since a signal handler must not enter the dynamic loader.
add_library(selftrace-agent MODULE entry.c libc_allocating.c)
target_link_libraries(selftrace-agent PRIVATE st_agent)
target_link_options(selftrace-agent PRIVATE
  LINKER:-z,now,-z,nodelete,--gc-sections,--as-needed
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:--wrap=realpath,--wrap=getcwd)
# These enter libc's malloc, or return memory that the agent's `free` cannot take. They have no
# wrapper, so using one fails the link. Use lib/base/buf.h and lib/base/listing.h.
foreach(barred asprintf vasprintf getline getdelim open_memstream reallocarray posix_memalign
    malloc_usable_size canonicalize_file_name get_current_dir_name qsort_r scandir opendir fdopendir
    timegm)
  target_link_options(selftrace-agent PRIVATE LINKER:--wrap=${barred})
endforeach()
if(NOT SELFTRACE_SANITIZE AND NOT SELFTRACE_FUZZ)
  target_link_options(selftrace-agent PRIVATE LINKER:-z,defs)
endif()
