cmake_minimum_required(VERSION 3.20)
project(kernel_log CXX)

add_library(kernel_log MODULE kernel_log.cpp)
target_compile_features(kernel_log PRIVATE cxx_std_17)

# Without ROCm the tool takes hsalab_sdk.h, and finds its functions in whichever library has loaded it.
find_package(rocprofiler-sdk QUIET PATHS /opt/rocm)
if(rocprofiler-sdk_FOUND)
  target_link_libraries(kernel_log PRIVATE rocprofiler-sdk::rocprofiler-sdk)
endif()

enable_testing()
find_program(HSALAB hsalab REQUIRED)
add_test(NAME conform
  COMMAND ${HSALAB} conform $<TARGET_FILE:kernel_log>
          --records "cat kernels.csv" --kinds kernel,copy --junit conform.xml)
