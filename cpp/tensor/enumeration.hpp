#pragma once
#include <memory>
#include <vector>

#include "common/monitor.hpp"
#include "tensor/problem.hpp"

namespace pmle::tensor {

/// Even 1e16 choices, each this far below the best in log mass, add less than a rounding error.
inline constexpr double kNegligibleLogMass = 80;

/// The law that gives each choice a mass proportional to exp(rate * score).
struct ChoiceLaw {
  std::vector<double> inclusion;  // for each of the problem's subsets, the chance that it is chosen
  double log_sum = 0;             // of exp(rate * (score - reference))
  double largest = 0;             // the probability of the likeliest choice
};

/// Sums over all C(p, k) choices, in memory of the order of the weights'. It keeps its buffers
/// from one problem to the next, so these must all have one shape.
class Enumerator {
 public:
  explicit Enumerator(const Problem& shape);
  ~Enumerator();

  /// Whether `reference`, the score of any choice, is good enough for `law`. The best always is.
  static bool accepts(double rate, Index reference);

  /// The result is the same to the last bit for any number of threads.
  ChoiceLaw law(const Problem& problem, double rate, Index reference, int threads,
                Monitor& monitor);

 private:
  struct Buffers;
  std::unique_ptr<Buffers> buffers_;
};

}  // namespace pmle::tensor
