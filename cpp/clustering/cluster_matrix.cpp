#include <numeric>

#include "clustering/message_passing.hpp"
#include "common/parallel.hpp"
#include "inference/amp.hpp"
#include "inference/mixture.hpp"

namespace pmle::clustering {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using Estimates = inference::Block;

/// S_ij = u_i u_j Lambda_rs + noise, for the loadings u. It is held in single precision, so that
/// one pass multiplies a whole block.
class Scores {
 public:
  Scores(const Operator& couplings, const RowWeights& weights, const Labels& rows, int threads,
         Monitor& monitor)
      : loadings(VectorXd::Map(weights.loadings.data(), couplings.size())(rows)),
        entries(static_cast<double>(rows.size() * (rows.size() - 1))),
        table_(large_block(std::ssize(rows), std::ssize(rows))),
        threads_(threads),
        monitor_(monitor) {
    const VectorXd scales = VectorXd::Map(weights.scales.data(), couplings.size())(rows);
    VectorXd row_squares(scales.size());
    for_bands([&](Eigen::Index first, Eigen::Index count) {
      VectorXd row(couplings.size());
      for (Eigen::Index p = first; p < first + count; ++p) {
        couplings.write_row(rows[p], row.data());
        for (Eigen::Index q = 0; q < scales.size(); ++q)
          table_(p, q) = static_cast<float>(scales[p] * scales[q] * row[rows[q]]);
        row_squares[p] = table_.row(p).squaredNorm();
      }
    });
    squares = row_squares.sum();
  }

  [[nodiscard]] Block times(const Block& in) const {
    const Eigen::MatrixXf columns = in;
    Block out(in.rows(), in.cols());
    for_bands(
        [&](Eigen::Index first, Eigen::Index count) {
          // A band stays in the cache, so a few columns need none of a matrix product's packing.
          if (in.cols() > kFewColumns) {
            multiply_rows(table_, in, first, count, out);
            return;
          }
          for (int c = 0; c < in.cols(); ++c)
            out.col(c).segment(first, count) = table_.middleRows(first, count) * columns.col(c);
        },
        in.cols() > kFewColumns ? kTallBand : kBand);
    return out;
  }

  VectorXd loadings;
  double squares = 0;  // sum_ij S_ij^2
  double entries;      // how many terms that sum has

 private:
  static constexpr int kFewColumns = 8, kBand = 16, kTallBand = 192;

  template <class Use>
  void for_bands(const Use& use, Eigen::Index height = kBand) const {
    const Eigen::Index n = table_.rows();
    parallel_for((n + height - 1) / height, threads_, monitor_, [&](std::int64_t band, int) {
      use(band * height, std::min(height, n - band * height));
    });
  }

  Block table_;
  int threads_;
  Monitor& monitor_;
};

/// The posterior of one-hot rows, which learns the groups' sizes and Lambda by EM. Its estimates
/// are u_i psi_i. With Q their Gram matrix and D = diag(sum_i u_i^2 psi_i), the expected sums of S
/// over the blocks are X'Z - D Lambda Q + D Lambda D.
class BlockDenoiser final : public inference::Denoiser {
 public:
  BlockDenoiser(const Scores& scores, const Labels& known, const Estimates& start)
      : scores_(scores), known_(known), marginals_(start) {
    const Eigen::Index k = start.cols();
    prior_.means = MatrixXd::Identity(k, k);
    affinities_ = MatrixXd::Zero(k, k);
  }

  inference::Estimate denoise(const Estimates& observed, const MatrixXd& gram) override {
    // The start is the first posterior.
    if (prior_.weights.size() == 0) refit(observed, gram);
    const VectorXd& u = scores_.loadings;
    const MatrixXd gain = affinities_ / variance_;
    const inference::Evidence evidence = {MatrixXd(u.asDiagonal() * observed) * gain,
                                          gain * gram * affinities_, u.cwiseAbs2(), known_};
    const inference::Posterior found = inference::posterior(prior_, evidence, evidence.factors);
    const Estimates before = std::exchange(marginals_, found.responsibilities);
    change = (marginals_ - before).cwiseAbs().sum();
    polarisation = (marginals_.rowwise() - prior_.weights.transpose()).cwiseAbs().sum();
    log_likelihood_ = found.log_likelihoods.sum();
    for (const int group : known_)
      log_likelihood_ += group < 0 ? 0 : std::log(prior_.weights[group]);
    // The iteration takes the noise's variance to be 1, so the Jacobian carries the true one.
    inference::Estimate estimate = {u.asDiagonal() * marginals_, found.covariance * affinities_};
    refit(observed, gram);
    return estimate;
  }

  [[nodiscard]] double evidence() const { return evidence_; }
  [[nodiscard]] FixedPoint result() const {
    return {marginals_.cast<float>(), affinities_, evidence_};
  }

  double change = 0, polarisation = 0;  // as in `Expectations`

 private:
  void refit(const Estimates& observed, const MatrixXd& gram) {
    constexpr double kLeastNoise = 1e-6;  // of the variance of the entries
    const VectorXd& u = scores_.loadings;
    const auto n = static_cast<double>(u.size()), k = static_cast<double>(gram.rows());
    const VectorXd sizes = (marginals_.transpose() * VectorXd(u.cwiseAbs2())).array() + 1e-9;
    const MatrixXd reaction = affinities_ * gram;
    const MatrixXd estimates = u.asDiagonal() * marginals_;
    const MatrixXd residual =
        MatrixXd(estimates.transpose() * observed) - sizes.asDiagonal() * reaction;
    // The pairs in each block, none of which is on the diagonal.
    MatrixXd pairs = sizes * sizes.transpose();
    pairs.diagonal() -= marginals_.cwiseAbs2().transpose() * u.array().pow(4).matrix();
    pairs.array() += 1;

    // Bethe's free energy is the rows' terms less those of the pairs.
    const double total = scores_.squares / scores_.entries, ratio = total / variance_;
    const double typical = pairs.cwiseProduct(affinities_.cwiseAbs2()).sum() / scores_.entries;
    // Weak messages say less of the parameters than labels would; see `size_information`.
    const double chance = sizes.squaredNorm() / sizes.sum();
    const double q = std::max((gram.trace() - chance) / (sizes.sum() - chance + 1e-9), 0.1);
    const double cost =
        (k - 1) * std::log(q * q * q * n / k + 1) / 2 +
        (1 + q * q * pairs.array() * (typical / variance_ + 1 / n)).log().sum() / 4 * (k + 1) / k;
    evidence_ = log_likelihood_ + scores_.entries / 4 * (std::log(ratio) + 1 - ratio) - cost -
                (affinities_.cwiseProduct(residual).sum() + (reaction * reaction).trace() / 2) /
                    (2 * variance_);

    affinities_ += ((residual + residual.transpose()) / 2).cwiseQuotient(pairs);
    const double explained = pairs.cwiseProduct(affinities_.cwiseAbs2()).sum() / scores_.entries;
    variance_ = std::max(total - explained, kLeastNoise * total);
    prior_.weights = (marginals_.colwise().sum().array() + 1) / (n + k);
  }

  const Scores& scores_;
  const Labels& known_;
  Estimates marginals_;
  inference::Mixture prior_;
  MatrixXd affinities_;
  double variance_ = 1, log_likelihood_ = 0, evidence_ = 0;
};

FixedPoint pass_messages(const Scores& scores, const Labels& start, const Labels& known, int k,
                         Schedule schedule, Monitor& monitor) {
  Estimates marginals = Estimates::Zero(std::ssize(start), k);
  for (Eigen::Index i = 0; i < marginals.rows(); ++i) {
    if (start[i] < 0) marginals.row(i).setConstant(1.0 / k);
    if (start[i] >= 0) marginals(i, start[i]) = 1;
  }
  BlockDenoiser denoiser(scores, known, marginals);
  inference::AmpOptions options = {.most_rounds = schedule.most_rounds, .tolerance = 0};
  Stopping stopping(schedule, std::ssize(start), monitor);
  int round = 0;
  options.good_enough = [&] {
    ++round;
    return round > 1 &&
           stopping.after(round, denoiser.change, denoiser.polarisation, denoiser.evidence());
  };
  const auto product = [&](const Estimates& in) {
    return Estimates(scores.times(in.cast<float>()).cast<double>());
  };
  const inference::AmpResult end = inference::pass_messages(
      {{product, &denoiser}}, {{scores.loadings.asDiagonal() * marginals, {}}}, options, monitor);
  FixedPoint found = denoiser.result();
  found.rounds = end.rounds;
  found.converged = end.converged && !stopping.gave_up();
  return found;
}

}  // namespace

Groups cluster_matrix(const Couplings& couplings, const RowWeights& weights, const Request& request,
                      Monitor& monitor) {
  const int n = couplings.matrix.n;
  std::vector<std::int32_t> rows;
  for (int i = 0; i < n; ++i) {
    if (weights.scales[i] > 0) rows.push_back(i);
  }
  const auto m = std::ssize(rows);
  const auto chosen = [&](std::span<const std::int32_t> labels) {
    Labels some;
    for (int place = 0; !labels.empty() && place < m; ++place) some.push_back(labels[rows[place]]);
    return some;
  };
  const Scores scores(*make_operator(couplings, "the matrix"), weights, rows, request.threads,
                      monitor);

  MessagePassing method = {.known = chosen(request.known),
                           .start = chosen(request.start),
                           .rows = static_cast<int>(m),
                           .entries = scores.entries};
  method.embedding = [&](int) {
    const double unit = std::sqrt(static_cast<double>(m) / scores.squares);
    Embedding embedding = {.metric = Eigen::VectorXf::Ones(m),
                           .profile = scores.loadings.cast<float>(),
                           .edge = 2 + 2 * std::pow(m, -2.0 / 3)};
    embedding.multiply = [&, unit](const Block& in, Embedding::Step step, Block& out) {
      out = static_cast<float>(step.gain * unit) * scores.times(in) + step.shift * in +
            step.keep * out;
    };
    return embedding;
  };
  method.refine = [&](const Labels& start, int k, Schedule schedule) {
    return pass_messages(scores, start, method.known, k, schedule, monitor);
  };
  return as_groups(best_fixed_point(method, request, monitor), rows, n, request.threads, monitor);
}

}  // namespace pmle::clustering
