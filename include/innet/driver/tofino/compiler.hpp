#pragma once

#include <fstream>
#include <map>
#include <string>
#include <vector>

#include <innet/driver/compiler_options.hpp>
#include <innet/driver/tofino/assembly.hpp>
#include <innet/driver/tofino/process.hpp>
#include <innet/pipeline/fit.hpp>

namespace innet::detail {

/// Asks p4c's Tofino back end whether programs fit, until one does.
class TofinoCompiler {
 public:
  /// Throws Error if there is no compiler, or none for such a switch.
  TofinoCompiler(const CompilerOptions& options, Profile profile)
      : options_(options), profile_(std::move(profile)) {
    if (!(options.seconds > 0) || options.tries == 0)
      fail("the compiler needs a time limit above 0, and at least one try");
    if (profile_.stages > Profile::tofino2().stages)
      fail("--run-compiler needs the profile of a Tofino, not ", quote(profile_.name));
    const auto found = find_on_path(name);
    if (!found) fail("--run-compiler needs ", name, ", the Tofino back end of p4c, on PATH");
    path_ = *found;
  }

  /// Whether the compiler places this text of main.p4. Throws Error once the tries are spent.
  bool places(const std::string& program) {
    if (const auto known = answers_.find(program); known != answers_.end()) return known->second;
    const auto refusal = run(program);
    if (!refusal.empty()) refusals_.push_back(refusal);
    if (refusals_.size() == options_.tries) give_up();
    return answers_[program] = refusal.empty();
  }

  /// What the program takes, which is the last that was tried. Throws Error if it is refused.
  Fit::Compiled figures_for(const std::string& program) {
    if (!places(program)) give_up();
    used_.refused = refusals_.size();
    return used_;
  }

 private:
  static constexpr std::string_view name = "p4c-barefoot";

  [[noreturn]] void give_up() const {
    fail(name, " refuses ",
         refusals_.size() == 1 ? "the program" : concat(refusals_.size(), " layouts, the first"),
         ": ", refusals_[0]);
  }

  /// Returns why the program is refused, or nothing.
  std::string run(const std::string& program) {
    const Workshop workshop;
    const auto source = workshop.path() / "main.p4";
    if (!(std::ofstream(source) << program << std::flush))
      fail(source.string(), ": cannot be written: ", last_system_error());
    const bool is_first_chip = profile_.stages <= Profile::tofino1().stages;
    std::vector<std::string> words{path_,
                                   "--target",
                                   is_first_chip ? "tofino" : "tofino2",
                                   "--arch",
                                   is_first_chip ? "tna" : "t2na",
                                   "--std",
                                   "p4-16",
                                   "-o",
                                   "out",
                                   "main.p4"};
    if (const auto folder = environment_variable("INNET_TOFINO_INCLUDE"); !folder.empty())
      words.push_back("-I" + std::filesystem::absolute(folder).string());

    const auto status = workshop.run(std::move(words), "log", options_.seconds);
    if (!status) return concat("it did not end within ", options_.seconds, " seconds");
    if (*status != 0) return cause_of(*status, workshop.path() / "log");
    // It exits with 0 for a program that needs more stages than the chip has.
    std::ifstream assembly(workshop.path() / "out" / "pipe" / "main.bfa");
    used_ = read_assembly(assembly);
    return used_.stages == 0 ? "it wrote no stages" : excess();
  }

  static std::string cause_of(int status, const std::filesystem::path& log) {
    std::ifstream in(log);
    for (std::string line; std::getline(in, line);) {
      for (const std::string_view mark : {"error: ", "Compiler Bug", "compiler error"}) {
        const auto at = line.find(mark);
        if (at != std::string::npos) return line.substr(mark.ends_with(' ') ? at : 0, 300);
      }
    }
    return WIFSIGNALED(status) ? concat("it was ended by signal ", WTERMSIG(status))
                               : concat("it exited with ", WEXITSTATUS(status));
  }

  std::string excess() const {
    const auto over = [&](std::size_t used, std::size_t room, std::string_view unit) {
      return used > room ? concat("it takes ", used, unit, ", and ", profile_.name, " has ", room)
                         : "";
    };
    const auto stages = profile_.stages;
    const auto tcam = std::min(profile_.tcam_blocks * stages, profile_.total_tcam_blocks);
    for (const auto& text :
         {over(used_.stages, stages, " stages"), over(used_.tcam_blocks, tcam, " blocks of TCAM"),
          over(used_.sram_blocks, profile_.sram_blocks * stages, " blocks of SRAM")}) {
      if (!text.empty()) return text;
    }
    return {};
  }

  CompilerOptions options_;
  Profile profile_;
  std::string path_;
  std::map<std::string, bool> answers_;  ///< Two layouts can give one program.
  std::vector<std::string> refusals_;
  Fit::Compiled used_;
};

}  // namespace innet::detail
