selftrace_private_library(lz4 liblz4 liblz4.a)

selftrace_library(st_base base)

selftrace_library(st_nettrace nettrace)
target_link_libraries(st_nettrace PUBLIC st_base)

selftrace_library(st_ipc ipc)
target_link_libraries(st_ipc PUBLIC st_base)
