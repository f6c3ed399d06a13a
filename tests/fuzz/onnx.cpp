// ONNX files, from seeds of their own.
#include "model_file.hpp"
#include "target.hpp"

const fuzz::Target onnx_target("onnx", fuzz::check_model_file);
