// Lets the Python benchmarks call innet on the very array that they give the peers.
#include <innet/engine/engine.hpp>
#include <innet/io/model.hpp>
#include <innet/mapping/planter.hpp>

extern "C" {

innet::Engine* engine_open(const char* model, const char* schema, bool portable) {
  const auto pipeline = innet::planter::map(innet::load_model(model, innet::load_schema(schema)));
  innet::EngineOptions options;
  if (portable) options.kernel = innet::Kernel::portable;
  return new innet::Engine(pipeline, options);
}

void engine_close(const innet::Engine* engine) { delete engine; }

void engine_batch(const innet::Engine* engine, const float* values, std::size_t rows,
                  std::size_t features, std::uint32_t* labels) {
  engine->classify(std::span(values, rows * features), {labels, rows});
}

void engine_batch_of_doubles(const innet::Engine* engine, const double* values, std::size_t rows,
                             std::size_t features, std::uint32_t* labels) {
  engine->classify(std::span(values, rows * features), {labels, rows});
}

/// One call a row, as a loop over packets makes them.
void engine_each_row(const innet::Engine* engine, const float* values, std::size_t rows,
                     std::size_t features, std::uint32_t* labels) {
  for (std::size_t r = 0; r < rows; ++r)
    labels[r] = engine->classify(std::span(values + r * features, features));
}

/// One call a row. Each waits for the label before it, so the time is a latency.
void engine_row_by_row(const innet::Engine* engine, const float* values, std::size_t rows,
                       std::size_t features, std::uint32_t* labels) {
  for (std::size_t r = 0; r < rows; ++r) {
    labels[r] = engine->classify(std::span(values, features));
    values += features + (labels[r] >> 31U);
  }
}
}
