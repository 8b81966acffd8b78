#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "cascade/problem.hpp"
#include "common/monitor.hpp"

/// Monte Carlo on truncated cascades. Heights increase strictly from at least 0 and stay below L.
namespace pmle::cascade {

struct Sampling {
  std::int64_t samples;
  std::uint32_t states;  ///< added at each level of a tree
  std::uint64_t seed;    ///< with the other two, it fixes the result for any number of threads
  int threads;
};

/// Means of several quantities over the samples, with their standard errors.
struct Means {
  std::vector<double> values;
  std::vector<double> errors;
};

/// The means of log(sum_a v_a exp(L f(g_a))) / L, and of the amount by which it falls when each
/// node keeps only a quarter of its children, which measures the bias of the truncation.
///
/// The children of a node carry independent subtrees of one law, so the weight of those that
/// are not drawn is spread evenly over those that are.
Means sample_average(const Problem& problem, const Sampling& sampling, Monitor& monitor);

/// For p = 0 to the number of levels, the chance that two states drawn from the weights share
/// exactly p edges. At zero temperature the two are the best state and the next.
Means sample_overlaps(std::span<const Level> levels, double inverse_temperature,
                      const Sampling& sampling, Monitor& monitor);

/// The leaves of one truncated cascade.
struct Leaves {
  std::vector<double> energies;         ///< log(weight) / L
  std::vector<std::int64_t> ancestors;  ///< (levels, leaves): the node reached after each level
  std::vector<double> fields;           ///< (sites, leaves): independent from site to site
};

Leaves sample_leaves(std::span<const Level> levels, double inverse_temperature,
                     std::uint32_t states, std::int64_t sites, std::uint64_t seed,
                     Monitor& monitor);

}  // namespace pmle::cascade
