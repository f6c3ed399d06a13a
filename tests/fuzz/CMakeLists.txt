# libFuzzer comes with Clang, and finds most with the sanitizers.
if(NOT INNET_SANITIZE OR NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  return()
endif()

# fuzz_NAME, from NAME.cpp. Further arguments are add_executable's.
function(add_fuzzer name)
  add_executable(fuzz_${name} ${ARGN} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE innet::innet)
  target_compile_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

add_fuzzer(lightgbm)
add_fuzzer(model_json)
add_fuzzer(sinc_packets)
add_fuzzer(sinc_groups EXCLUDE_FROM_ALL)
add_test(NAME fuzz.sinc_packets COMMAND fuzz_sinc_packets -seed=1 -runs=10000)
