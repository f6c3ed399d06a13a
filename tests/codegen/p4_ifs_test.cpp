#include <sstream>

#include <innet/codegen/p4_ifs.hpp>
#include <innet/mapping/nested_ifs.hpp>
#include <innet/verify/verify.hpp>

#include "support/catch.hpp"
#include "support/models.hpp"

using namespace innet;
using namespace support;

TEST_CASE("nested ifs are proved to be their tree, and a wrong one is not") {
  for (unsigned seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    const auto model = random_model(seed, {.types = {"u4", "i20", "f32"},
                                           .rule = static_cast<TreeRule>(seed / 3 % 3),
                                           .trees = 1,
                                           .depth = 6});
    REQUIRE(verify(model, as_tables(nested_ifs(model))).status == Verdict::Status::exact);
  }
  const Model model(stump({"u8"}, 9.5));
  auto ifs = nested_ifs(model);
  ifs.root.keys = {0, 11};
  REQUIRE(verify(model, as_tables(ifs)).counterexample.value().row == Row{10});
}

TEST_CASE("an if repeats no comparison of those around it") {
  auto tree = stump({"u8"}, 9.5);
  auto& nodes = tree.trees[0].nodes;
  nodes.insert(nodes.end(), {nodes[1], nodes[2]});
  nodes[2] = {{0, {20, 30, 40}, false, 3, 4}};
  std::ostringstream out;
  emit_p4_ifs_control(out, nested_ifs(Model(tree)), {"own"});
  REQUIRE_THAT(out.str(), says("control own_model(in own_features_t features,"));
  REQUIRE_THAT(out.str(), says(R"(
        if (v_key_f0 <= 9) {
            v_label = 0;
        } else {
            if (v_key_f0 <= 20 || (v_key_f0 >= 31 && v_key_f0 <= 40)) {
                v_label = 0;
            } else {
                v_label = 1;
            }
        }
        result.label = (bit<32>) v_label;
)"));
}

TEST_CASE("what nested ifs cannot hold is refused before anything is written") {
  REQUIRE_THROWS_WITH(nested_ifs(random_model(1, {})), says("one tree, not 4 trees"));
  REQUIRE_THROWS_WITH(nested_ifs(random_model(1, {.rule = TreeRule::values, .trees = 1})),
                      says("not a regressor"));

  std::ostringstream out;
  const auto stump_ifs = nested_ifs(Model(stump({"u8"}, 9.5)));
  const auto grown = [&](int levels, bool both_sides) {
    auto ifs = stump_ifs;
    while (--levels > 0) {
      auto above = stump_ifs.root;
      if (both_sides) above.sides[0] = ifs.root;
      above.sides[1] = std::move(ifs.root);
      ifs.root = std::move(above);
    }
    return ifs;
  };
  REQUIRE_THROWS_WITH(emit_p4_ifs(out, grown(257, false)), says("limit of 256 levels"));
  REQUIRE_THROWS_WITH(emit_p4_ifs(out, grown(13, true)), says("limit of 4096 leaves"));
  REQUIRE_THROWS_WITH(emit_p4_ifs(out, stump_ifs, {"a b"}), says("begin with a letter"));
  REQUIRE(out.str().empty());
  REQUIRE_NOTHROW(emit_p4_ifs(out, grown(256, false)));
}
