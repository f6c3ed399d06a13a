#pragma once

#include <filesystem>

#include <innet/io/detail/file.hpp>
#include <innet/io/detail/json.hpp>
#include <innet/schema/schema.hpp>

namespace innet {

/// Reads `{"features": [{"name": "dport", "type": "u16", "field": "l4.dstport"}, ...]}`.
/// Throws Error, naming the file, the place and the cause.
inline Schema load_schema(const std::filesystem::path& path) {
  return detail::at_place(path.string(), [&] {
    const auto document = detail::parse_json(detail::read_file(path));
    const auto features = detail::JsonView(document)["features"];
    Schema schema;
    for (std::size_t f = 0; f < features.size(); ++f) {
      const auto json = features[f];
      const auto name = json["name"].as<std::string>();
      const auto type = json["type"].as<std::string>();
      const auto field = json.find("field");
      schema.features.push_back({name,
                                 detail::at_place(detail::concat("feature ", detail::quote(name)),
                                                  [&] { return FeatureType(type); }),
                                 field ? detail::fold_name(field->as<std::string>()) : ""});
      json.allow_only({"name", "type", "field", "min", "max", "description"});
      if (json.find("min") || json.find("max")) {
        schema.features.back().range = {json["min"].as<double>(), json["max"].as<double>()};
      }
    }
    detail::validate(schema);
    return schema;
  });
}

}  // namespace innet
