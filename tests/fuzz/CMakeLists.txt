# libFuzzer comes with Clang, and finds most with the sanitizers.
if(NOT INNET_SANITIZE OR NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  return()
endif()

# The fuzzers are guided by the paths that they reach in the library.
target_compile_options(innet_compiled PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table)

add_executable(fuzz main.cpp)
target_link_libraries(fuzz PRIVATE innet::compiled)
target_include_directories(fuzz PRIVATE ..)
target_compile_options(fuzz PRIVATE -fsanitize=fuzzer)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)

# Each target is in NAME.cpp. Its test runs it for a moment, from the files in seeds/NAME.
foreach(name catboost control firewall lightgbm model_json onnx packets rows rules settings
    sinc_groups sinc_packets)
  target_sources(fuzz PRIVATE ${name}.cpp)
  file(GLOB seeds ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name}/*)
  list(JOIN seeds "," seeds)
  list(TRANSFORM seeds PREPEND -seed_inputs=)
  add_test(NAME fuzz.${name} COMMAND fuzz --target=${name} -seed=1 -runs=3000 ${seeds})
endforeach()
