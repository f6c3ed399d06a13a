// XGBoost's JSON and UBJSON, and innet's own file.
#include "model_file.hpp"
#include "target.hpp"

const fuzz::Target model_json_target("model_json", fuzz::check_model_file);
