#pragma once
#include <vector>

#include "tensor/enumeration.hpp"
#include "tensor/weights.hpp"

namespace pmle::tensor {

struct Posterior {
  std::vector<double> inclusion;  // each of the weights' sets' chance to be in the support
  double largest;                 // the probability of the likeliest support
  double log_sum;                 // of exp(amplitude <Y, x^(x)d>) over the supports
};

/// The exact posterior of Y = amplitude x^(x)d + Z under the uniform prior on supports.
Posterior posterior(const Weights& weights, double amplitude, int threads, Monitor& monitor);

/// The change in log mass for each unit of the problem's score.
double mass_rate(const Problem& problem, double amplitude);

/// Turns the chances that sets are chosen into the chances that the weights' sets are in the
/// support.
std::vector<double> support_inclusion(const Weights& weights, const Problem& problem,
                                      std::vector<double> chosen, Monitor& monitor);

}  // namespace pmle::tensor
