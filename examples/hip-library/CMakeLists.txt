cmake_minimum_required(VERSION 3.20)
project(scale CXX)
set(CMAKE_CXX_STANDARD 17)

# The compiler is hipcc. gfx90a is the mock's default GPU, the MI210.
set(GPU_TARGET gfx90a CACHE STRING "The GPU to build for")
add_compile_options(--offload-arch=${GPU_TARGET})
add_link_options(--offload-arch=${GPU_TARGET})

add_library(scale SHARED scale.cpp)

find_package(GTest REQUIRED)
add_executable(scale_test scale_test.cpp)
target_link_libraries(scale_test PRIVATE scale GTest::gtest_main)

enable_testing()
include(GoogleTest)
option(USE_HSALAB "Run the tests on simulated GPUs" OFF)
if(USE_HSALAB)
  find_program(HSALAB hsalab REQUIRED)
  set(launcher ${HSALAB} run --skip-unsupported --)
  # CMake reads the first from 3.29 on, and the second before.
  set_target_properties(scale_test PROPERTIES TEST_LAUNCHER "${launcher}" CROSSCOMPILING_EMULATOR "${launcher}")
endif()
gtest_discover_tests(scale_test DISCOVERY_TIMEOUT 60 PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
