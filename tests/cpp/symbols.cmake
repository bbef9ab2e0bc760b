# Fails unless all of a build's code lies in its own namespace, and all of Eigen's outside it.
function(namespaces_in library result)
  execute_process(COMMAND "${nm}" "${library}" OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "6lowdim|9lowdim_v[0-9]|15lowdim_baseline|5Eigen" found "${symbols}")
  list(REMOVE_DUPLICATES found)
  list(TRANSFORM found REPLACE "^[0-9]+" "")
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

namespaces_in("${core}" in_core)
namespaces_in("${eigen}" in_eigen)
if(NOT in_core STREQUAL "lowdim_${level}" OR NOT in_eigen STREQUAL "Eigen")
  message(FATAL_ERROR "The build ${level} has symbols of ${in_core}, and by_eigen of ${in_eigen}.")
endif()
