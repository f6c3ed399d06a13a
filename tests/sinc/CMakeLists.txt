# Apart from the other unit tests, whose using-directives would clash with these in a unity build.
add_executable(sinc_tests clients_test.cpp codec_test.cpp floats_test.cpp proxy_test.cpp
  restart_test.cpp socket_test.cpp switch_test.cpp ../support/allocations.cpp)
target_link_libraries(sinc_tests PRIVATE innet::innet ${catch})
target_include_directories(sinc_tests PRIVATE ..)
target_compile_definitions(sinc_tests PRIVATE INNET_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
set_source_files_properties(../support/allocations.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_test(NAME sinc COMMAND sinc_tests)

# The programs that tests/system/test_sinc*.py drive.
foreach(program frames host puppet)
  add_executable(sinc_${program} ${program}.cpp)
  target_link_libraries(sinc_${program} PRIVATE innet::innet)
endforeach()
