# Further arguments go to the program.
function(add_example name expected_output)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE innet::compiled)
  add_test(NAME example.${name}
    COMMAND ${CMAKE_COMMAND} "-DCOMMAND=$<TARGET_FILE:${name}>;${ARGN}"
      "-DEXPECTED=${expected_output}" -P ${PROJECT_SOURCE_DIR}/cmake/expect_output.cmake
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

add_example(compile "equivalent: within epsilon"
  examples/traffic/model.json xdp ${CMAKE_CURRENT_BINARY_DIR}/xdp examples/traffic/schema.json)
add_example(tree_to_p4 "a DNS query is class 1")
add_example(new_model "a SYN with a TTL of 255 is suspicious")
add_example(mlnic "5 copies of 7 engines" ${CMAKE_CURRENT_BINARY_DIR}/microc)
add_example(henna "it fits 25% of tofino1")
add_example(classify_packets "position 2, priority 20, and then priority 15")
add_example(sinc_all_reduce "the workers have 1.5 1.5 1.5")
set_target_properties(sinc_all_reduce PROPERTIES LINK_LIBRARIES innet::innet) # Nothing to compile.

# Catch2 2 need not come with a compiled main, so this borrows that of the tests.
find_package(Catch2 REQUIRED)
add_example(mapping_test "All tests passed")
if(Catch2_VERSION VERSION_LESS 3)
  target_link_libraries(mapping_test PRIVATE catch_main)
else()
  target_link_libraries(mapping_test PRIVATE Catch2::Catch2WithMain)
endif()

# It needs a switch, so tests/system/test_control_switch.py runs it.
add_executable(controller controller.cpp)
target_link_libraries(controller PRIVATE innet::compiled)

# These are timed, and so optimised. tests/system/test_udp.py runs them.
foreach(side server client)
  add_executable(udp_${side} udp/${side}.cpp)
  target_link_libraries(udp_${side} PRIVATE innet::compiled)
  if(NOT INNET_SANITIZE) # Optimising would then take minutes.
    target_compile_options(udp_${side} PRIVATE -O1)
  endif()
endforeach()

# It reads the events of a running program, so tests/system/test_tutorial.py runs it.
add_executable(second_opinion second_opinion.cpp)
target_link_libraries(second_opinion PRIVATE innet::compiled)

# It needs gRPC and a switch, so tests/system/test_deploy.py runs it.
if(TARGET PkgConfig::INNET_GRPC)
  add_executable(live_switch live_switch.cpp)
  target_link_libraries(live_switch PRIVATE innet::compiled PkgConfig::INNET_GRPC)
endif()
