#pragma once
#include "fitting/nulls.hpp"
#include "operator/eigenpairs.hpp"

// Is there structure, does the theory apply, and what accuracy does it predict?
namespace pmle::diagnostics {

using fitting::PseudoLikelihood;
using fitting::Vector;

/// A test of the hypothesis that the centred scores are independent noise.
struct NoiseTest {
  double level;
  bool both_ends;                          // whether groups that repel count too
  bool graph;                              // whether most entries are 0
  std::optional<double> implied_skewness;  // by the diagonal of a Gram matrix
  std::uint64_t seed;
  Eigensolver eigensolver;
};

/// The estimate that is checked.
struct CheckedEstimate {
  std::span<const double> x;
  search::Space space;
  fitting::Null null;
  std::span<const double> borders;  // between the values of x that make up each group
  double deviations;                // the half-width of the cosine's interval
};

/// An assumption of the theory that fails. The caller puts it into words.
struct Objection {
  std::string name;
  double first = 0, second = 0;
};

struct Accuracy {
  double snr, cosine;
  std::pair<double, double> interval;
  double error;  // the share of rows in the wrong group
};

struct Findings {
  double p_value;
  std::vector<Objection> objections;
  std::optional<Accuracy> accuracy = {};  // if there is structure, and no objection
};

/// Both throw NoInformation if the score is constant.
double noise_p_value(const PseudoLikelihood& target, const NoiseTest& test);
Findings check(const PseudoLikelihood& target, const NoiseTest& test,
               const CheckedEstimate& estimate);

}  // namespace pmle::diagnostics
