#include "inference/amp.hpp"

#include <utility>

namespace pmle::inference {

AmpResult pass_messages(const std::vector<Side>& sides, AmpStart start, const AmpOptions& options,
                        Monitor& monitor) {
  Estimate current = std::move(start.estimate);
  Block previous = std::move(start.previous);
  AmpResult result = {std::vector<Block>(sides.size())};
  result.estimates.back() = current.values;
  while (!result.converged && result.rounds < options.most_rounds) {
    ++result.rounds;
    bool settled = true;
    for (std::size_t side = 0; side < sides.size(); ++side) {
      monitor.poll();
      Block observed = sides[side].product(current.values);
      if (previous.size() > 0) {
        const double reaction = options.variance * static_cast<double>(current.values.rows());
        observed.noalias() -= previous * Eigen::MatrixXd(reaction * current.jacobian.transpose());
      }
      Eigen::MatrixXd noise = current.values.transpose() * current.values;
      noise *= options.variance;
      Estimate next = sides[side].denoiser->denoise(observed, noise);
      if (!next.values.allFinite() || !next.jacobian.allFinite()) return result;

      Block& last = result.estimates[side];
      settled = settled && last.size() == next.values.size() &&
                (next.values - last).norm() <= options.tolerance * next.values.norm();
      last = next.values;
      previous = std::exchange(current, std::move(next)).values;
    }
    result.converged = settled || (options.good_enough && options.good_enough());
  }
  return result;
}

}  // namespace pmle::inference
