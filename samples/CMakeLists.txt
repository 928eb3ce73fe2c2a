set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/samples)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/samples)

add_executable(primes native/primes.c)

# Interop.dll finds it when built into the same folder.
add_library(editdistance SHARED interop/edit_distance.c)
