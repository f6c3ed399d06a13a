find_package(Catch2 REQUIRED)
if(Catch2_VERSION VERSION_LESS 3)
  add_library(catch_main OBJECT support/catch_main.cpp)
  target_link_libraries(catch_main PUBLIC Catch2::Catch2)
  target_compile_features(catch_main PRIVATE cxx_std_20)
  set(catch catch_main)
else()
  set(catch Catch2::Catch2WithMain)
endif()

add_executable(unit_tests
  classify/abv_test.cpp
  classify/classifier_test.cpp
  classify/device_test.cpp
  classify/shadowed_test.cpp
  classify/update_test.cpp
  codegen/microc_test.cpp
  codegen/p4_test.cpp
  codegen/p4_policy_test.cpp
  codegen/sources_test.cpp
  codegen/p4_ifs_test.cpp
  codegen/output_test.cpp
  codegen/tna_test.cpp
  codegen/xdp_test.cpp
  control/diff_test.cpp
  control/formats_test.cpp
  control/headroom_test.cpp
  control/live_test.cpp
  control/update_test.cpp
  core/core_test.cpp
  core/jobs_test.cpp
  driver/compile_test.cpp
  driver/deep_forests_test.cpp
  driver/linear_screen_test.cpp
  engine/device_test.cpp
  engine/engine_test.cpp
  engine/ways_test.cpp
  firewall/firewall_test.cpp
  firewall/minimise_test.cpp
  fixedpoint/fixed_test.cpp
  flow/table_test.cpp
  io/batches_test.cpp
  io/labels_test.cpp
  io/model_file_test.cpp
  io/model_test.cpp
  io/profile_test.cpp
  io/report_test.cpp
  io/rows_test.cpp
  io/rules_test.cpp
  io/text_test.cpp
  io/wire_test.cpp
  mapping/comparisons_test.cpp
  mapping/confidence_test.cpp
  mapping/direct_test.cpp
  mapping/fit_test.cpp
  mapping/henna_test.cpp
  mapping/lookup_test.cpp
  mapping/mlnic_test.cpp
  mapping/planter_test.cpp
  mapping/properties_test.cpp
  mapping/quadtree_test.cpp
  mapping/rules_test.cpp
  models/builder_test.cpp
  net/packet_test.cpp
  pipeline/estimate_test.cpp
  pipeline/graph_test.cpp
  pipeline/lower_test.cpp
  pipeline/placement_test.cpp
  pipeline/schedule_test.cpp
  policy/policy_test.cpp
  schema/q3_13_test.cpp
  support/allocations.cpp
  train/boost_test.cpp
  train/dataset_test.cpp
  train/search_test.cpp
  train/train_test.cpp
  verify/rules_test.cpp
  verify/verify_test.cpp)
innet_link_compiled_first(unit_tests)
target_link_libraries(unit_tests PRIVATE ${catch})
target_include_directories(unit_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(unit_tests PRIVATE INNET_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
# The tests must call the replaced operator new, and not have it inlined.
set_source_files_properties(support/allocations.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_test(NAME unit COMMAND unit_tests)

# For a build with ThreadSanitizer: the files whose tests start threads, and say so in their names.
add_executable(thread_tests EXCLUDE_FROM_ALL classify/update_test.cpp control/live_test.cpp
  core/jobs_test.cpp engine/engine_test.cpp io/batches_test.cpp support/allocations.cpp
  train/search_test.cpp train/train_test.cpp)
target_link_libraries(thread_tests PRIVATE innet::innet ${catch})
target_include_directories(thread_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(thread_tests PRIVATE INNET_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# Writes pipelines that come from no model, for the system tests to run on BMv2.
add_executable(emit_by_hand support/emit_by_hand.cpp)
target_link_libraries(emit_by_hand PRIVATE innet::compiled)
target_include_directories(emit_by_hand PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})

# Builds trees node by node, for the system tests to compare with the libraries that trained them.
add_executable(build_trees support/build_trees.cpp)
target_link_libraries(build_trees PRIVATE innet::compiled)
target_compile_options(build_trees PRIVATE -O0)

# Answers frames on the host, for the system tests to compare with BMv2.
add_executable(answer_frames support/answer_frames.cpp)
target_link_libraries(answer_frames PRIVATE innet::compiled)

add_subdirectory(sinc)
add_subdirectory(fuzz)

set(INNET_TEST_PYTHON "" CACHE FILEPATH "A Python that has tests/requirements.txt")
set(INNET_TEST_FILTER "" CACHE STRING "A pytest -k expression that chooses system tests")
if(INNET_TEST_PYTHON)
  add_test(NAME system
    COMMAND ${INNET_TEST_PYTHON} -m pytest -q -rfEs -p no:cacheprovider "-k=${INNET_TEST_FILTER}"
      tests/system
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  # The models are small, and OpenMP's threads spin while they wait for a busy core.
  set_tests_properties(system PROPERTIES
    ENVIRONMENT "INNET_BUILD_DIR=${PROJECT_BINARY_DIR};OMP_NUM_THREADS=1")
else()
  add_test(NAME system COMMAND ${CMAKE_COMMAND} -E echo
    "Skipped: the system tests need INNET_TEST_PYTHON, which scripts/test sets up")
  set_tests_properties(system PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
endif()
