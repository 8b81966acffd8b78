#pragma once
#include <cstdint>
#include <vector>

#include "common/monitor.hpp"
#include "tensor/subsets.hpp"

namespace pmle::tensor {

/// Trials first, ..., first + count - 1 of the model. A trial draws the reduced weights of the
/// noise once, from its own random stream, and adds the signal at each power.
struct Trials {
  int p, k, d;
  std::vector<double> powers;  // increasing
  std::uint64_t seed = 0;
  Index first = 0;
  Index count = 0;
  int threads = 1;
  double patience =
      Monitor::kNoLimit;  // a forecast of more seconds for these trials throws TooLong
};

/// Shaped (count, powers, kLosses). Each loss is its mean given Y, which has less variance: the
/// MLE's error, the squared errors of the posterior mean and of Top_s, the error of Top_s, the
/// entropy of the posterior, and the share of the support that the MLE finds.
inline constexpr int kLosses = 6;
std::vector<double> posterior_losses(const Trials& trials, Monitor& monitor);

/// Shaped (count, powers): 1 where the MLE misses the planted support, and otherwise 0.
std::vector<double> mle_errors(const Trials& trials, Monitor& monitor);

}  // namespace pmle::tensor
