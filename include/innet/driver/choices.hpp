#pragma once

#include <array>
#include <utility>

#include <innet/driver/map.hpp>
#include <innet/train/options.hpp>

/// The words by which the command and the Python package know the values of options.
namespace innet::choices {

template <class Value, std::size_t Count>
using Words = std::array<std::pair<const char*, Value>, Count>;

inline constexpr Words<Mapping, 4> mapping{{{"encode", Mapping::encode},
                                            {"lookup", Mapping::lookup},
                                            {"direct", Mapping::direct},
                                            {"paths", Mapping::paths}}};

inline constexpr Words<MatchKind, 2> match{
    {{"range", MatchKind::range}, {"ternary", MatchKind::ternary}}};

inline constexpr Words<planter::Decision, 4> decision{
    {{"sum", planter::Decision::sum},
     {"labels", planter::Decision::labels},
     {"votes", planter::Decision::votes},
     {"certainty", planter::Decision::certainty}}};

inline constexpr Words<Priority, 2> priority{{{"low", Priority::low}, {"high", Priority::high}}};

inline constexpr Words<Access, 2> access{{{"allow", Access::allow}, {"deny", Access::deny}}};

inline constexpr Words<PrefixSide, 3> prefixes{{{"source", PrefixSide::source},
                                                {"destination", PrefixSide::destination},
                                                {"either", PrefixSide::either}}};

inline constexpr Words<ConnectionState, 5> state{{{"new", ConnectionState::fresh},
                                                  {"established", ConnectionState::established},
                                                  {"related", ConnectionState::related},
                                                  {"invalid", ConnectionState::invalid},
                                                  {"untracked", ConnectionState::untracked}}};

inline constexpr Words<train::Scale, 3> scale{{{"standard", train::Scale::standard},
                                               {"minmax", train::Scale::minmax},
                                               {"none", train::Scale::none}}};

inline constexpr Words<train::Criterion, 2> criterion{
    {{"gini", train::Criterion::gini}, {"entropy", train::Criterion::entropy}}};

inline constexpr Words<Link, 3> activation{
    {{"identity", Link::identity}, {"relu", Link::relu}, {"tanh", Link::tanh}}};

}  // namespace innet::choices
