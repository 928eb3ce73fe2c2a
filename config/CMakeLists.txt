selftrace_private_library(inih inih libinih.a)

selftrace_library(st_config .)
target_link_libraries(st_config PUBLIC st_lib PRIVATE inih)
