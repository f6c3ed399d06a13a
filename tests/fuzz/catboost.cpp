// CatBoost's JSON, from seeds of its own.
#include "model_file.hpp"
#include "target.hpp"

const fuzz::Target catboost_target("catboost", fuzz::check_model_file);
