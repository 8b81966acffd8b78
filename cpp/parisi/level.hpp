#pragma once
#include <span>
#include <vector>

#include "parisi/algebra.hpp"
#include "parisi/mesh.hpp"
#include "parisi/pack.hpp"

namespace pmle::parisi {

/// Up to kLanes neighbouring nodes, and their transition probabilities to the next level.
struct Block {
  Index first;
  Index count;
  Index begin;  // the next level's nodes in [begin, end) can be reached
  Index end;
  Index offset;  // of the probabilities in Level::transitions
  // Means under the transition, with z the standardised step.
  Pack y, mean_value, mean_step, mean_square_step, slope_variance;
  // Second derivatives of phi in this cell's height m and variance d.
  Pack height_height, height_variance, variance_variance;

  Block(Index first, Index count, Index begin, Index end, Index offset, Pack y)
      : first(first), count(count), begin(begin), end(end), offset(offset), y(y) {}
};

/// phi on the nodes at one break point. Arrays are padded by a pack, so that a block stores whole.
struct Level {
  Mesh mesh;
  Index mirrored = 0;  // the first nodes are images of the next ones, and hold no mass
  std::vector<Range> demand;
  std::vector<Zone> zones;
  Future future;

  std::vector<double> value, slope, curvature;
  /// Derivatives of phi, a column each: in mu, then in (m, d) of each cell from the last back.
  std::vector<double> tangent_storage;
  Index columns = 0;

  std::vector<Block> blocks;
  std::vector<Index> settled;  // nodes in exact zones, which need no transition
  std::vector<Pack> transitions;
  std::vector<double> mass;

  /// Puts the images of the nodes up to `extent` in front.
  void prepend_images(double extent);
  /// Sizes the arrays for the present nodes.
  void allocate(Index tangents);
  /// Copies phi and its derivatives to the images.
  void fill_images();

  [[nodiscard]] Index size() const { return std::ssize(mesh.nodes); }
  [[nodiscard]] Index stride() const { return size() + kLanes; }
  /// How many transition probabilities and derivatives it has, whether or not it keeps them.
  [[nodiscard]] Index numbers() const {
    Index count = stride() * columns;
    for (const Block& block : blocks) count += (block.end - block.begin) * kLanes;
    return count;
  }
  double* tangent(Index column) { return tangent_storage.data() + column * stride(); }
  [[nodiscard]] const double* tangent(Index column) const {
    return tangent_storage.data() + column * stride();
  }
  [[nodiscard]] auto tangents() const {
    return Eigen::Map<const Matrix>(tangent_storage.data(), stride(), columns).topRows(size());
  }
};

/// The Cole-Hopf step phi(y) = log E exp(m next(y + sqrt(d) z)) / m on one block, with its
/// derivatives. It overwrites up to kLanes nodes, so blocks go in order.
void step_back(Cell cell, const Level& next, Block& block, Level& level);

/// The transition's means of `count` columns on the next level, `stride` apart on each side.
void average_columns(const Level& level, const Block& block, const double* source,
                     Index source_stride, Index count, double* target);

/// Carries the level's mass to the next. It works out the transitions again, where there is mass.
void carry_mass(Cell cell, const Level& level, Level& next, std::vector<Pack>& scratch);

/// The same from stored transitions, while `responses` gets two columns, whose products with any u
/// on the next level's own nodes are the derivatives of E u in this cell's m and d.
void step_forward(Cell cell, const Level& level, Level& next, std::vector<Pack>& scratch,
                  Eigen::Ref<Matrix> responses);

/// The column whose product with any u on the next level is sum_i weights_i d/dy E[u | y_i].
Vector shift_response(Cell cell, const Level& level, const Level& next,
                      std::span<const double> weights);

}  // namespace pmle::parisi
