#include "clustering/kmeans.hpp"

#include "clustering/ranges.hpp"

namespace pmle::clustering {
namespace {

/// Writes each point's nearest centre, and returns the sum of the squared distances, less
/// |point|^2.
double assign(const Block& points, const Block& centres, std::int32_t* labels) {
  const Block products = centres * points.transpose();
  Eigen::ArrayXf best = Eigen::ArrayXf::Constant(points.rows(), 1e30F);
  for (int r = 0; r < centres.rows(); ++r) {
    const float square = centres.row(r).squaredNorm();
    const float* row = products.row(r).data();
    float* least = best.data();
#pragma omp simd
    for (Eigen::Index i = 0; i < points.rows(); ++i) {
      const float distance = square - 2 * row[i];
      labels[i] = distance < least[i] ? r : labels[i];
      least[i] = distance < least[i] ? distance : least[i];
    }
  }
  return best.sum();
}

/// Greedy k-means++: each centre that `given` lacks is the best of a few draws by squared distance.
Block first_centres(const Block& points, const Block& given, Random& random) {
  const auto distances = [&](const auto& centre) {
    return Eigen::VectorXf((points.rowwise() - centre).rowwise().squaredNorm());
  };
  Block centres = given;
  Eigen::VectorXf nearest = Eigen::VectorXf::Constant(points.rows(), 4);
  for (int r = 0; r < centres.rows(); ++r) {
    if (centres.row(r).allFinite()) nearest = nearest.cwiseMin(distances(centres.row(r)));
  }
  for (int r = 0; r < centres.rows(); ++r) {
    if (centres.row(r).allFinite()) continue;
    Eigen::VectorXf best;
    for (int draw = 0; draw < 2 + static_cast<int>(std::log(centres.rows())); ++draw) {
      double left = random.uniform() * nearest.sum();
      Eigen::Index i = 0;
      while (i + 1 < points.rows() && (left -= nearest[i]) > 0) ++i;
      Eigen::VectorXf with = nearest.cwiseMin(distances(points.row(i)));
      if (draw > 0 && with.sum() >= best.sum()) continue;
      best = std::move(with);
      centres.row(r) = points.row(i);
    }
    nearest = best;
  }
  return centres;
}

/// Moves the centre of each group that has a point to their mean.
void recentre(const Block& points, std::span<const std::int32_t> labels, Block& centres) {
  Block sums = Block::Zero(centres.rows(), centres.cols());
  std::vector<float> counts(centres.rows());
  for (Eigen::Index i = 0; i < points.rows(); ++i) {
    sums.row(labels[i]) += points.row(i);
    ++counts[labels[i]];
  }
  for (int r = 0; r < centres.rows(); ++r) {
    if (counts[r] > 0) centres.row(r) = sums.row(r) / counts[r];
  }
}

}  // namespace

Labels spectral_labels(const Spectrum& spectrum, int dimensions, int k,
                       std::span<const std::int32_t> seeds, std::span<const std::int32_t> known,
                       int tries, Random& random, int threads, Monitor& monitor) {
  constexpr int kMostSteps = 30;
  const Embedding& matrix = spectrum.matrix();
  const Eigen::Index n = matrix.metric.size();
  const float unit = 1 / std::sqrt(matrix.metric.dot(matrix.profile.cwiseAbs2()));
  const auto points_at = [&](Eigen::Index count, const auto& row_of) {
    Block points(count, dimensions + 1);
    for (Eigen::Index place = 0; place < count; ++place) {
      const Eigen::Index i = row_of(place);
      points.row(place) << spectrum.vectors().row(i).head(dimensions), unit * matrix.profile[i];
      points.row(place) /= points.row(place).norm() + 1e-30F;
    }
    return points;
  };

  std::vector<Eigen::Index> rows;
  Labels labels;
  for (Eigen::Index i = 0; i < std::ssize(seeds); ++i) {
    if (seeds[i] < 0) continue;
    rows.push_back(i);
    labels.push_back(seeds[i]);
  }
  Block given = Block::Constant(k, dimensions + 1, std::numeric_limits<float>::quiet_NaN());
  recentre(points_at(std::ssize(rows), [&](auto place) { return rows[place]; }), labels, given);

  rows.clear();
  const Eigen::Index wanted = 2500 + 100 * Eigen::Index{k};
  for (Eigen::Index i = 0; i < std::min(n, wanted); ++i) {
    const Eigen::Index row = n > wanted ? random.below(n) : i;
    if (matrix.profile[row] > 0) rows.push_back(row);
  }
  const Block sample = points_at(std::ssize(rows), [&](auto place) { return rows[place]; });
  labels.resize(rows.size());
  Block best;
  double least = 0;
  for (int run = 0; run < tries; ++run) {
    Block centres = first_centres(sample, given, random);
    double cost = assign(sample, centres, labels.data());
    for (int step = 0; step < kMostSteps; ++step) {
      monitor.poll();
      recentre(sample, labels, centres);
      const double before = std::exchange(cost, assign(sample, centres, labels.data()));
      if (before - cost <= 1e-4 * (cost + static_cast<double>(rows.size()))) break;
    }
    if (run > 0 && cost >= least) continue;
    least = cost;
    best = centres;
  }

  labels.resize(n);
  for_ranges(n, threads, monitor, [&](Eigen::Index first, Eigen::Index count) {
    assign(points_at(count, [&](auto place) { return first + place; }), best, &labels[first]);
  });
  for (Eigen::Index i = 0; i < std::ssize(known); ++i) {
    if (known[i] >= 0) labels[i] = known[i];
  }
  return labels;
}

}  // namespace pmle::clustering
