#pragma once

#include <optional>
#include <vector>

#include <innet/sinc/detail/kernels.hpp>
#include <innet/sinc/group.hpp>

namespace innet::sinc {
namespace detail {

class Function;

/// A reduction has `first` and `rest`, an update has `update`, and the joins and EPOCH have none.
struct Definition {
  std::uint32_t id = 0;
  ByType<Combine> first{};
  ByType<Combine> rest{};
  ByType<Update> update{};
};

template <class Rule>
concept Stateless = std::is_empty_v<Rule> && std::default_initializable<Rule>;

}  // namespace detail

/// What a switch can compute: the draft's 22 operations, and any of the user's.
/// Sums, differences and products wrap, in two's complement for the signed types.
class Operations {
 public:
  /// Throws Error if the processor cannot run `kernel`. By default it is the fastest.
  explicit Operations(std::optional<Kernel> kernel = std::nullopt) {
    const Kernel chosen = innet::detail::choose_kernel(kernel);
    reorder_ = detail::fast_combines<detail::Replace>(chosen);
    add_reductions(chosen);
    add_updates();
  }

  /// `rule(total, value)` gives the next total, from the first value to arrive. Values arrive in
  /// any order. It is a lambda with no captures that takes all four types, and must not throw.
  /// Throws Error if `code` is below Operation::first_custom, or is taken.
  template <detail::Stateless Rule>
  void add_reduction(Operation code, Rule /*rule*/) {
    add_custom({static_cast<std::uint32_t>(code), reorder_, detail::combines<Rule, true>});
  }

  /// The same, where `rule(old, operand)` gives a key's new value.
  template <detail::Stateless Rule>
  void add_update(Operation code, Rule /*rule*/) {
    add_custom({static_cast<std::uint32_t>(code), {}, {}, detail::updates<Rule, false, true>});
  }

 private:
  friend detail::Function;

  const detail::Definition* find(Operation code) const {
    const auto id = static_cast<std::uint32_t>(code);
    return id - 1 < standard_.size() ? &standard_[id - 1] : detail::find_id(custom_, id);
  }

  detail::Definition& standard(Operation code) {
    return standard_[static_cast<std::size_t>(code) - 1];
  }

  void add_custom(const detail::Definition& definition) {
    constexpr auto first = static_cast<std::uint32_t>(Operation::first_custom);
    detail::check_range("a custom operation's code", definition.id, first, 0xffff);
    if (detail::find_id(custom_, definition.id) != nullptr) {
      detail::fail("operation ", definition.id, " is already defined");
    }
    detail::set_id(custom_, definition);
  }

  /// A logical reduction turns even the first value into 0 or 1. An ordered one needs the sign.
  void add_reductions(Kernel kernel) {
    const auto plain = [&]<class Rule>(Operation code, Rule /*rule*/) {
      standard(code) = {.first = reorder_, .rest = detail::combines<Rule>};
    };
    const auto ordered = [&]<class Rule>(Operation code, Rule /*rule*/) {
      standard(code) = {.first = reorder_, .rest = detail::combines<Rule, true>};
    };
    constexpr auto truth = [](auto /*total*/, auto b) { return b != 0; };
    const auto logical = [&]<class Rule>(Operation code, Rule /*rule*/) {
      standard(code) = {.first = detail::combines<decltype(truth)>, .rest = detail::combines<Rule>};
    };
    ordered(Operation::max, [](auto a, auto b) { return a < b ? b : a; });
    ordered(Operation::min, [](auto a, auto b) { return a < b ? a : b; });
    standard(Operation::sum) = {.first = reorder_,
                                .rest = detail::fast_combines<detail::Add>(kernel)};
    plain(Operation::product, [](auto a, auto b) { return a * b; });
    plain(Operation::bitwise_and, [](auto a, auto b) { return a & b; });
    plain(Operation::bitwise_or, [](auto a, auto b) { return a | b; });
    plain(Operation::bitwise_xor, [](auto a, auto b) { return a ^ b; });
    logical(Operation::logical_and, [](auto a, auto b) { return a != 0 && b != 0; });
    logical(Operation::logical_or, [](auto a, auto b) { return a != 0 || b != 0; });
    logical(Operation::logical_xor, [](auto a, auto b) { return (a != 0) != (b != 0); });
  }

  void add_updates() {
    const auto always = [&]<class Rule>(Operation code, Rule /*rule*/) {
      standard(code) = {.update = detail::updates<Rule>};
    };
    const auto if_equal = [&]<class Rule>(Operation code, Rule /*rule*/) {
      standard(code) = {.update = detail::updates<Rule, true>};
    };
    constexpr auto subtract = [](auto a, auto b) { return a - b; };
    always(Operation::write, detail::Replace{});
    always(Operation::read, [](auto a, auto /*operand*/) { return a; });
    always(Operation::erase, [](auto /*old*/, auto /*operand*/) { return 0U; });
    if_equal(Operation::compare_swap, detail::Replace{});
    if_equal(Operation::compare_add, detail::Add{});
    if_equal(Operation::compare_subtract, subtract);
    always(Operation::fetch_add, detail::Add{});
    always(Operation::fetch_subtract, subtract);
    always(Operation::fetch_or, [](auto a, auto b) { return a | b; });
    always(Operation::fetch_and, [](auto a, auto b) { return a & b; });
    always(Operation::fetch_nand, [](auto a, auto b) { return ~(a & b); });
    always(Operation::fetch_xor, [](auto a, auto b) { return a ^ b; });
  }

  detail::ByType<detail::Combine> reorder_{};
  std::array<detail::Definition, operation_names.size() - 1> standard_{};
  std::vector<detail::Definition> custom_;
};

}  // namespace innet::sinc
