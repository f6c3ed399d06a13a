// Writes main.p4 and commands.txt for every_step() into the current directory.
#include <fstream>
#include <iostream>

#include <innet/codegen/p4.hpp>

#include "support/every_step.hpp"

int main() try {
  std::ofstream program("main.p4");
  std::ofstream commands("commands.txt");
  innet::emit_p4(program, support::every_step());
  innet::emit_bmv2_commands(commands, support::every_step());
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
