selftrace_private_library(lz4 liblz4 liblz4.a)

selftrace_library(st_base base)

selftrace_source_folders(folders)
list(REMOVE_ITEM folders base)
selftrace_library(st_lib ${folders})
target_link_libraries(st_lib PUBLIC st_base)
