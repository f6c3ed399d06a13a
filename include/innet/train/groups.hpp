#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <vector>

#include <innet/models/labels.hpp>
#include <innet/train/common/common.hpp>
#include <innet/train/metrics.hpp>

namespace innet::detail::training {

/// The groups that have some of `classes`, with those alone, spelt and ordered as they are there.
/// Throws Error if a class is in two groups or in none.
inline ClassGroups groups_among(const ClassGroups& groups,
                                const std::vector<std::string>& classes) {
  std::map<LabelKey, std::string> group_of;
  for (const auto& [group, members] : groups) {
    for (const auto& name : members) {
      const auto& known = group_of.try_emplace(label_key(name), group).first->second;
      if (known == group) continue;
      fail("class ", quote(name), " is in group ", quote(known), " and again in group ",
           quote(group));
    }
  }
  ClassGroups own;
  for (const auto& name : classes) {
    const auto found = group_of.find(label_key(name));
    if (found == group_of.end()) fail("class ", quote(name), " is in no group");
    own[found->second].push_back(name);
  }
  if (own.size() < 2) fail("all the classes are in one group; a cascade needs two");
  return own;
}

/// `counts` has a row for each true class. See train::confused_groups.
inline ClassGroups cluster_classes(const std::vector<std::string>& classes,
                                   const std::vector<std::vector<std::size_t>>& counts,
                                   std::size_t count) {
  const auto size = classes.size();
  if (size < 2) fail("groups need at least two classes");
  if (count == 0) count = std::max<std::size_t>(2, std::size_t(std::lround(std::sqrt(size))));
  check_between("the number of groups", count, 2, size);

  std::vector mistaken(size, std::vector<double>(size));  // Between two clusters, either way.
  std::map<std::size_t, std::vector<std::size_t>> clusters;
  for (std::size_t a = 0; a < size; ++a) {
    clusters[a] = {a};
    const auto rows = std::accumulate(counts[a].begin(), counts[a].end(), std::size_t{0});
    for (std::size_t b = 0; rows > 0 && b < size; ++b) {
      mistaken[a][b] = mistaken[b][a] += share(counts[a][b], rows);
    }
  }
  // One large group would leave the second stage with the whole problem.
  const auto roomy = (3 * size + 2 * count - 1) / (2 * count);
  while (clusters.size() > count) {
    std::pair<std::size_t, std::size_t> closest;
    std::pair most{false, -1.0};
    for (auto a = clusters.begin(); a != clusters.end(); ++a) {
      for (auto b = std::next(a); b != clusters.end(); ++b) {
        // Of clusters that are never mistaken for each other, the smallest are joined.
        const auto pairs = a->second.size() * b->second.size();
        const std::pair link{a->second.size() + b->second.size() <= roomy,
                             share(mistaken[a->first][b->first] + 1e-9, pairs)};
        if (link > most) closest = {a->first, b->first};
        most = std::max(most, link);
      }
    }
    const auto [kept, joined] = closest;
    for (std::size_t k = 0; k < size; ++k)
      mistaken[k][kept] = mistaken[kept][k] += mistaken[joined][k];
    clusters[kept].insert(clusters[kept].end(), clusters[joined].begin(), clusters[joined].end());
    clusters.erase(joined);
  }

  ClassGroups groups;
  for (auto& [first, members] : clusters) {
    std::sort(members.begin(), members.end());
    auto& own = groups[concat("like ", classes[first])];
    for (const auto k : members) own.push_back(classes[k]);
  }
  return groups;
}

}  // namespace innet::detail::training

namespace innet::train {

/// Puts classes that a model mistakes for each other in one group, by average linkage, so that a
/// cascade's first stage has the easy question. A group is named "like" its first class.
/// None grows past 1.5 times the mean size while another pair can be joined.
/// A `count` of 0 is the square root of the number of classes.
inline ClassGroups confused_groups(const Confusion& confusion, std::size_t count = 0) {
  auto classes = confusion.classes();
  classes.resize(confusion.counts().empty() ? 0 : confusion.counts()[0].size());
  return detail::training::cluster_classes(classes, confusion.counts(), count);
}

}  // namespace innet::train
