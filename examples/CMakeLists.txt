add_executable(tree_to_p4 tree_to_p4.cpp)
target_link_libraries(tree_to_p4 PRIVATE innet::innet)
target_compile_options(tree_to_p4 PRIVATE -O0) # It runs for a moment, and includes everything.
add_test(NAME example.tree_to_p4 COMMAND tree_to_p4 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(example.tree_to_p4 PROPERTIES PASS_REGULAR_EXPRESSION "a DNS query is class 1")
