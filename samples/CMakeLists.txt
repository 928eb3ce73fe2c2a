set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/samples)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/samples)

add_executable(primes native/primes.c)

# Interop.dll finds it when built into the same folder.
add_library(editdistance SHARED interop/edit_distance.c)

add_executable(checkout embed/checkout.c)
target_link_libraries(checkout PRIVATE selftrace-loader)
set_target_properties(checkout PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
