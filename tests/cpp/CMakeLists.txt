file(GLOB test_sources CONFIGURE_DEPENDS test_*.cpp)

foreach(level IN LISTS LOWDIM_LEVELS)
  add_test(NAME symbols_${level}
           COMMAND "${CMAKE_COMMAND}" "-Dnm=${CMAKE_NM}" -Dlevel=${level} -Dcore=$<TARGET_FILE:core_${level}>
                   -Deigen=$<TARGET_FILE:by_eigen> -P "${CMAKE_CURRENT_SOURCE_DIR}/symbols.cmake")

  # A test program has its build's instructions throughout, so it exists only where they can run.
  if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    continue()
  elseif(NOT level STREQUAL "baseline")
    try_run(refusal_${level} compiled "${CMAKE_CURRENT_BINARY_DIR}/can_run"
            SOURCES "${CMAKE_CURRENT_SOURCE_DIR}/can_run.cpp" "${PROJECT_SOURCE_DIR}/cpp/lowdim/runtime/system.cpp"
            CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${PROJECT_SOURCE_DIR}/cpp" LINK_LIBRARIES Threads::Threads
            LINK_OPTIONS $<$<PLATFORM_ID:Windows>:-static> ARGS ${level})
    if(refusal_${level} EQUAL 77)
      message(STATUS "This processor cannot run the tests of ${level}")
      continue()
    endif()
  endif()
  add_executable(test_${level} main.cpp ${test_sources})
  set_target_properties(test_${level} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(test_${level} PRIVATE core_${level})
  optimize_lightly(test_${level})
  add_test(NAME core_${level} COMMAND test_${level})
endforeach()

# This machine's Python headers serve to compile the bindings for a port, though not to link them.
if(PORT MATCHES "clang|macos")
  execute_process(COMMAND "${Python_EXECUTABLE}" -m pybind11 --includes OUTPUT_VARIABLE includes)
  string(REGEX MATCHALL "/[^ \n]+" includes "${includes}")
  file(GLOB binding_sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/cpp/bindings/*.cpp")
  list(FILTER binding_sources EXCLUDE REGEX "/cpu\\.cpp$")
  add_library(bindings OBJECT ${binding_sources})
  set_target_properties(bindings PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(bindings SYSTEM PRIVATE ${includes})
  target_compile_definitions(bindings PRIVATE LOWDIM_MODULE=_baseline)
  target_compile_options(bindings PRIVATE -O0)
endif()
