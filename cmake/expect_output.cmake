# cmake -DCOMMAND=... -DEXPECTED=... -P expect_output.cmake
# Passes if the command exits with 0 and prints the text. CTest's own PASS_REGULAR_EXPRESSION
# ignores the exit status.
execute_process(COMMAND ${COMMAND} RESULT_VARIABLE status OUTPUT_VARIABLE text ERROR_VARIABLE text)
string(FIND "${text}" "${EXPECTED}" place)
if(NOT status STREQUAL "0" OR place EQUAL -1)
  message(FATAL_ERROR "Expected status 0 and \"${EXPECTED}\". Got ${status} and:\n${text}")
endif()
