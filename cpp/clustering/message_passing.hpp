#pragma once
#include "clustering/cluster.hpp"
#include "clustering/kmeans.hpp"

namespace pmle::clustering {

constexpr double kCloseEvidence = 0.03;  // two ends that differ by this share of it are as good

/// Where message passing ended, from one start.
struct FixedPoint {
  Block marginals;  // for each of the method's rows; 0 in those that only pad it
  Eigen::MatrixXd affinities;
  double evidence = 0;
  int rounds = 0;
  bool converged = true;

  [[nodiscard]] int k() const { return static_cast<int>(marginals.cols()); }
};

struct Schedule {
  int most_rounds;
  bool tempered = false;  // whether to run under weakened contrasts first, which frees the start
  /// The end is of use only if its evidence is above this.
  double least_evidence = -std::numeric_limits<double>::infinity();
};

/// When message passing on n rows ends.
class Stopping {
 public:
  Stopping(Schedule schedule, Eigen::Index n, Monitor& monitor)
      : schedule_(schedule), n_(static_cast<double>(n)), monitor_(&monitor) {}

  /// Whether to stop after this round. `change` is how far the marginals moved in it, and
  /// `polarisation` how far they are from the prior. It reports, as progress, how near the end is.
  bool after(int round, double change, double polarisation, double evidence) {
    constexpr double kLeastChange = 5e-3, kLeastPolarisation = 1e-3;
    if (change <= kLeastChange * polarisation || polarisation <= kLeastPolarisation * n_)
      return true;
    monitor_->set_progress(std::max(std::log(change / polarisation) / std::log(kLeastChange), 0.0));
    evidences_.push_back(evidence);
    gave_up_ = round >= schedule_.most_rounds || (round >= kLeastRounds && falls_short());
    return gave_up_;
  }

  /// Whether the end came before the marginals stopped moving or fell back to the prior.
  [[nodiscard]] bool gave_up() const { return gave_up_; }

 private:
  static constexpr int kLeastRounds = 24;  // near the threshold, the evidence dips before it rises

  /// Spare groups drift for hundreds of rounds at one evidence. So a run is given up if it is
  /// short by more than twice the range that its evidence has had in the later half of its rounds.
  [[nodiscard]] bool falls_short() const {
    const auto [low, high] =
        std::ranges::minmax(std::span(evidences_).subspan(evidences_.size() / 2));
    return high + 2 * (high - low) < schedule_.least_evidence;
  }

  Schedule schedule_;
  double n_;
  Monitor* monitor_;
  std::vector<double> evidences_;
  bool gave_up_ = false;
};

/// Message passing on one data set, whose rows it may hold in an order of its own.
struct MessagePassing {
  /// Variant 0 is the one whose outliers count the groups. The others give different starts.
  std::function<Embedding(int variant)> embedding = {};
  int variants = 1;
  /// Learns the parameters and the posterior from labels, of which any may be -1.
  std::function<FixedPoint(const Labels& start, int k, Schedule schedule)> refine = {};
  Labels known, start;  // those of the request
  int rows;             // that can be given a group
  double entries;       // read in each round
};

/// The posterior from the likeliest starts, and at the likeliest k if the request leaves it open.
FixedPoint best_fixed_point(const MessagePassing& method, const Request& request, Monitor& monitor);

/// `row_at` gives the caller's row, out of n, for each of the method's; -1 for none.
Groups as_groups(const FixedPoint& found, std::span<const std::int32_t> row_at, int n, int threads,
                 Monitor& monitor);

}  // namespace pmle::clustering
