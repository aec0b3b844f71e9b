cmake_minimum_required(VERSION 3.20)
project(kernel_log CXX)

# A tool needs the headers alone. It calls the runtime through the table that it is given.
find_path(HSA_INCLUDE_DIR hsa_api_trace.h PATHS /opt/rocm PATH_SUFFIXES hsa include/hsa REQUIRED)
set(ROCM_RELEASE "" CACHE STRING "The ROCm release of those headers, such as 6.3")
if(NOT ROCM_RELEASE)
  message(FATAL_ERROR "Say which release the headers in ${HSA_INCLUDE_DIR} are of, as in -DROCM_RELEASE=6.3")
endif()

add_library(kernel_log SHARED kernel_log.cpp)
target_compile_features(kernel_log PRIVATE cxx_std_17)
target_include_directories(kernel_log SYSTEM PRIVATE ${HSA_INCLUDE_DIR})
# The runtime unloads a tool while the tool's own hsa_shut_down is still on the stack.
target_link_options(kernel_log PRIVATE LINKER:-z,nodelete)

enable_testing()
find_program(HSALAB hsalab REQUIRED)
add_test(NAME conform
  COMMAND ${HSALAB} conform $<TARGET_FILE:kernel_log> --rocm ${ROCM_RELEASE}
          --records "cat kernels.csv" --kinds kernel --junit conform.xml)
