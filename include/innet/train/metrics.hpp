#pragma once

// train::Confusion, train::Metrics and train::Scores.
#include <innet/models/metrics.hpp>
