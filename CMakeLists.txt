cmake_minimum_required(VERSION 3.21)
project(lowdim LANGUAGES CXX)

option(LOWDIM_PYTHON "Build the Python modules" OFF)
option(LOWDIM_TESTS "Build the C++ tests" OFF)
option(LOWDIM_WERROR "Treat warnings as errors" OFF)

if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
  message(FATAL_ERROR "lowdim needs the vector extensions of GCC or Clang. On Windows, set CMAKE_GENERATOR=Ninja, "
                      "and CXX=g++ for MinGW-w64 or CXX=clang-cl.")
endif()

set(processor "${CMAKE_SYSTEM_PROCESSOR}")
if(CMAKE_OSX_ARCHITECTURES)
  set(processor "${CMAKE_OSX_ARCHITECTURES}")
endif()
if(processor MATCHES "^(x86_64|AMD64)$")
  set(LOWDIM_LEVELS "baseline;v3;v4" CACHE STRING "Instruction-set levels to build, slowest first")
else()
  set(LOWDIM_LEVELS "baseline" CACHE STRING "Instruction-set levels to build, slowest first")
endif()
set(flags_baseline "")
set(flags_v3 -march=x86-64-v3)
set(flags_v4 -march=x86-64-v4)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
include_directories(cpp)

# Without contraction, a formula rounds the same way wherever it is inlined.
set(options -Wall -Wextra -ffp-contract=off -fno-math-errno -fno-trapping-math -fopenmp-simd)
if(MSVC)
  list(TRANSFORM options PREPEND "/clang:")
endif()
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  # `omp simd` is a hint, and a loop that does not take it is still right.
  list(APPEND options -Wno-pass-failed)
elseif(MINGW)
  # GCC does not align the stack for vectors of 32 bytes on Windows (its bug 54412).
  list(APPEND options -Wa,-muse-unaligned-vector-move -Wa,-mbig-obj)
elseif(processor STREQUAL "aarch64")
  list(APPEND options -Wno-psabi)
endif()
add_compile_options(${options} $<$<BOOL:${LOWDIM_WERROR}>:-Werror>)
if(MINGW)
  # Python does not look for the compiler's libraries beside the compiler.
  add_link_options(-static)
endif()

find_package(Threads REQUIRED)
if(LOWDIM_PYTHON)
  find_package(Python 3.14 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 REQUIRED CONFIG)
else()
  find_package(Python COMPONENTS Interpreter)
endif()
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c
          "from importlib.metadata import distribution; print(distribution('cmeel-eigen').locate_file('cmeel.prefix'))"
  OUTPUT_VARIABLE eigen_prefix OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(Eigen3 3.4 REQUIRED CONFIG HINTS "${eigen_prefix}")

# For what is not hot: it compiles much faster.
function(optimize_lightly target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endfunction()

add_library(by_eigen STATIC cpp/by_eigen/by_eigen.cpp)
target_link_libraries(by_eigen PRIVATE Eigen3::Eigen)
# GCC 12 sees uninitialized values inside Eigen's product kernels that are not there.
target_compile_options(by_eigen PRIVATE $<$<CONFIG:Release>:-O2> $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

# A folder compiles as one unit, in less than half the time. So private names must differ within a folder.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS cpp/lowdim/*.cpp)
foreach(source IN LISTS core_sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME folder)
  set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${folder})
endforeach()

# Each build has a namespace of its own, and whatever links to it gets its flags. So the linker never has two
# instruction sets' copies of an inline function to choose from.
foreach(level IN LISTS LOWDIM_LEVELS)
  add_library(core_${level} STATIC ${core_sources})
  set_target_properties(core_${level} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  target_compile_definitions(core_${level} PUBLIC lowdim=lowdim_${level})
  target_compile_options(core_${level} PUBLIC ${flags_${level}})
  target_link_libraries(core_${level} PUBLIC by_eigen Threads::Threads)
endforeach()

if(LOWDIM_PYTHON)
  file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  list(FILTER binding_sources EXCLUDE REGEX "/cpu\\.cpp$")
  foreach(level IN LISTS LOWDIM_LEVELS)
    pybind11_add_module(_${level} NO_EXTRAS ${binding_sources})
    set_target_properties(_${level} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    target_compile_definitions(_${level} PRIVATE LOWDIM_MODULE=_${level})
    target_link_libraries(_${level} PRIVATE core_${level})
    optimize_lightly(_${level})
    install(TARGETS _${level} DESTINATION lowdim/_native)
  endforeach()

  pybind11_add_module(_lowdim_cpu NO_EXTRAS cpp/bindings/cpu.cpp cpp/lowdim/runtime/system.cpp)
  string(REPLACE ";" " " level_names "${LOWDIM_LEVELS}")
  target_compile_definitions(_lowdim_cpu PRIVATE LOWDIM_LEVELS="${level_names}"
                             LOWDIM_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
  target_link_libraries(_lowdim_cpu PRIVATE Threads::Threads)
  optimize_lightly(_lowdim_cpu)
  install(TARGETS _lowdim_cpu DESTINATION lowdim/_native)
endif()

if(LOWDIM_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
