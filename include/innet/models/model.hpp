#pragma once

// innet::Model, with every form that it can hold.
#include <innet/models/any_model.hpp>
#include <innet/models/bayes.hpp>
#include <innet/models/kmeans.hpp>
#include <innet/models/linear.hpp>
#include <innet/models/neighbours.hpp>
#include <innet/models/network.hpp>
