#pragma once

#include <filesystem>
#include <optional>
#include <ostream>
#include <string>

#include <innet/core/api.hpp>
#include <innet/io/schema.hpp>
#include <innet/models/model.hpp>

namespace innet {

/// Loads XGBoost JSON or UBJSON, LightGBM text, CatBoost JSON, ONNX, or innet's own model file.
///
/// With no schema, it takes the one in the file. If that has none, a feature named like a packet
/// field gets that field's type, and the others the float that the library reads: f32 or f64.
/// Throws Error, naming the file, the place and the cause, for a file that is malformed, that does
/// not fit the schema, or that uses anything which innet would not reproduce.
INNET_API Model load_model(const std::filesystem::path& path,
                           const std::optional<Schema>& schema = std::nullopt);

/// The same for the bytes of such a file, whose content tells its format.
INNET_API Model parse_model(std::string bytes, const std::optional<Schema>& schema = std::nullopt);

/// Writes innet's own model file, with the model's schema. It loads as a model that predicts the
/// same. Throws Error if the stream fails, or if the file would be past a limit of `load_model`.
INNET_API void save_model(std::ostream& out, const Model& model);

/// The file appears whole or not at all.
INNET_API void save_model(const std::filesystem::path& path, const Model& model);

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/io/impl/model.hpp>
#endif
