#pragma once

#include <innet/io/catboost/catboost.hpp>
#include <innet/io/model.hpp>
#include <innet/io/models/lightgbm.hpp>
#include <innet/io/models/native.hpp>
#include <innet/io/models/xgboost.hpp>
#include <innet/io/onnx/onnx.hpp>
#include <innet/io/text/whole_file.hpp>

namespace innet {
namespace detail {

/// Takes the bytes, so that they are freed before a model is built.
inline JsonDocument parse_model_document(std::string&& bytes) {
  std::string own = std::move(bytes);
  // Where JSON has a quotation mark, UBJSON has the type of a key's length.
  if (trim(own).substr(0, 2).find_first_of("iUIlL#$") == 1) return parse_ubjson(own);
  xgboost::make_strict_json(own);
  return parse_json(own);
}

}  // namespace detail

INNET_API Model parse_model(std::string bytes, const std::optional<Schema>& schema) {
  using namespace detail;
  const auto text = trim(bytes);
  if (trim(text.substr(0, text.find('\n'))) == "tree")
    return finish(lightgbm::read(text, schema), schema);
  if (!text.starts_with('{')) {
    if (xgboost::is_old_binary(bytes)) {
      fail("this is XGBoost's old binary format; load it with XGBoost 1.0 to 3.0, and save it ",
           "under a name that ends in .json");
    }
    if (onnx::is_onnx(bytes)) return onnx::read(bytes, schema);
    if (bytes.starts_with("CBM1")) {
      fail(R"(this is CatBoost's binary format; use save_model("model.json", format="json"))");
    }
    fail(
        "not XGBoost JSON or UBJSON, LightGBM text, CatBoost JSON, ONNX, or an innet model file; "
        "for a "
        "joblib or ",
        "pickle file, run export_sklearn.py on it first");
  }
  const auto document = parse_model_document(std::move(bytes));
  const JsonView json(document);
  if (json.find("learner")) return finish(xgboost::read(json, schema), schema);
  if (json.has("features_info")) return finish(catboost::read(json), schema);
  if (json.find("format")) return native::read(json, schema);
  if (json.find("tree_info")) fail("this is LightGBM's dump_model; use its save_model");
  fail(
      R"(not a model: it lacks XGBoost's "learner", CatBoost's "features_info" and innet's "format")");
}

INNET_API Model load_model(const std::filesystem::path& path, const std::optional<Schema>& schema) {
  return detail::at_place(path.string(),
                          [&] { return parse_model(detail::read_file(path), schema); });
}

INNET_API void save_model(std::ostream& out, const Model& model) {
  if (!(out << detail::native::write(model)).flush()) detail::fail("the model cannot be written");
}

INNET_API void save_model(const std::filesystem::path& path, const Model& model) {
  detail::at_place(path.string(),
                   [&] { detail::write_whole_file(path, detail::native::write(model)); });
}

}  // namespace innet
