include(${PROJECT_SOURCE_DIR}/cmake/test_programs.cmake)
add_test_programs(bench_)
