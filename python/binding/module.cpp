// innet._core, which passes Python's values to the driver. python/innet/_core.pyi has its types.
#include "answers.hpp"
#include "programs.hpp"
#include "sources.hpp"

namespace innet::python {
namespace {

void raise_in_python(const std::exception_ptr& thrown, void* /*unused*/) try {
  std::rethrow_exception(thrown);
} catch (const Unproved& unproved) {
  const nb::object kind = error_class("Unproved");
  const nb::object verdict = nb::module_::import_("innet").attr("Verdict");
  const auto members = verdict_members(unproved.verdict, unproved.summary);
  PyErr_SetObject(kind.ptr(), kind(to_python(unproved.what()), verdict(**members)).ptr());
} catch (const Error& error) {
  PyErr_SetObject(error_class("Error").ptr(), to_python(error.what()).ptr());
}

}  // namespace
}  // namespace innet::python

NB_MODULE(_core, module) {
  using namespace innet::python;
  nb::set_leak_warnings(false);  // It would report the models that daemon threads still hold.
  nb::register_exception_translator(raise_in_python);
  module.attr("version") = INNET_VERSION;
  add_source(module);
  add_loaders(module);
  add_host_model(module);
  add_packets(module);
  add_programs(module);
}
